//! A repository on a test forge, and what people do with it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use coverline_core::{PullNumber, Sha};
use url::Url;

use super::{Action, Git, Person, ShownStatus, Site};
use crate::{ForgeRepoId, RepoRef};

/// Each change has reached the forge's API when its call returns.
pub struct TestRepo {
    site: Arc<dyn Site>,
    git: Git,
    pub id: ForgeRepoId,
    pub path: String,
}

impl TestRepo {
    pub(super) fn new(site: Arc<dyn Site>, git: Git, id: ForgeRepoId, path: String) -> Self {
        Self { site, git, id, path }
    }

    /// Its working copy.
    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    pub fn to_ref(&self) -> RepoRef {
        RepoRef { path: self.path.clone(), id: Some(self.id) }
    }

    /// Makes a branch or moves it, for the next commit to push.
    pub fn branch(&self, name: &str, at: &Sha) {
        self.git.run(&["checkout", "-q", "-B", name, at.as_str()]);
    }

    /// Writes the files and pushes. A file with an empty text is removed.
    pub async fn commit(&self, branch: &str, files: &[(&str, &str)]) -> Sha {
        if self.git.resolve("HEAD").is_some() {
            self.git.run(&["checkout", "-q", branch]);
        }
        for (path, text) in files {
            let file = self.git.folder().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            if text.is_empty() { fs::remove_file(file) } else { fs::write(file, text) }.unwrap();
        }
        self.git.run(&["add", "-A"]);
        self.git.run(&["commit", "-q", "--allow-empty", "-m", &format!("Edit {branch}")]);
        self.push(branch).await
    }

    pub async fn merge(&self, into: &str, other: &str) -> Sha {
        self.git.run(&["checkout", "-q", into]);
        self.git.run(&["merge", "-q", "--no-ff", "--no-edit", other]);
        self.push(into).await
    }

    pub async fn tag(&self, name: &str, at: &Sha) {
        self.git.run(&["tag", name, at.as_str()]);
        self.act(Action::PushTag(name)).await;
    }

    pub async fn open_pull(&self, branch: &str, target: &str) -> PullNumber {
        self.site.open_pull(self.id, branch, target).await
    }

    pub async fn retarget(&self, pull: PullNumber, target: &str) {
        self.act(Action::Retarget(pull, target)).await;
    }

    pub async fn close(&self, pull: PullNumber) {
        self.act(Action::Close(pull)).await;
    }

    pub async fn comment(&self, pull: PullNumber, author: Person, body: &str) {
        self.act(Action::Comment(pull, author, body)).await;
    }

    pub async fn delete_comments(&self, pull: PullNumber) {
        self.act(Action::DeleteComments(pull)).await;
    }

    /// Changes the last part of the path.
    pub async fn rename(&mut self) {
        self.act(Action::Rename(&format!("renamed-{}", self.id))).await;
        self.path = self.site.path(self.id).await;
    }

    /// Deletes `other`, and takes its path.
    pub async fn replace(&mut self, other: &Self) {
        self.site.delete_repo(other.id).await;
        self.take_path(&other.path).await;
    }

    /// The path must have the same owner.
    pub async fn take_path(&mut self, path: &str) {
        self.act(Action::Rename(path.rsplit_once('/').unwrap().1)).await;
        self.path = self.site.path(self.id).await;
    }

    pub async fn make_private(&self) {
        self.act(Action::MakePrivate).await;
    }

    /// Only on Gitea.
    pub async fn remove_collaborator(&self, person: Person) {
        self.act(Action::RemoveCollaborator(person)).await;
    }

    /// Lets the person administer it. Only on Gitea.
    pub async fn promote(&self, person: Person) {
        self.act(Action::Promote(person)).await;
    }

    pub async fn set_default_branch(&self, branch: &str) {
        self.act(Action::SetDefaultBranch(branch)).await;
    }

    pub async fn send_webhooks_to(&self, url: &Url) {
        self.act(Action::AddWebhook(url)).await;
    }

    /// The newest of each name, in the order of the names.
    pub async fn statuses(&self, sha: &Sha) -> Vec<ShownStatus> {
        let mut statuses = self.site.statuses(self.id, sha).await;
        statuses.sort_by(|a, b| a.name.cmp(&b.name));
        statuses
    }

    pub async fn comments(&self, pull: PullNumber) -> Vec<String> {
        self.site.comments(self.id, pull).await
    }

    async fn push(&self, branch: &str) -> Sha {
        self.act(Action::Push(branch)).await;
        self.git.resolve(branch).unwrap()
    }

    async fn act(&self, action: Action<'_>) {
        self.site.act(self.id, &self.git, action).await;
    }
}
