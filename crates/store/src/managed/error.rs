use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(
        "PostgreSQL 15 or newer is not installed. Install its programs with `{install}`, \
         or name an existing database with --database-url"
    )]
    NotInstalled { install: &'static str },
    #[error(
        "the data was written by PostgreSQL {needed}, but the installed versions are {installed:?}. Install version \
         {needed}; to change versions, run `coverline backup` with it and `coverline restore` into a new data directory"
    )]
    WrongVersion { needed: u32, installed: Vec<u32> },
    #[error("another Coverline process is using {0}. Stop it, or choose another --data-dir")]
    InUse(PathBuf),
    #[error(
        "PostgreSQL does not run as root, and there is no `postgres` or `nobody` account for it. \
         Run Coverline as an ordinary user"
    )]
    NoAccount,
    #[error(
        "PostgreSQL does not run as root, and its account (uid {uid}) cannot enter {directory}. Choose a --data-dir \
         that other accounts can pass through, such as /var/lib/coverline, or run Coverline as an ordinary user"
    )]
    Unreachable { directory: PathBuf, uid: u32 },
    #[error("an earlier PostgreSQL is still running in {0} and does not stop. End its processes and try again")]
    StillRunning(PathBuf),
    #[error("{program} failed:\n{output}")]
    Failed { program: &'static str, output: String },
    #[error("cannot use {path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

/// Names the file that an I/O error is about.
pub(super) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, ClusterError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, ClusterError> {
        self.map_err(|cause| ClusterError::Io { path: path.as_ref().to_owned(), cause })
    }
}
