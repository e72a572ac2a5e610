//! One run of PostgreSQL's main process.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::account::{Account, SHELL};
use super::error::{At, ClusterError};
use super::home::{Home, open_private, try_lock};
use super::programs::Programs;
use super::{Durability, PATIENCE, POLL, PORT};

/// Prints its process id and becomes PostgreSQL, leaving a watcher on standard input. That pipe closes when Coverline
/// ends, even by `kill -9`, and the watcher then shuts PostgreSQL down; a line on it dismisses the watcher.
/// Linux's parent-death signal would do the same only there, and only while the spawning thread lives.
const WATCHED_EXEC: &str = r#"echo $$
exec 3<&0 </dev/null
{ read -r _ <&3 || kill -INT $$; exit 0; } >/dev/null 2>&1 &
exec "$0" "$@" 3<&-"#;

/// Kills the processes whose standard output is the lock `$0`, unless the postmaster `$1` is among them. A worker that
/// waits for a lock of a killed process never ends by itself. Each is in a session of its own, so only `/proc` finds
/// them, and where there is none this does nothing.
const KILL_ORPHANS: &str = r#"[ "/proc/$1/fd/1" -ef "$0" ] && exit
for process in /proc/[0-9]*; do [ "$process/fd/1" -ef "$0" ] && kill -KILL "${process#/proc/}"; done"#;
/// How long workers get to notice that their postmaster is gone.
const ORPHAN_GRACE: Duration = Duration::from_secs(1);
const RUNNING_LOCK: &str = "running.lock";

/// A socket's path holds 103 bytes on macOS, and the file's name takes 14 of them.
const LONGEST_SOCKET_DIR: usize = 89;
const KEPT_LOG_LINES: usize = 10;
const ORDERLY_SHUTDOWN: &str = "terminating connection due to administrator command";

/// These override `postgresql.conf`. Statements and error details are not logged because they can hold users' data.
const FIXED_SETTINGS: [&str; 6] = [
    "listen_addresses=",
    "logging_collector=off",
    "log_line_prefix=",
    "log_error_verbosity=terse",
    "log_min_error_statement=panic",
    "synchronous_commit=on",
];

pub(super) struct Launcher {
    home: Home,
    programs: Programs,
    account: Account,
    durability: Durability,
    /// Holds the socket when the data directory's own path cannot.
    spare_socket_dir: Option<TempDir>,
}

impl Launcher {
    pub fn new(home: Home, programs: Programs, account: Account, durability: Durability) -> Result<Self, ClusterError> {
        let spare_socket_dir = if can_hold_socket(&home.path) { None } else { Some(private_temp_dir(account)?) };
        Ok(Self { home, programs, account, durability, spare_socket_dir })
    }

    pub fn socket_dir(&self) -> &Path {
        self.spare_socket_dir.as_ref().map_or(&self.home.path, TempDir::path)
    }

    /// Returns once PostgreSQL accepts connections. Crash recovery takes as long as it takes.
    pub fn launch(&self) -> Result<Postmaster, ClusterError> {
        let running_lock = self.outlast_previous_run()?;
        let mut postmaster = self.spawn(running_lock)?;
        while !self.home.status().is_some_and(|status| status.ready && status.pid == postmaster.child.id()) {
            if postmaster.has_exited() {
                // The log ends only when every worker has.
                self.kill_orphans(Some(postmaster.child.id()));
                return Err(ClusterError::Failed { program: "PostgreSQL", output: postmaster.last_words() });
            }
            thread::sleep(POLL);
        }
        Ok(postmaster)
    }

    /// Every PostgreSQL process inherits the lock as its standard output, so it is free exactly when all are gone.
    fn spawn(&self, running_lock: File) -> Result<Postmaster, ClusterError> {
        let mut command = self.account.command(SHELL);
        command.args(["-c", WATCHED_EXEC]).arg(self.programs.path("postgres"));
        command.arg("-D").arg(self.home.data()).arg("-k").arg(self.socket_dir()).args(["-p", &PORT.to_string()]);
        let for_durability: &[&str] = if self.durability == Durability::Durable {
            &["fsync=on", "full_page_writes=on"]
        } else {
            &["fsync=off", "full_page_writes=off", "autovacuum=off", "max_connections=500", "max_wal_size=256MB"]
        };
        command.args(FIXED_SETTINGS.iter().chain(for_durability).flat_map(|setting| ["-c", setting]));
        let mut child = command.stdin(Stdio::piped()).stdout(running_lock).stderr(Stdio::piped()).spawn().at(SHELL)?;
        let log = child.stderr.take().map(|stderr| thread::spawn(|| forward_log(stderr)));
        Ok(Postmaster { child, log })
    }

