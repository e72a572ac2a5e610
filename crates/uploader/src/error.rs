//! Why a command stopped, and the exit status that tells a script so.

use std::io;
use std::path::{Path, PathBuf};

use coverline_core::figures::Verdict;
use coverline_formats::ReadError;

use crate::git::GitError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    GateFailed = 1,
    Rejected = 2,
    Unreachable = 3,
    NoVerdict = 4,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed | Verdict::Waived => Self::Done,
            Verdict::Failed => Self::GateFailed,
            Verdict::Pending | Verdict::Error => Self::NoVerdict,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    Report { path: PathBuf, source: ReadError },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("{host} refused the request (HTTP {status}): {message}")]
    Refused { host: String, status: u16, message: String },
    #[error("{host} did not answer as expected: {cause}. Check the address")]
    Unexpected { host: String, cause: String },
    #[error("{host} could not be reached: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("no verdict after {seconds} seconds (--wait-timeout): the build is {waiting}")]
    TimedOut { seconds: u32, waiting: String },
}

impl Error {
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.to_owned(), source }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Unreachable { .. } => Status::Unreachable,
            Self::TimedOut { .. } => Status::NoVerdict,
            _ => Status::Rejected,
        }
    }
}
