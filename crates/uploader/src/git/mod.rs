//! Facts from the `git` program, in as few calls as will do.

mod files;
mod history;
mod objects;
mod output;
#[cfg(test)]
pub mod scratch;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use coverline_core::BranchName;

pub use files::{FileList, read_inside};
pub use output::{Change, History};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}. Install it and put it on the PATH")]
    Unavailable(#[from] io::Error),
    #[error("this is not a git checkout with a commit; run the command in the checkout that was tested\n{0}")]
    NoCheckout(String),
    #[error("git {command} failed: {message}")]
    Failed { command: String, message: String },
}

/// A checkout that has a commit.
pub struct Git {
    root: PathBuf,
    branch: Option<BranchName>,
}

impl Git {
    /// Opens the checkout that `folder` is in.
    pub fn open(folder: &Path) -> Result<Self, GitError> {
        let printed = run(folder, &["rev-parse", "--show-toplevel", "--symbolic-full-name", "HEAD"]);
        let printed = printed.map_err(|error| match error {
            GitError::Failed { message, .. } => GitError::NoCheckout(message),
            other => other,
        })?;
        let printed = String::from_utf8_lossy(&printed);
        let (root, head) = printed.trim_end().rsplit_once('\n').unwrap_or((printed.trim_end(), ""));
        Ok(Self { root: root.into(), branch: BranchName::parse(head) })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if HEAD is detached.
    pub fn branch(&self) -> Option<&BranchName> {
        self.branch.as_ref()
    }

    /// That of `origin`, if the clone recorded it.
    pub fn default_branch(&self) -> Option<BranchName> {
        let reference = self.ask(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])?;
        BranchName::parse(reference.strip_prefix("refs/remotes/origin/")?)
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        run(&self.root, arguments)
    }

    /// For questions that a shallow or partial clone may be unable to answer.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        self.run(arguments).ok().map(|printed| String::from_utf8_lossy(&printed).into_owned())
    }
}

fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // A partial clone would otherwise fetch what it lacks, one object at a time, and might ask for a password.
    git.arg("-C").arg(folder).arg("--no-replace-objects").env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
    git
}

fn run(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
    let output = command(folder).args(arguments).stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Err(GitError::Failed { command: arguments.join(" "), message })
}
