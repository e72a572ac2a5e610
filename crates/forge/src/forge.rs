//! The one trait.

use async_trait::async_trait;
use coverline_core::{BranchName, PullNumber, Sha};
use reqwest::header::HeaderMap;
use url::Url;

use crate::error::{OrAbsent, Result};
use crate::{
    Ancestry, ChangedPath, CheckRun, CommentId, FileText, ForgeError, ForgeKind, OAuth, Permission, PostingAccess,
    PullRequest, RepoRef, Repository, Secret, Status, StatusPlace, TestRun, User, Webhook, WebhookError,
};

/// A configured forge. Calls that take a `token` act as that person, and the rest as the configured account or App.
/// Nothing is retried here: the error says whether and when to.
#[async_trait]
pub trait Forge: Send + Sync {
    fn kind(&self) -> ForgeKind;

    fn repo_url(&self, repo: &RepoRef) -> Url;

    fn commit_url(&self, repo: &RepoRef, sha: &Sha) -> Url;

    fn pull_url(&self, repo: &RepoRef, number: PullNumber) -> Url;

    /// Follows a rename, so the answer's path may be a new one.
    async fn repository(&self, repo: &RepoRef) -> Result<Repository>;

    async fn posting_access(&self, repo: &RepoRef) -> Result<PostingAccess>;

    async fn pull_request(&self, repo: &RepoRef, number: PullNumber) -> Result<PullRequest>;

    async fn open_pull_with_head(&self, repo: &RepoRef, head: &Sha) -> Result<Option<PullRequest>>;

    /// What the pull request changes at its present head. `None` if the forge cannot list it all.
    async fn pull_paths(&self, repo: &RepoRef, number: PullNumber) -> Result<Option<Vec<ChangedPath>>>;

    async fn branch_head(&self, repo: &RepoRef, branch: &BranchName) -> Result<Sha>;

    async fn has_tag(&self, repo: &RepoRef, name: &str) -> Result<bool>;

    /// The commit and its nearest ancestors, as many as one call brings (50 to 100).
    async fn ancestry(&self, repo: &RepoRef, sha: &Sha) -> Result<Ancestry>;

    /// `None` if the two share no history, or the forge cannot tell.
    async fn merge_base(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Sha>>;

    /// Where `head`, the pull request's present head or another, left its target.
    async fn pull_merge_base(&self, repo: &RepoRef, pull: &PullRequest, head: &Sha) -> Result<Option<Sha>> {
        if pull.head == *head && pull.merge_base.is_some() {
            return Ok(pull.merge_base.clone());
        }
        let target = match &pull.target_head {
            Some(target) => target.clone(),
            None => self.branch_head(repo, &pull.target).await?,
        };
        self.merge_base(repo, &target, head).await
    }

    /// What `head` has changed since its merge base with `base`. `None` if the forge cannot list it all.
    /// Where `base` is not among the first parents of `head`, Gitea lists what any commit on the way touched.
    async fn changed_paths(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Vec<ChangedPath>>>;

    /// A path that leaves the repository is absent.
    async fn file(&self, repo: &RepoRef, sha: &Sha, path: &str, max_bytes: usize) -> Result<FileText>;

    /// Where a status must go to count towards merging.
    async fn status_place(&self, _repo: &RepoRef, _run: TestRun<'_>) -> Result<StatusPlace> {
        Ok(StatusPlace::default())
    }

    /// For a pull request, `sha` is its head and never a test merge.
    async fn set_status(&self, repo: &RepoRef, sha: &Sha, status: &Status) -> Result<()>;

    /// The longest comment, in bytes, that is sure to be accepted.
    fn comment_limit(&self) -> usize;

    /// Our own comment that starts with `marker`. A copy that someone else posted is not it.
    async fn find_comment(&self, repo: &RepoRef, pull: PullNumber, marker: &str) -> Result<Option<CommentId>>;

    async fn create_comment(&self, repo: &RepoRef, pull: PullNumber, body: &str) -> Result<CommentId>;

    async fn edit_comment(&self, repo: &RepoRef, pull: PullNumber, id: CommentId, body: &str) -> Result<()>;

    /// Edits our comment that starts with `marker`, or posts one. `body` starts with the marker too.
    /// Repeating the call after a lost reply makes no second comment.
    async fn put_comment(&self, repo: &RepoRef, pull: PullNumber, marker: &str, body: &str) -> Result<CommentId> {
        if let Some(id) = self.find_comment(repo, pull, marker).await?
            && self.edit_comment(repo, pull, id, body).await.or_absent()?.is_some()
        {
            return Ok(id);
        }
        self.create_comment(repo, pull, body).await
    }

    /// True for a GitHub App alone.
    fn has_check_runs(&self) -> bool {
        false
    }

    /// Repeating the call goes on where it stopped, and duplicates no annotation.
    async fn publish_check_run(&self, _repo: &RepoRef, _head: &Sha, _run: &CheckRun) -> Result<()> {
        Err(ForgeError::Permanent("check runs need a GitHub App".to_owned()))
    }

    /// `None` unless sign-in is configured.
    fn oauth(&self) -> Option<&OAuth>;

    async fn user(&self, token: &Secret) -> Result<User>;

    async fn permission(&self, token: &Secret, repo: &RepoRef) -> Result<Permission>;

    /// Among the first thousand or so that the person can see.
    async fn administered_repositories(&self, token: &Secret) -> Result<Vec<Repository>>;

    /// Those that the person can read as a member, up to a few thousand. There may be others that they can read.
    async fn readable_repositories(&self, token: &Secret) -> Result<Vec<Repository>>;

    /// Checks a delivery's signature and reads it. `None` if it tells nothing that coverage depends on.
    fn read_webhook(&self, headers: &HeaderMap, body: &[u8]) -> std::result::Result<Option<Webhook>, WebhookError>;
}
