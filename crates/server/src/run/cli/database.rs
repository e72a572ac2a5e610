//! The choice between an external PostgreSQL and Coverline's own.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use coverline_store::backup::{self, BackupError};
use coverline_store::managed::{Cluster, ClusterError, default_data_dir};
use sqlx::postgres::PgConnectOptions;

use crate::run::MIGRATIONS;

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
    /// For messages: it holds no password.
    pub name: String,
    cluster: Option<Cluster>,
}

impl DatabaseArgs {
    pub fn data_dir(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(default_data_dir)
    }

    /// For a server, which has a data directory to itself.
    pub async fn start(&self) -> anyhow::Result<Database> {
        self.external_or(Cluster::start(&self.data_dir())).await
    }

    /// For a command, which shares the PostgreSQL of a running server.
    pub async fn open(&self) -> anyhow::Result<Database> {
        self.external_or(Cluster::join_or_start(&self.data_dir())).await
    }

    /// Creates nothing, so that a mistyped directory is an error.
    pub async fn open_existing(&self) -> anyhow::Result<Database> {
        if self.database_url.is_none() && !Cluster::exists(&self.data_dir())? {
            bail!("{} holds no Coverline data. Check --data-dir or --database-url", self.data_dir().display());
        }
        self.open().await
    }

    /// For a command that relies on this version's tables.
    pub async fn open_current(&self) -> anyhow::Result<Database> {
        let database = self.open_existing().await?;
        let found = backup::schema_version(&database.options).await.context("cannot connect to the database")?;
        if Some(found.ok_or(BackupError::NoData)?) != MIGRATIONS.iter().map(|migration| migration.version).max() {
            bail!("{} belongs to another version of Coverline. Use the version that last served it", database.name);
        }
        Ok(database)
    }

    async fn external_or(
        &self,
        managed: impl Future<Output = Result<Cluster, ClusterError>>,
    ) -> anyhow::Result<Database> {
        if let Some(url) = &self.database_url {
            let options: PgConnectOptions = url.parse().context("--database-url is not a PostgreSQL address")?;
            // PgBouncer refuses this parameter, and the supported versions of PostgreSQL are exact without it.
            let options = options.extra_float_digits(None);
            let name = format!("the database {}", options.get_database().unwrap_or(options.get_username()));
            return Ok(Database { options, name, cluster: None });
        }
        let (cluster, name) = (managed.await?, self.data_dir().display().to_string());
        Ok(Database { options: cluster.connect_options(), name, cluster: Some(cluster) })
    }
}

impl Database {
    pub async fn stop(self) {
        if let Some(cluster) = self.cluster {
            cluster.stop().await;
        }
    }
}