    /// Waits for the processes of an earlier run to end, clears what they left, and returns the lock for the next.
    fn outlast_previous_run(&self) -> Result<File, ClusterError> {
        let path = self.home.path.join(RUNNING_LOCK);
        let lock = open_private(&path, self.account)?;
        let recorded = fs::read_to_string(&path).at(&path)?.trim().parse().ok();
        // A postmaster with another id was started by hand; PostgreSQL's own check then refuses to start a second.
        let leftover = || self.home.status().filter(|status| Some(status.pid) == recorded);
        let deadline = Instant::now() + PATIENCE;
        let mut kill_at = Instant::now() + ORPHAN_GRACE;
        while !try_lock(&lock).at(&path)? {
            if Instant::now() > deadline {
                return Err(ClusterError::StillRunning(self.home.data()));
            }
            if let Some(status) = leftover() {
                request_shutdown(status.pid);
            }
            if Instant::now() > kill_at {
                self.kill_orphans(recorded);
                kill_at = Instant::now() + ORPHAN_GRACE;
            }
            thread::sleep(POLL);
        }
        // PostgreSQL would take any process that has since been given the same id for a live postmaster.
        if leftover().is_some() {
            fs::remove_file(self.socket_dir().join(format!(".s.PGSQL.{PORT}.lock"))).ok();
            fs::remove_file(self.home.pid_file()).at(self.home.pid_file())?;
        }
        lock.set_len(0).at(&path)?;
        Ok(lock)
    }

    /// As PostgreSQL's account, which alone is sure to see its processes' files. Recovery mends what they leave.
    fn kill_orphans(&self, postmaster: Option<u32>) {
        let mut command = self.account.command(SHELL);
        command.args(["-c", KILL_ORPHANS]).arg(self.home.path.join(RUNNING_LOCK));
        if let Err(error) = command.args(postmaster.map(|pid| pid.to_string())).output() {
            tracing::warn!(%error, "cannot look for PostgreSQL's leftover processes");
        }
    }
}

/// Dropping it shuts PostgreSQL down and waits.
pub(super) struct Postmaster {
    child: Child,
    log: Option<JoinHandle<VecDeque<String>>>,
}

impl Postmaster {
    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    fn last_words(mut self) -> String {
        let lines = self.log.take().and_then(|log| log.join().ok());
        Vec::from(lines.unwrap_or_default()).join("\n")
    }
}

impl Drop for Postmaster {
    fn drop(&mut self) {
        if !self.has_exited() {
            request_shutdown(self.child.id());
        }
        if let Some(mut watcher) = self.child.stdin.take() {
            writeln!(watcher).ok();
        }
        self.child.wait().ok();
    }
}

/// Asks for a fast shutdown: open transactions roll back. The process may have ended already.
fn request_shutdown(pid: u32) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        kill_process(pid, Signal::INT).ok();
    }
}

/// Passes PostgreSQL's log on to ours until it ends, and returns its last lines.
fn forward_log(log: impl Read) -> VecDeque<String> {
    let mut last = VecDeque::new();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        // An ERROR also reaches the client, which knows whether it matters.
        let is_grave = ["WARNING:", "FATAL:", "PANIC:"].iter().any(|level| line.starts_with(level));
        if is_grave && !line.ends_with(ORDERLY_SHUTDOWN) {
            tracing::warn!(target: "postgres", "{line}");
        } else {
            tracing::debug!(target: "postgres", "{line}");
        }
        if last.len() == KEPT_LOG_LINES {
            last.pop_front();
        }
        last.push_back(line);
    }
    last
}

/// PostgreSQL reads the directory as a comma-separated list.
fn can_hold_socket(directory: &Path) -> bool {
    directory.to_str().is_some_and(|text| text.len() <= LONGEST_SOCKET_DIR && !text.contains([',', '"', '\n']))
}

/// Not under `TMPDIR`, which can itself be too long or closed to the account.
fn private_temp_dir(account: Account) -> Result<TempDir, ClusterError> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let directory = tempfile::Builder::new().prefix("coverline-").permissions(private).tempdir_in("/tmp").at("/tmp")?;
    File::open(directory.path()).and_then(|folder| account.take_ownership(&folder)).at(directory.path())?;
    Ok(directory)
}
