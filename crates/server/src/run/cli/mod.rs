//! The commands that need the database.

mod admin_token;
mod database;
mod logging;
mod maintenance;
mod serve;
mod storage;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::Subcommand;
use tokio::signal::unix::{SignalKind, signal};

use self::database::DatabaseArgs;
use self::maintenance::BackupArgs;
use self::storage::BucketArgs;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the service
    Serve(serve::Serve),
    /// Save everything in one file, even while the server runs
    Backup {
        #[command(flatten)]
        arguments: BackupArgs,
        #[command(flatten)]
        bucket: BucketArgs,
    },
    /// Fill a new data directory or an empty database from a backup
    Restore(BackupArgs),
    /// Check all stored coverage and source, and exit with 1 if any is damaged or missing
    Verify {
        #[command(flatten)]
        database: DatabaseArgs,
        #[command(flatten)]
        bucket: BucketArgs,
    },
    /// Apply retention and remove unused coverage and source now, as the workers do every day
    Gc(storage::Gc),
    /// Move stored coverage and source to S3 or back, even while the servers run
    MoveContent(storage::MoveContent),
    /// Replace the administrator's token, and print the new one
    ResetAdminToken(DatabaseArgs),
}

impl Command {
    pub fn run(self) -> ExitCode {
        let work = async {
            match self {
                Self::Serve(serve) => serve.run().await.map(|()| ExitCode::SUCCESS),
                Self::Backup { arguments, bucket } => unless_stopped(maintenance::backup(arguments, bucket)).await,
                Self::Restore(arguments) => unless_stopped(maintenance::restore(arguments)).await,
                Self::Verify { database, bucket } => maintenance::verify(database, bucket).await,
                Self::Gc(gc) => gc.run().await.map(|()| ExitCode::SUCCESS),
                Self::MoveContent(moving) => moving.run().await.map(|()| ExitCode::SUCCESS),
                Self::ResetAdminToken(database) => maintenance::reset_admin_token(database).await,
            }
        };
        let outcome =
            tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(work));
        outcome.unwrap_or_else(|error| {
            eprintln!("error: {}", describe(&error));
            ExitCode::from(2)
        })
    }
}

/// The error and its causes, less those that it has already quoted.
fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}

/// Catches SIGTERM and Ctrl-C from now on. The future ends when one comes.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Dropping the work, unlike dying, removes its unfinished file.
async fn unless_stopped(work: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let stopped = stop_signal()?;
    tokio::select! {
        outcome = work => outcome,
        () = stopped => anyhow::bail!("interrupted"),
    }
}

/// `println!`, except that a closed pipe or a full disk does not end the process.
fn say(line: impl Display) {
    writeln!(std::io::stdout(), "{line}").ok();
}
