//! A PostgreSQL cluster that lives in Coverline's data directory, run from the installed programs.

mod account;
mod error;
mod home;
mod initdb;
mod postmaster;
mod programs;
mod supervisor;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgSslMode};

pub use self::error::ClusterError;
use self::home::Home;
use self::postmaster::Launcher;
use self::programs::Programs;
use self::supervisor::Supervisor;

const USER: &str = "coverline";
const DATABASE: &str = "postgres";
/// Only names the socket file: nothing listens on TCP.
const PORT: u16 = 5432;
const POLL: Duration = Duration::from_millis(20);
/// How long another process's PostgreSQL gets to become ready, or a leftover one to stop.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    Durable,
    /// For tests: nothing is flushed to disk.
    #[cfg(any(test, feature = "testing"))]
    Disposable,
}

/// A running cluster. One that this process started stops when the value is dropped or the process ends.
pub struct Cluster {
    options: PgConnectOptions,
    supervisor: Option<Supervisor>,
}

impl Cluster {
    /// Starts the cluster in `data_dir`, creating it on first use, and restarts it whenever it dies.
    pub async fn start(data_dir: &Path) -> Result<Self, ClusterError> {
        let data_dir = data_dir.to_owned();
        off_runtime(move || Self::start_blocking(&data_dir, Durability::Durable)).await
    }

    /// Uses the cluster of the server that runs on `data_dir`, or starts it if there is no such server.
    pub async fn join_or_start(data_dir: &Path) -> Result<Self, ClusterError> {
        let data_dir = data_dir.to_owned();
        off_runtime(move || Self::join_or_start_blocking(&data_dir)).await
    }

    /// Whether `data_dir` holds a cluster, for commands that must not create one.
    pub fn exists(data_dir: &Path) -> Result<bool, ClusterError> {
        Ok(Home::at(data_dir)?.data_version()?.is_some())
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        self.options.clone()
    }

    /// Shuts PostgreSQL down and waits for it. A cluster that was only joined keeps running.
    pub async fn stop(self) {
        if let Some(supervisor) = self.supervisor {
            off_runtime(move || drop(supervisor)).await;
        }
    }

    pub(crate) fn start_blocking(data_dir: &Path, durability: Durability) -> Result<Self, ClusterError> {
        let home = Home::at(data_dir)?;
        let programs = Programs::find(home.data_version()?)?;
        let account = home.prepare()?;
        let claim = home.claim(account)?;
        if home.data_version()?.is_none() {
            initdb::run(&home, &programs, account, durability)?;
        }
        let password = home.password()?;
        let launcher = Launcher::new(home, programs, account, durability)?;
        let options = connect_options(launcher.socket_dir(), &password);
        Ok(Self { options, supervisor: Some(Supervisor::start(launcher, claim)?) })
    }

    fn join_or_start_blocking(data_dir: &Path) -> Result<Self, ClusterError> {
        let home = Home::at(data_dir)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            match Self::start_blocking(data_dir, Durability::Durable) {
                Err(ClusterError::InUse(_)) if Instant::now() < deadline => {}
                outcome => return outcome,
            }
            if let Some(status) = home.status().filter(|status| status.ready) {
                return Ok(Self { options: connect_options(&status.socket_dir, &home.password()?), supervisor: None });
            }
            std::thread::sleep(POLL * 10);
        }
    }
}

/// The data directory when none is given. Root's is outside its home, which PostgreSQL's account cannot enter.
pub fn default_data_dir() -> PathBuf {
    let home = std::env::home_dir().filter(|_| !account::is_root());
    let Some(home) = home else { return PathBuf::from("/var/lib/coverline") };
    let configured = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    configured.unwrap_or_else(|| home.join(".local/share")).join("coverline")
}

fn connect_options(socket_dir: &Path, password: &str) -> PgConnectOptions {
    PgConnectOptions::new_without_pgpass()
        .socket(socket_dir)
        .port(PORT)
        .ssl_mode(PgSslMode::Disable)
        .username(USER)
        .password(password)
        .database(DATABASE)
}

async fn off_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
