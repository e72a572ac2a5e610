//! Who PostgreSQL runs as: it refuses to run as root.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::error::{At, ClusterError};

pub(super) const SHELL: &str = "/bin/sh";

#[derive(Clone, Copy)]
pub(super) enum Account {
    Current,
    Other { uid: u32, gid: u32 },
}

pub(super) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl Account {
    /// Root acts as the first ordinary owner of `directories`, so that `sudo coverline restore` leaves files that a
    /// service's own user can open.
    pub fn choose(directories: &[&Path]) -> Result<Self, ClusterError> {
        if !is_root() {
            return Ok(Self::Current);
        }
        let owner = directories.iter().filter_map(|path| fs::metadata(path).ok()).find(|found| found.uid() != 0);
        owner
            .map(|found| Self::Other { uid: found.uid(), gid: found.gid() })
            .or_else(|| ["postgres", "nobody"].into_iter().find_map(Self::named))
            .ok_or(ClusterError::NoAccount)
    }

    fn named(name: &str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("id").args([flag, name]).output().ok()?;
            String::from_utf8_lossy(&output.stdout).trim().parse().ok()
        };
        Some(Self::Other { uid: id("-u")?, gid: id("-g")? })
    }

    /// A command that sees none of the server's secrets, and is in its own process group so that Ctrl-C in a terminal
    /// does not stop the database before the server has drained.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").env("TZ", "UTC");
        command.current_dir("/").stdin(Stdio::null()).process_group(0);
        if let Self::Other { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
        command
    }

    pub fn take_ownership(self, file: &File) -> io::Result<()> {
        match self {
            Self::Current => Ok(()),
            Self::Other { uid, gid } => fchown(file, Some(uid), Some(gid)),
        }
    }

    pub fn check_reach(self, directory: &Path) -> Result<(), ClusterError> {
        let Self::Other { uid, .. } = self else { return Ok(()) };
        let entered = self.command(SHELL).args(["-c", r#"cd "$0""#]).arg(directory).output().at(SHELL)?;
        if entered.status.success() {
            Ok(())
        } else {
            Err(ClusterError::Unreachable { directory: directory.to_owned(), uid })
        }
    }
}
