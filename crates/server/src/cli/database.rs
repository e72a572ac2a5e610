//! The choice between an external PostgreSQL and Coverline's own.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use coverline_store::managed::{Cluster, default_data_dir};
use sqlx::postgres::PgConnectOptions;

#[derive(Args)]
pub struct DatabaseArgs {
    /// Where Coverline keeps its own PostgreSQL [default: ~/.local/share/coverline, or /var/lib/coverline for root]
    #[arg(long, env = "COVERLINE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Use this PostgreSQL (15 or newer) instead of running one
    #[arg(long, env = "COVERLINE_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
}

pub struct Database {
    pub options: PgConnectOptions,
    cluster: Option<Cluster>,
}

impl DatabaseArgs {
    pub fn data_dir(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(default_data_dir)
    }

    pub async fn start(&self) -> anyhow::Result<Database> {
        if let Some(url) = &self.database_url {
            return Ok(Database {
                options: url.parse().context("--database-url is not a PostgreSQL address")?,
                cluster: None,
            });
        }
        let cluster = Cluster::start(&self.data_dir()).await?;
        Ok(Database { options: cluster.connect_options(), cluster: Some(cluster) })
    }
}

impl Database {
    pub async fn stop(self) {
        if let Some(cluster) = self.cluster {
            cluster.stop().await;
        }
    }
}
