//! Repositories as a forge knows them.

use std::fmt;

use coverline_core::BranchName;
use serde::{Deserialize, Serialize};

/// The forge's own number for a repository, which survives a rename.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ForgeRepoId(pub i64);

impl fmt::Display for ForgeRepoId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Names a repository in a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RepoRef {
    /// `owner/name`, or deeper on GitLab.
    pub path: String,
    /// Where it is known, another repository that has taken over the path is not mistaken for this one.
    pub id: Option<ForgeRepoId>,
}

impl RepoRef {
    pub fn by_path(path: impl Into<String>) -> Self {
        Self { path: path.into(), id: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    /// Anything whose code a stranger cannot read, "internal" included.
    Private,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub id: ForgeRepoId,
    pub path: String,
    pub default_branch: Option<BranchName>,
    pub visibility: Visibility,
}

impl Repository {
    pub fn to_ref(&self) -> RepoRef {
        RepoRef { path: self.path.clone(), id: Some(self.id) }
    }
}
