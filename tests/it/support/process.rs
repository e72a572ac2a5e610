//! The real executable, for what a server inside the test cannot show: signals, crashes, logs and commands.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use coverline_store::managed::Cluster;
use rustix::process::{Pid, Signal, kill_process};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use tempfile::{NamedTempFile, TempDir};

use super::{ADMIN_TOKEN, Api, TestRepo, eventually};

/// The environment is cleared, because these tests may themselves run in CI.
pub fn executable() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_coverline"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// Runs a command that must exit with `status`, and returns all that it printed.
pub async fn output_of(command: Command, status: i32) -> String {
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

/// Where commands keep their data. It must outlive the servers that use it.
pub struct Site {
    folder: TempDir,
    external: Option<PgConnectOptions>,
}

impl Site {
    /// With a PostgreSQL of its own, which the first command creates.
    pub fn managed() -> Self {
        let folder = TempDir::new().unwrap();
        // Under root, PostgreSQL runs as another account.
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        Self { folder, external: None }
    }

    pub fn external(database: PgConnectOptions) -> Self {
        Self { external: Some(database), ..Self::managed() }
    }

    /// A place for a scratch file.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path("data")
    }

    /// Such as `serve --role web`, on this site's database.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = executable();
        command.args(arguments.split(' ')).current_dir(&self.folder).env("COVERLINE_LISTEN", "127.0.0.1:0");
        match &self.external {
            Some(database) => command.env("COVERLINE_DATABASE_URL", database.to_url_lossy().as_str()),
            None => command.env("COVERLINE_DATA_DIR", self.data_dir()),
        };
        command.envs(
            Some(self.path("coverline.toml")).filter(|file| file.exists()).map(|file| ("COVERLINE_CONFIG", file)),
        );
        command.env("COVERLINE_ADMIN_TOKEN", ADMIN_TOKEN);
        command
    }

    pub async fn serve(&self) -> ServerProcess {
        self.start(self.command("serve")).await
    }

    /// Starts a `serve` from [`Self::command`], on a new port each time.
    pub async fn start(&self, mut serve: Command) -> ServerProcess {
        let [stdout, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let appending = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
        let mut child = Running(serve.stdout(appending(&stdout)).stderr(appending(&log)).spawn().unwrap());
        let url = eventually(async || {
            assert!(child.0.try_wait().unwrap().is_none(), "the server exited: {}", read(&log));
            let printed = read(&stdout);
            Some(printed.split_once("is running at ")?.1.split_once('\n')?.0.to_owned())
        })
        .await;
        let database = match &self.external {
            Some(database) => database.clone(),
            None => Cluster::join_or_start(&self.data_dir()).await.unwrap().connect_options(),
        };
        ServerProcess { api: Api::new(&url, database), child, stdout, log }
    }
}

/// Dropping it stops the server.
pub struct ServerProcess {
    pub api: Api,
    child: Running,
    stdout: NamedTempFile,
    log: NamedTempFile,
}

impl ServerProcess {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child.0), signal).unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually(async || self.child.0.try_wait().unwrap()).await
    }

    /// `kill -9`
    pub async fn kill(mut self) {
        self.signal(Signal::KILL);
        self.exit().await;
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn log(&self) -> String {
        read(&self.log)
    }

    /// The same repository, reached through this server.
    pub fn adopt(&self, repo: &TestRepo) -> TestRepo {
        TestRepo { api: self.api.clone(), ..repo.clone() }
    }
}

impl std::ops::Deref for ServerProcess {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&self.0), Signal::TERM).ok();
            self.0.wait().ok();
        }
    }
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}
