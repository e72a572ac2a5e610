//! `coverline gc` and `coverline move-content`. Both are safe while servers run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::{Args, ValueEnum};
use coverline_core::explain::plural;
use coverline_store::Store;
use coverline_store::bucket::{Bucket, Destination};
use coverline_store::cleaning::{Cleaner, GRACE};

use super::database::DatabaseArgs;
use super::say;
use crate::app::config::Config;
use crate::run::cleaning;

#[derive(Args)]
pub struct BucketArgs {
    /// The servers' TOML file, if they keep content in S3
    #[arg(long, env = "COVERLINE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

impl BucketArgs {
    pub fn open(&self) -> anyhow::Result<Option<Bucket>> {
        self.config.as_deref().map_or(Ok(None), |file| Config::read(file)?.bucket())
    }
}

#[derive(Args)]
pub struct Gc {
    #[command(flatten)]
    database: DatabaseArgs,
    /// The servers' TOML file. Without it no build expires
    #[arg(long, env = "COVERLINE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub struct MoveContent {
    /// Where blobs and source texts are to be
    #[arg(long, value_enum)]
    to: To,
    #[command(flatten)]
    database: DatabaseArgs,
    /// The servers' TOML file, with its [storage] table
    #[arg(long, env = "COVERLINE_CONFIG", value_name = "FILE")]
    config: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum To {
    S3,
    Database,
}

impl Gc {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let clean = async |store: &Store| {
            cleaning::clean(Cleaner::start(store).await?, &config.retention, Duration::ZERO).await
        };
        let cleaned = with_store(&self.database, &config, clean).await?;
        say(format_args!("Expired the detail of {}.", plural(cleaned.expired_builds, "build")));
        say(format_args!(
            "Removed {} ({} bytes) and {}.",
            plural(cleaned.removed, "unused item"),
            cleaned.removed_bytes,
            plural(cleaned.removed_objects, "S3 object")
        ));
        if cleaned.condemned > 0 {
            let (items, minutes) = (plural(cleaned.condemned, "more item"), GRACE.as_secs() / 60);
            say(format_args!("Marked {items}, which a run at least {minutes} minutes from now will remove."));
        }
        Ok(())
    }
}

impl MoveContent {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = Config::read(&self.config)?;
        anyhow::ensure!(
            config.storage.is_some(),
            "{} has no [storage] table to name the bucket",
            self.config.display()
        );
        let (to, name) = match self.to {
            To::S3 => (Destination::S3, "S3"),
            To::Database => (Destination::Database, "the database"),
        };
        let moved = with_store(&self.database, &config, async |store| store.move_content(to).await).await?;
        say(format_args!("Moved {} ({} bytes) to {name}.", plural(moved.items, "item"), moved.bytes));
        Ok(())
    }
}

async fn with_store<T>(
    database: &DatabaseArgs,
    config: &Config,
    work: impl AsyncFnOnce(&Store) -> coverline_store::Result<T>,
) -> anyhow::Result<T> {
    let database = database.open_current().await?;
    let store = Store::new(database.options.clone(), 2, config.bucket()?);
    store.check_bucket().await.context("cannot use the storage")?;
    let outcome = work(&store).await;
    store.close().await;
    database.stop().await;
    Ok(outcome?)
}
