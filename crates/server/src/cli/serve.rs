//! `coverline serve`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;
use url::Url;

use super::database::DatabaseArgs;
use super::{say, stop_signal};
use crate::config::Config;
use crate::{Options, Role, Server};

#[derive(Args)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, env = "COVERLINE_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    database: DatabaseArgs,
    /// The address that people and CI use, for links [default: the listen address]
    #[arg(long, env = "COVERLINE_PUBLIC_URL", value_name = "URL")]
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
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        start_logging();
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let stopped = stop_signal()?;
        let database = self.database.start().await?;
        let listener =
            TcpListener::bind(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let options = Options {
            database: database.options.clone(),
            public_url: self.public_url,
            admin_token: std::env::var("COVERLINE_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty()),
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
        server.stop().await;
        database.stop().await;
        Ok(())
    }
}

fn start_logging() {
    let filter = EnvFilter::try_from_env("COVERLINE_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).init();
}
