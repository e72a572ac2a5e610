//! `coverline backup`, `restore`, `verify` and `reset-admin-token`. All but `restore` work beside a running server.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use coverline_core::explain::plural;
use coverline_store::backup::{self, Backup};
use coverline_store::{Store, verify};

use super::database::DatabaseArgs;
use super::say;
use super::storage::BucketArgs;
use crate::app::secrets;
use crate::run::MIGRATIONS;

#[derive(Args)]
pub struct BackupArgs {
    /// The backup
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn backup(BackupArgs { file, database }: BackupArgs, bucket: BucketArgs) -> anyhow::Result<ExitCode> {
    let bucket = bucket.open()?;
    let source = database.open_existing().await?;
    let saved = backup::create(&source.options, bucket.as_ref(), &file).await?;
    say(format_args!("Saved {} from {} in {}.", plural(saved.rows, "row"), source.name, file.display()));
    source.stop().await;
    Ok(ExitCode::SUCCESS)
}

pub async fn restore(BackupArgs { file, database }: BackupArgs) -> anyhow::Result<ExitCode> {
    let backup = Backup::check(&file, &MIGRATIONS)?;
    let target = database.open().await?;
    let restored = backup.restore(&target.options).await?;
    say(format_args!("Restored {} into {}.", plural(restored.rows, "row"), target.name));
    target.stop().await;
    Ok(ExitCode::SUCCESS)
}

pub async fn verify(database: DatabaseArgs, bucket: BucketArgs) -> anyhow::Result<ExitCode> {
    let bucket = bucket.open()?;
    let database = database.open_current().await?;
    let checked =
        verify::verify(&database.options, bucket.as_ref(), |repo, fault| say(format_args!("{repo}: {fault}"))).await?;
    let (blobs, texts) = (plural(checked.blobs, "blob"), plural(checked.texts, "source text"));
    let outcome = match checked.faults {
        0 => "all are sound".to_owned(),
        faults => format!("{}. Restore a backup from before the damage", plural(faults, "fault")),
    };
    say(format_args!("Checked {blobs} and {texts} in {}: {outcome}.", database.name));
    database.stop().await;
    Ok(if checked.faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub async fn reset_admin_token(database: DatabaseArgs) -> anyhow::Result<ExitCode> {
    let stale_file = super::admin_token::file_in(&database.data_dir());
    let database = database.open_current().await?;
    let store = Store::new(database.options.clone(), 1, None);
    say(secrets::reset_admin_token(&store).await?);
    std::fs::remove_file(stale_file).ok();
    eprintln!("That is the administrator's new token. Restart each server, without COVERLINE_ADMIN_TOKEN, to use it.");
    store.close().await;
    database.stop().await;
    Ok(ExitCode::SUCCESS)
}
