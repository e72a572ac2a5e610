//! Facts from the `git` program, in as few calls as will do.

mod files;
mod history;
mod objects;
mod output;
mod remote;
#[cfg(test)]
pub mod scratch;
mod work_tree;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use coverline_core::BranchName;

pub use files::{FileList, Filter, TrackedFile, read_inside};
pub use output::{Change, History};
pub use work_tree::Earlier;

use crate::ci::{Ci, Env};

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
#[derive(Clone)]
pub struct Git {
    root: PathBuf,
    branch: Option<BranchName>,
    /// Git is told where the repository is, and then does not ask who owns it.
    is_trusted: bool,
}

impl Git {
    /// Opens the checkout that `folder` is in.
    ///
    /// Git refuses one that another user owns, as the runner's is to a container job. The CI system's workspace is
    /// trusted all the same, since the job already runs its code.
    pub fn open(folder: &Path) -> Result<Self, GitError> {
        Self::open_at(folder, false).or_else(|refusal| {
            let workspace = Ci::detect(&Env::current()).workspace;
            let root = workspace.and_then(|workspace| checkout_within(&workspace, folder));
            root.map_or(Err(refusal), |root| Self::open_at(&root, true))
        })
    }

    fn open_at(folder: &Path, is_trusted: bool) -> Result<Self, GitError> {
        let unopened = Self { root: folder.to_owned(), branch: None, is_trusted };
        let printed = unopened.run(&["rev-parse", "--show-toplevel", "--symbolic-full-name", "HEAD"]);
        let printed = printed.map_err(|error| match error {
            GitError::Failed { message, .. } => GitError::NoCheckout(message),
            other => other,
        })?;
        let printed = String::from_utf8_lossy(&printed);
        let (root, head) = printed.trim_end().rsplit_once('\n').unwrap_or((printed.trim_end(), ""));
        Ok(Self { root: root.into(), branch: BranchName::parse(head), is_trusted })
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
        let output = self.command().args(arguments).stdin(Stdio::null()).output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        Err(GitError::Failed { command: arguments.join(" "), message })
    }

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.arg("-C").arg(&self.root).arg("--no-replace-objects");
        if self.is_trusted {
            // Before 2.38, git ignores `safe.directory` on the command line.
            git.args(["--git-dir=.git", "--work-tree=."]);
        }
        // A partial clone would otherwise fetch what it lacks, one object at a time, and might ask for a password.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
        git
    }

    /// For questions that a shallow or partial clone may be unable to answer.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        self.run(arguments).ok().map(|printed| String::from_utf8_lossy(&printed).into_owned())
    }
}

/// The root of the checkout that `folder` is in, if that root is `workspace` or below it.
fn checkout_within(workspace: &Path, folder: &Path) -> Option<PathBuf> {
    let (workspace, folder) = (workspace.canonicalize().ok()?, folder.canonicalize().ok()?);
    let mut within = folder.ancestors().take_while(|above| above.starts_with(&workspace));
    within.find(|above| above.join(".git").exists()).map(Path::to_owned)
}
