//! Replies, with only the fields that are read.

use coverline_core::compare::PathChange;
use coverline_core::upload::Ancestor;
use coverline_core::{BranchName, PullNumber, Sha};
use serde::Deserialize;

use crate::{
    Ancestry, ChangedPath, CommentId, ForgeRepoId, Permission, PullRequest, PullState, Repository, Visibility,
};

#[derive(Deserialize)]
pub struct Repo {
    pub id: ForgeRepoId,
    full_name: String,
    default_branch: Option<String>,
    private: bool,
    owner: Option<Owner>,
    #[serde(default)]
    permissions: Permissions,
}

#[derive(Deserialize)]
struct Owner {
    /// On Gitea, a limited or private owner hides its "public" repositories from strangers.
    visibility: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permissions {
    admin: bool,
    push: bool,
    pull: bool,
}

impl Repo {
    pub fn is_writable(&self) -> bool {
        self.permissions.push
    }

    /// Seeing a repository is not enough: Gitea shows it to a team that may only use its issues.
    pub fn permission(&self) -> Permission {
        match self.permissions {
            Permissions { admin: true, .. } => Permission::Admin,
            Permissions { pull: true, .. } => Permission::Read,
            _ => Permission::None,
        }
    }
}

impl From<Repo> for Repository {
    fn from(repo: Repo) -> Self {
        let owner_hidden = repo.owner.and_then(|owner| owner.visibility).is_some_and(|seen_by| seen_by != "public");
        Self {
            id: repo.id,
            path: repo.full_name,
            default_branch: repo.default_branch.as_deref().and_then(BranchName::parse),
            visibility: if repo.private || owner_hidden { Visibility::Private } else { Visibility::Public },
        }
    }
}

#[derive(Deserialize)]
pub struct Account {
    pub id: i64,
    pub login: String,
}

#[derive(Deserialize)]
pub struct Numbered<T> {
    pub id: T,
}

#[derive(Deserialize)]
pub struct Pull {
    number: PullNumber,
    title: String,
    state: String,
    head: Head,
    base: Base,
    /// Gitea's alone.
    merge_base: Option<String>,
}

/// Gitea leaves a `sha` empty when its branch is gone.
#[derive(Deserialize)]
struct Head {
    sha: String,
    repo: Option<Numbered<ForgeRepoId>>,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    repo: Numbered<ForgeRepoId>,
}

impl Pull {
    pub fn has_head(&self, sha: &Sha) -> bool {
        self.head.sha == sha.as_str()
    }

    pub fn read(self) -> Option<PullRequest> {
        Some(PullRequest {
            number: self.number,
            title: self.title,
            state: if self.state == "open" { PullState::Open } else { PullState::Closed },
            head: Sha::parse(&self.head.sha)?,
            source_repo: self.head.repo.map(|repo| repo.id),
            target_repo: self.base.repo.id,
            target: BranchName::parse(&self.base.branch)?,
            target_head: Sha::parse(&self.base.sha),
            merge_base: self.merge_base.as_deref().and_then(Sha::parse),
        })
    }
}

#[derive(Deserialize)]
pub struct Pointer {
    pub sha: Sha,
}

#[derive(Deserialize)]
pub struct Commit {
    pub sha: Sha,
    pub parents: Vec<Pointer>,
    pub files: Option<Vec<File>>,
    commit: Option<GitCommit>,
}

/// What git stores, as opposed to the forge's accounts.
#[derive(Clone, Default, Deserialize)]
struct GitCommit {
    author: Option<GitPerson>,
    committer: Option<GitPerson>,
}

#[derive(Clone, Default, Deserialize)]
struct GitPerson {
    name: Option<String>,
    date: Option<String>,
}

pub fn ancestry(commits: Vec<Commit>, asked: &Sha) -> Ancestry {
    let asked = commits.iter().find(|commit| commit.sha.as_str().starts_with(asked.as_str()));
    let GitCommit { author, committer } = asked.and_then(|asked| asked.commit.clone()).unwrap_or_default();
    let (author, date) = (author.unwrap_or_default().name, committer.unwrap_or_default().date);
    Ancestry::new(commits.into_iter().map(Ancestor::from).collect(), author.as_deref(), date.as_deref())
}

impl From<Commit> for Ancestor {
    fn from(commit: Commit) -> Self {
        Self { sha: commit.sha, parents: commit.parents.into_iter().map(|parent| parent.sha).collect() }
    }
}

#[derive(Clone, Deserialize)]
pub struct File {
    filename: String,
    previous_filename: Option<String>,
    #[serde(default)]
    status: String,
}

impl File {
    pub fn into_path(self) -> ChangedPath {
        let change = match self.status.as_str() {
            "added" | "copied" => PathChange::Added,
            "removed" | "deleted" => PathChange::Removed,
            _ => PathChange::Modified,
        };
        let renamed_from = self.previous_filename.filter(|_| change == PathChange::Modified);
        ChangedPath { path: self.filename, renamed_from, change }
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: CommentId,
    #[serde(default)]
    pub body: String,
    pub user: Option<Account>,
    pub performed_via_github_app: Option<Numbered<u64>>,
}

impl Comment {
    pub fn is_by(&self, account: i64) -> bool {
        self.user.as_ref().is_some_and(|user| user.id == account)
    }
}
