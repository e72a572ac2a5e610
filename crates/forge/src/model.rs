//! What a forge tells about pull requests, files and people.

use coverline_core::compare::PathChange;
use coverline_core::names::one_line;
use coverline_core::upload::{Ancestor, is_real_date};
use coverline_core::{BranchName, PullNumber, Sha, Time};

use crate::ForgeRepoId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    /// Merged or not.
    Closed,
}

/// A pull request, or a GitLab merge request. It can lag a push by a few seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: PullNumber,
    pub title: String,
    pub state: PullState,
    pub head: Sha,
    /// The repository that holds the head. `None` once a fork is deleted.
    pub source_repo: Option<ForgeRepoId>,
    pub target_repo: ForgeRepoId,
    pub target: BranchName,
    /// The target's last commit when the forge last looked.
    pub target_head: Option<Sha>,
    /// Where the forge tells it unasked. [`Forge::pull_merge_base`](crate::Forge::pull_merge_base) always does.
    pub merge_base: Option<Sha>,
}

impl PullRequest {
    pub fn is_from_fork(&self) -> bool {
        self.source_repo != Some(self.target_repo)
    }

    pub(crate) fn is_open_at(&self, head: &Sha) -> bool {
        self.state == PullState::Open && self.head == *head
    }
}

/// A commit and its nearest ancestors.
#[derive(Clone, Debug, Default)]
pub struct Ancestry {
    pub commits: Vec<Ancestor>,
    /// Of the commit that was asked about, as is `committed_at`.
    pub author: Option<String>,
    pub committed_at: Option<Time>,
}

impl Ancestry {
    const MAX_NAME_CHARS: usize = 200;

    /// A forge passes on whatever name and date the commit has.
    pub(crate) fn new(commits: Vec<Ancestor>, author: Option<&str>, date: Option<&str>) -> Self {
        let author = author.map(|name| one_line(name, Self::MAX_NAME_CHARS)).filter(|name| !name.is_empty());
        Self { commits, author, committed_at: date.and_then(|date| date.parse().ok()).filter(is_real_date) }
    }
}

/// A file that was added, edited, removed or renamed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedPath {
    pub path: String,
    /// Gitea's comparison lists a rename as two unrelated paths instead.
    pub renamed_from: Option<String>,
    /// `Modified` for a rename.
    pub change: PathChange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileText {
    Found(Vec<u8>),
    /// The commit has no such file, or the forge has no such commit.
    Absent,
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    /// Survives a change of login.
    pub id: i64,
    pub login: String,
}

/// What someone may do with a repository's code. Each includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    Read,
    Admin,
}

/// Whether the configured account can set a repository's statuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostingAccess {
    /// As a sentence names it: "the account coverage-bot".
    pub account: String,
    pub is_granted: bool,
}

impl PostingAccess {
    pub(crate) fn of(user: &User, is_granted: bool) -> Self {
        Self { account: format!("the account {}", user.login), is_granted }
    }
}
