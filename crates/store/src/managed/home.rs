//! The `postgres` folder of a data directory, private to PostgreSQL's account.
//!
//! | Entry | |
//! |---|---|
//! | `data/` | the cluster; it appears only once `initdb` has finished |
//! | `password` | the database password |
//! | `owner.lock` | locked by the Coverline process that runs the cluster |
//! | `running.lock` | locked while any of the cluster's processes lives; holds the postmaster's id |

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::account::Account;
use super::error::{At, ClusterError};

pub(super) struct Home {
    data_dir: PathBuf,
    pub path: PathBuf,
}

/// What a postmaster says about itself in `postmaster.pid`.
pub(super) struct Status {
    pub pid: u32,
    pub socket_dir: PathBuf,
    pub ready: bool,
}

impl Home {
    pub fn at(data_dir: &Path) -> Result<Self, ClusterError> {
        let data_dir = std::path::absolute(data_dir).at(data_dir)?;
        Ok(Self { path: data_dir.join("postgres"), data_dir })
    }

    pub fn data(&self) -> PathBuf {
        self.path.join("data")
    }

    pub fn pid_file(&self) -> PathBuf {
        self.data().join("postmaster.pid")
    }

    pub fn password_file(&self) -> PathBuf {
        self.path.join("password")
    }

    pub fn password(&self) -> Result<String, ClusterError> {
        Ok(fs::read_to_string(self.password_file()).at(self.password_file())?.trim().to_owned())
    }

    /// The major version of PostgreSQL that wrote the data, if there is any.
    pub fn data_version(&self) -> Result<Option<u32>, ClusterError> {
        let file = self.data().join("PG_VERSION");
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.and_then(|text| text.trim().parse().map(Some).map_err(std::io::Error::other)).at(file),
        }
    }

    pub fn status(&self) -> Option<Status> {
        let text = fs::read_to_string(self.pid_file()).ok()?;
        let line = |index| text.lines().nth(index).unwrap_or_default();
        Some(Status { pid: line(0).parse().ok()?, socket_dir: line(4).into(), ready: line(7).trim() == "ready" })
    }

    /// Creates the folder if need be, and returns the account that owns it.
    pub fn prepare(&self) -> Result<Account, ClusterError> {
        fs::create_dir_all(&self.data_dir).at(&self.data_dir)?;
        let account = Account::choose(&[&self.path, &self.data_dir])?;
        if matches!(account, Account::Other { .. }) {
            allow_passage_if_empty(&self.data_dir).at(&self.data_dir)?;
        }
        account.check_reach(&self.data_dir)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path).at(&self.path)?;
        File::open(&self.path).and_then(|folder| account.take_ownership(&folder)).at(&self.path)?;
        Ok(account)
    }

    /// Takes the lock that keeps a second server out. It lasts as long as the returned file.
    pub fn claim(&self, account: Account) -> Result<File, ClusterError> {
        let path = self.path.join("owner.lock");
        let file = open_private(&path, account)?;
        if try_lock(&file).at(path)? { Ok(file) } else { Err(ClusterError::InUse(self.data_dir.clone())) }
    }
}

/// Opens or creates a file that only `account` can read. Root must not follow a link that the account put there.
pub(super) fn open_private(path: &Path, account: Account) -> Result<File, ClusterError> {
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR).map_err(Into::into).at(path)?);
    account.take_ownership(&file).at(path)?;
    Ok(file)
}

pub(super) fn try_lock(file: &File) -> std::io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// `mktemp -d` or a strict umask leaves a directory that only root can enter. Opening an empty one exposes nothing.
fn allow_passage_if_empty(directory: &Path) -> std::io::Result<()> {
    if fs::read_dir(directory)?.next().is_some() {
        return Ok(());
    }
    let mode = fs::metadata(directory)?.permissions().mode();
    fs::set_permissions(directory, Permissions::from_mode(mode | 0o011))
}
