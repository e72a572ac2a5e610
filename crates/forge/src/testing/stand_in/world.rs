//! What a stand-in remembers.

use std::collections::HashMap;

use coverline_core::Sha;
use serde_json::Value;
use url::Url;

use super::message::{Reply, Request, found};
use super::pipelines::TestPipeline;
use crate::testing::{Git, Person, Setup, ShownStatus};
use crate::{ForgeRepoId, Visibility};

pub struct World {
    pub setup: Setup,
    pub url: Url,
    pub repos: Vec<Repo>,
    pub sign_in: super::sign_in::SignIn,
}

impl World {
    pub fn repo(&mut self, id: ForgeRepoId) -> &mut Repo {
        self.repos.iter_mut().find(|repo| repo.id == id).unwrap()
    }

    pub fn caller(&self, request: &Request) -> Result<Caller, Reply> {
        self.sign_in.caller(request.token()).ok_or_else(|| Reply::refusal(401, "Bad credentials"))
    }
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub person: Person,
    /// False for the token of a GitHub OAuth app with no scope.
    pub sees_private: bool,
}

impl Caller {
    pub fn sees(self, repo: &Repo) -> bool {
        repo.visibility == Visibility::Public || (self.sees_private && self.person != Person::Stranger)
    }
}

pub fn account_id(person: Person) -> i64 {
    person as i64 + 1
}

pub struct Repo {
    pub id: ForgeRepoId,
    pub path: String,
    pub old_path: Option<String>,
    pub default_branch: String,
    pub visibility: Visibility,
    pub git: Git,
    pub pulls: Vec<Pull>,
    /// A comment's id is its place here, and a deleted one leaves a gap.
    pub comments: Vec<Option<Comment>>,
    pub statuses: HashMap<(Sha, String), ShownStatus>,
    /// As they were created, with all their annotations. A run's id is its place here.
    pub check_runs: Vec<Value>,
    /// With those that its merge requests ran in forks.
    pub pipelines: Vec<TestPipeline>,
    /// Whether its members come through a GitLab group that it is shared with.
    pub is_shared: bool,
    pub webhook: Option<Url>,
}

#[derive(Clone)]
pub struct Pull {
    pub number: i64,
    pub branch: String,
    pub target: String,
    pub open: bool,
    /// The repository that holds its head.
    pub source: ForgeRepoId,
}

#[derive(Clone)]
pub struct Comment {
    pub pull: i64,
    pub author: Person,
    pub body: String,
}

impl Repo {
    pub fn new(id: ForgeRepoId, path: String, visibility: Visibility, git: Git) -> Self {
        Self {
            id,
            path,
            old_path: None,
            default_branch: "main".to_owned(),
            visibility,
            git,
            pulls: Vec::new(),
            comments: Vec::new(),
            statuses: HashMap::new(),
            check_runs: Vec::new(),
            pipelines: Vec::new(),
            is_shared: false,
            webhook: None,
        }
    }

    pub fn pull(&self, number: &str) -> Result<Pull, Reply> {
        found(self.pulls.iter().find(|pull| pull.number.to_string() == number).cloned())
    }

    /// Those whose branch has the commit, at its head or not.
    pub fn pulls_with(&self, sha: &Sha) -> impl Iterator<Item = &Pull> {
        self.pulls.iter().filter(|pull| self.git.merge_base(&pull.branch, sha.as_str()).as_ref() == Some(sha))
    }

    pub fn comments_on(&self, pull: i64) -> impl Iterator<Item = (usize, &Comment)> {
        let comments = self.comments.iter().enumerate().filter_map(|(id, comment)| Some((id, comment.as_ref()?)));
        comments.filter(move |(_, comment)| comment.pull == pull)
    }

    pub fn add_comment(&mut self, comment: Comment) -> usize {
        self.comments.push(Some(comment));
        self.comments.len() - 1
    }

    pub fn edit_comment(&mut self, id: &str, body: &str) -> Result<(usize, Comment), Reply> {
        let id: usize = found(id.parse().ok())?;
        let comment = found(self.comments.get_mut(id).and_then(Option::as_mut))?;
        comment.body = body.to_owned();
        Ok((id, comment.clone()))
    }

    pub fn file(&self, revision: &str, path: &str) -> Result<Reply, Reply> {
        found(self.git.bytes(&["cat-file", "blob", &format!("{revision}:{path}")])).map(Reply::raw)
    }
}

/// What a webhook tells of.
pub enum Happening {
    Push { branch: String },
    Pull { pull: Pull, change: crate::PullChange },
    Renamed,
    DefaultBranchChanged,
}

/// A webhook's headers and body.
pub type Delivery = (Vec<(&'static str, String)>, Value);
