//! `coverline serve`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use tokio::net::TcpListener;
use url::Url;

use super::database::DatabaseArgs;
use super::logging::{self, LogFormat};
use super::{say, stop_signal};
use crate::app::config::{Config, Role};
use crate::{Options, Server};

const SAFE_TOKEN_BYTES: usize = 20;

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
    /// Add a small public repository with some history, to look around in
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
        let stopped = stop_signal()?;
        let database = self.database.start().await?;
        let listener =
            TcpListener::bind(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let admin_token = std::env::var("COVERLINE_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty());
        if admin_token.as_ref().is_some_and(|token| token.len() < SAFE_TOKEN_BYTES) {
            tracing::warn!("COVERLINE_ADMIN_TOKEN is short enough to guess; make one with `openssl rand -hex 24`");
        }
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
            say(format_args!("The administrator's token, which is shown only this once: {token}"));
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

/// `localhost:8080` is a URL too, of the scheme `localhost`.
fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = text.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it in full, such as https://coverage.example.com")
}
