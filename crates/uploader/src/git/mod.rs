//! Facts from the `git` program, in as few calls as will do, and from its index.

mod files;
mod history;
mod index;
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
use gix_index::hash::ObjectId;

pub use files::{FileList, Filter, TrackedFile, id_on_disk, read_inside};
pub use history::history_in;
pub use output::{Change, History};
pub use work_tree::Earlier;

use crate::ci::{Ci, Env};

const OF_ORIGIN: &str = "refs/remotes/origin/";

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
    default_branch: Option<BranchName>,
    hash: gix_index::hash::Kind,
    index: PathBuf,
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
        let question = "rev-parse --show-toplevel --git-path index HEAD --symbolic-full-name HEAD \
                        --revs-only refs/remotes/origin/HEAD";
        let question: Vec<_> = question.split(' ').collect();
        let printed = run(command_in(folder, is_trusted), &question).map_err(|error| match error {
            GitError::Failed { message, .. } => GitError::NoCheckout(message),
            other => other,
        })?;
        let printed = String::from_utf8_lossy(&printed);
        let opened = || {
            // A folder's name can hold a line break, and git leaves out a ref that it cannot name.
            let rows: Vec<_> = printed.trim_end().split('\n').collect();
            let at = rows.iter().rposition(|row| row.parse::<ObjectId>().is_ok())?;
            let ([root @ .., index], [commit, refs @ ..]) = rows.split_at(at) else { return None };
            Some(Self {
                root: root.join("\n").into(),
                branch: refs
                    .first()
                    .filter(|name| !name.starts_with(OF_ORIGIN))
                    .and_then(|name| BranchName::parse(name)),
                default_branch: refs.last().and_then(|name| BranchName::parse(name.strip_prefix(OF_ORIGIN)?)),
                hash: commit.parse::<ObjectId>().ok()?.kind(),
                index: folder.join(index),
                is_trusted,
            })
        };
        opened().ok_or_else(|| GitError::NoCheckout(printed.to_string()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if HEAD is detached.
    pub fn branch(&self) -> Option<&BranchName> {
        self.branch.as_ref()
    }

    /// That of `origin`, if the clone recorded it and has that branch.
    pub fn default_branch(&self) -> Option<&BranchName> {
        self.default_branch.as_ref()
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        run(self.command(), arguments)
    }

    fn command(&self) -> Command {
        command_in(&self.root, self.is_trusted)
    }

    /// For questions that a shallow or partial clone may be unable to answer.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        self.run(arguments).ok().map(|printed| String::from_utf8_lossy(&printed).into_owned())
    }
}

fn command_in(folder: &Path, is_trusted: bool) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).arg("--no-replace-objects");
    if is_trusted {
        // Before 2.38, git ignores `safe.directory` on the command line.
        git.args(["--git-dir=.git", "--work-tree=."]);
    }
    // A partial clone would otherwise fetch what it lacks, one object at a time, and might ask for a password.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
    git
}

fn run(mut git: Command, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
    let output = git.args(arguments).stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Err(GitError::Failed { command: arguments.join(" "), message })
}

/// The root of the checkout that `folder` is in, if that root is `workspace` or below it.
fn checkout_within(workspace: &Path, folder: &Path) -> Option<PathBuf> {
    let (workspace, folder) = (workspace.canonicalize().ok()?, folder.canonicalize().ok()?);
    let mut within = folder.ancestors().take_while(|above| above.starts_with(&workspace));
    within.find(|above| above.join(".git").exists()).map(Path::to_owned)
}

#[cfg(test)]
mod tests {
    use super::scratch::Scratch;

    #[test]
    fn the_branch_and_origins_default_are_told_apart() {
        let repo = Scratch::new();
        repo.commit("Start");
        let names = || {
            let git = repo.open();
            [git.branch(), git.default_branch()].map(|name| name.map_or("none", |name| name.as_str())).join(" ")
        };
        assert_eq!(names(), "main none");
        for (remote, expected) in [("upstream", "main none"), ("origin", "main trunk")] {
            let trunk = format!("refs/remotes/{remote}/trunk");
            repo.git(&["update-ref", &trunk, "HEAD"]);
            repo.git(&["symbolic-ref", "refs/remotes/origin/HEAD", &trunk]);
            assert_eq!(names(), expected);
        }
        repo.git(&["switch", "--detach"]);
        assert_eq!(names(), "none trunk");
    }

    #[test]
    fn a_clone_with_no_trees_and_no_index_opens() {
        let origin = Scratch::new();
        origin.write("a.py", "a").commit("Start");
        origin.git(&["config", "uploadpack.allowFilter", "true"]);
        let address = format!("file://{}", origin.path().display());
        let clone = Scratch::made_by(&["clone", "--no-checkout", "--filter=tree:0", &address, "."]);
        assert_eq!(clone.open().history().unwrap().sha, origin.head());
        assert_eq!(clone.open().files().unwrap().paths().count(), 0);
    }
}
