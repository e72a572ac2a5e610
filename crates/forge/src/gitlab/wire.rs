//! GitLab's replies, with only the fields that are read.

use coverline_core::compare::PathChange;
use coverline_core::upload::Ancestor;
use coverline_core::{BranchName, PullNumber, Sha};
use serde::Deserialize;

use crate::{
    Ancestry, ChangedPath, CommentId, ForgeRepoId, Permission, PullRequest, PullState, Repository, Visibility,
};

/// A Guest, below this, sees a private project but not its code.
pub const REPORTER: u8 = 20;
pub const DEVELOPER: u8 = 30;
pub const MAINTAINER: u8 = 40;

#[derive(Deserialize)]
pub struct Project {
    id: ForgeRepoId,
    path_with_namespace: String,
    default_branch: Option<String>,
    visibility: Option<String>,
    /// A public project can keep its code to its members.
    repository_access_level: Option<String>,
    permissions: Option<Permissions>,
}

#[derive(Deserialize)]
struct Permissions {
    project_access: Option<Access>,
    group_access: Option<Access>,
}

#[derive(Deserialize)]
pub struct Access {
    pub access_level: u8,
}

impl Project {
    fn shows_code_to(&self, audiences: &[&str]) -> bool {
        self.visibility.as_deref().is_some_and(|audience| audiences.contains(&audience))
            && self.repository_access_level.as_deref().is_none_or(|level| level == "enabled")
    }

    /// Of the person who fetched it, as a member of the project or its group.
    pub fn direct_access_level(&self) -> Option<u8> {
        let grants = self.permissions.iter().flat_map(|grants| [&grants.project_access, &grants.group_access]);
        grants.flatten().map(|grant| grant.access_level).max()
    }

    /// Of a person who could fetch it.
    pub fn permission(&self, access_level: Option<u8>) -> Permission {
        match access_level {
            Some(MAINTAINER..) => Permission::Admin,
            Some(REPORTER..) => Permission::Read,
            _ if self.shows_code_to(&["public", "internal"]) => Permission::Read,
            _ => Permission::None,
        }
    }
}

impl From<Project> for Repository {
    fn from(project: Project) -> Self {
        Self {
            visibility: if project.shows_code_to(&["public"]) { Visibility::Public } else { Visibility::Private },
            id: project.id,
            path: project.path_with_namespace,
            default_branch: project.default_branch.as_deref().and_then(BranchName::parse),
        }
    }
}

#[derive(Deserialize)]
pub struct MergeRequest {
    iid: PullNumber,
    title: String,
    state: String,
    sha: Option<Sha>,
    pub source_project_id: Option<ForgeRepoId>,
    pub target_project_id: ForgeRepoId,
    pub source_branch: String,
    target_branch: BranchName,
    /// Missing from lists, and filled in a moment after each push.
    diff_refs: Option<DiffRefs>,
    /// Ends with `+` if GitLab stopped counting.
    pub changes_count: Option<String>,
}

#[derive(Deserialize)]
struct DiffRefs {
    base_sha: Option<Sha>,
    head_sha: Option<Sha>,
    start_sha: Option<Sha>,
}

impl MergeRequest {
    pub fn read(self) -> Option<PullRequest> {
        let current = self.diff_refs.filter(|refs| refs.head_sha == self.sha);
        let (merge_base, target_head) = current.map(|refs| (refs.base_sha, refs.start_sha)).unwrap_or_default();
        Some(PullRequest {
            number: self.iid,
            title: self.title,
            state: if matches!(self.state.as_str(), "closed" | "merged") { PullState::Closed } else { PullState::Open },
            head: self.sha?,
            source_repo: self.source_project_id,
            target_repo: self.target_project_id,
            target: self.target_branch,
            target_head,
            merge_base,
        })
    }
}

#[derive(Deserialize)]
pub struct Commit {
    pub id: Sha,
    #[serde(default)]
    pub parent_ids: Vec<Sha>,
    author_name: Option<String>,
    committed_date: Option<String>,
}

pub fn ancestry(commits: Vec<Commit>, asked: &Sha) -> Ancestry {
    let asked = commits.iter().find(|commit| commit.id.as_str().starts_with(asked.as_str()));
    let (author, date) = asked.map(|it| (it.author_name.clone(), it.committed_date.clone())).unwrap_or_default();
    Ancestry::new(commits.into_iter().map(Ancestor::from).collect(), author.as_deref(), date.as_deref())
}

impl From<Commit> for Ancestor {
    fn from(commit: Commit) -> Self {
        Self { sha: commit.id, parents: commit.parent_ids }
    }
}

#[derive(Deserialize)]
pub struct Pipeline {
    pub id: u64,
    /// Its number within the project.
    pub iid: Option<u64>,
    pub project_id: Option<ForgeRepoId>,
    pub sha: Sha,
    #[serde(rename = "ref")]
    pub git_ref: String,
    /// What started it.
    pub source: Option<String>,
}

#[derive(Deserialize)]
pub struct Job {
    pub pipeline: Pipeline,
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: Commit,
}

#[derive(Deserialize)]
pub struct Comparison {
    pub diffs: Vec<Diff>,
    /// Also set when the diff is past a size limit.
    pub compare_timeout: bool,
}

#[derive(Deserialize)]
pub struct Diff {
    old_path: String,
    new_path: String,
    #[serde(default)]
    new_file: bool,
    #[serde(default)]
    deleted_file: bool,
}

impl From<Diff> for ChangedPath {
    fn from(diff: Diff) -> Self {
        let change = PathChange::between(!diff.new_file, !diff.deleted_file).unwrap_or(PathChange::Modified);
        Self { renamed_from: Some(diff.old_path).filter(|old| *old != diff.new_path), path: diff.new_path, change }
    }
}

#[derive(Deserialize)]
pub struct Account {
    pub id: i64,
    pub username: String,
}

#[derive(Deserialize)]
pub struct Note {
    pub id: CommentId,
    pub body: String,
    pub author: Account,
}
