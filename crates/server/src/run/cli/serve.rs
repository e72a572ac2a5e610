//! `coverline serve`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use url::Url;

use super::database::DatabaseArgs;
use super::logging::{self, LogFormat};
use super::{admin_token, say, stop_signal};
use crate::app::config::{Config, Role};
use crate::{Options, Server};

/// What macOS allows, where the hard limit reads as unlimited.
const FILES_IF_UNLIMITED: u64 = 10_240;

#[derive(Args)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, env = "COVERLINE_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    database: DatabaseArgs,
    /// The address that people and CI use, for links [default: the listen address]
    #[arg(long, env = "COVERLINE_PUBLIC_URL", value_name = "URL", value_parser = web_address)]
    public_url: Option<Url>,
    /// A TOML file of forges and limits
    #[arg(long, env = "COVERLINE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// What this process does, where several share a database
    #[arg(long, env = "COVERLINE_ROLE", value_enum, default_value_t)]
    role: Role,
    /// Add three small public repositories with some history, to look around in
    #[arg(long)]
    demo: bool,
    /// The form of the log, whose level COVERLINE_LOG sets
    #[arg(long, env = "COVERLINE_LOG_FORMAT", value_enum, default_value_t, value_name = "FORMAT")]
    log_format: LogFormat,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        logging::start(self.log_format);
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let admin_token = admin_token::from_environment()?;
        raise_open_files_limit();
        let stopped = stop_signal()?;
        let database = self.database.start().await?;
        let listener =
            TcpListener::bind(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let options = Options {
            database: database.options.clone(),
            public_url: self.public_url,
            admin_token,
            role: self.role,
            config,
        };
        let server = Server::start(listener, options).await?;
        say(format_args!("Coverline is running at {}", server.url()));
        if let Some(token) = server.new_admin_token() {
            admin_token::hand_over(token, &self.database.data_dir());
        }
        if self.demo {
            say(format_args!("The demo is at {}", server.load_demo().await?));
        }
        stopped.await;
        tracing::info!("stopping once the requests in flight have ended");
        server.stop().await;
        database.stop().await;
        Ok(())
    }
}

/// Each connection and each spooled body is an open file, and the usual soft limit is only 1024.
fn raise_open_files_limit() {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(FILES_IF_UNLIMITED)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, ..limit }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// `localhost:8080` is a URL too, of the scheme `localhost`.
fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = text.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it in full, such as https://coverage.example.com")
}
