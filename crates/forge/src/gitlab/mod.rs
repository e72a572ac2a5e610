//! GitLab, hosted or self-managed.

mod status;
mod webhook;
mod wire;

use async_trait::async_trait;
use coverline_core::{BranchName, PullNumber, Sha};
use reqwest::header::HeaderMap;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use crate::config::Problem;
use crate::error::{OrAbsent, Result};
use crate::http::{self, Api, Call};
use crate::oauth::Provider;
use crate::{
    Ancestry, ChangedPath, CommentId, FileText, Forge, ForgeConfig, ForgeError, ForgeKind, OAuth, Permission,
    PostingAccess, PullRequest, RepoRef, Repository, Secret, Status, StatusPlace, TestRun, User, Webhook, WebhookError,
};

const PAGE_SIZE: (&str, &str) = ("per_page", "100");
const MAX_PAGES: u32 = 30;
/// Many versions answer a longer page of a merge request's diffs with a 500.
const DIFFS_PAGE_SIZE: (&str, &str) = ("per_page", "30");
const MAX_DIFF_PAGES: u32 = 100;
const SIGN_IN: Provider =
    Provider { authorize_path: "oauth/authorize", token_path: "oauth/token", scope: Some("read_api") };

pub struct GitLab {
    site: Url,
    api: Api,
    token: Secret,
    account: OnceCell<User>,
    oauth: Option<OAuth>,
    webhook_secret: Option<Secret>,
}

impl GitLab {
    pub fn new(config: &ForgeConfig, client: &reqwest::Client) -> std::result::Result<Self, Problem> {
        Ok(Self {
            site: config.url.clone(),
            api: Api::new(client, config.api_root()),
            token: config.required_token()?,
            account: OnceCell::new(),
            oauth: OAuth::new(config, client, &SIGN_IN),
            webhook_secret: config.webhook_secret.clone(),
        })
    }

    /// By id where it is known, since a moved project refuses writes at its old path.
    fn at(&self, repo: &RepoRef, tail: &[&str]) -> Result<Call<'_>> {
        let project = repo.id.map_or_else(|| repo.path.clone(), |id| id.to_string());
        let segments = [&["projects", project.as_str()], tail].concat();
        match segments.iter().find(|segment| !http::descends(segment)) {
            Some(name) => Err(ForgeError::NotFound(format!("nothing can be named {name:?}"))),
            None => Ok(self.api.at(segments).token(&self.token)),
        }
    }

    fn merge_request(&self, repo: &RepoRef, number: PullNumber, tail: &[&str]) -> Result<Call<'_>> {
        self.at(repo, &[&["merge_requests", number.to_string().as_str()], tail].concat())
    }

    fn page(&self, repo: &RepoRef, tail: &[&str]) -> Url {
        http::below(&self.site, repo.path.split('/').chain(tail.iter().copied()))
    }

    /// The person's role in the project, from whichever membership gives the highest. The project's own `permissions`
    /// leave out a group that it is shared with.
    async fn access_level(&self, token: &Secret, user: &User, repo: &RepoRef) -> Result<Option<u8>> {
        let call = self.at(repo, &["members", "all", &user.id.to_string()])?.token(token);
        Ok(call.json::<wire::Access>().await.or_absent()?.map(|member| member.access_level))
    }
}

#[async_trait]
impl Forge for GitLab {
    fn kind(&self) -> ForgeKind {
        ForgeKind::GitLab
    }

    fn repo_url(&self, repo: &RepoRef) -> Url {
        self.page(repo, &[])
    }

    fn commit_url(&self, repo: &RepoRef, sha: &Sha) -> Url {
        self.page(repo, &["-", "commit", sha.as_str()])
    }

    fn pull_url(&self, repo: &RepoRef, number: PullNumber) -> Url {
        self.page(repo, &["-", "merge_requests", &number.to_string()])
    }

    async fn repository(&self, repo: &RepoRef) -> Result<Repository> {
        Ok(self.at(repo, &[])?.json::<wire::Project>().await?.into())
    }

    async fn posting_access(&self, repo: &RepoRef) -> Result<PostingAccess> {
        let account = self.account.get_or_try_init(|| self.user(&self.token)).await?;
        Ok(PostingAccess::of(account, self.access_level(&self.token, account, repo).await? >= Some(wire::DEVELOPER)))
    }

    async fn pull_request(&self, repo: &RepoRef, number: PullNumber) -> Result<PullRequest> {
        let request: wire::MergeRequest = self.merge_request(repo, number, &[])?.json().await?;
        request.read().ok_or_else(|| ForgeError::NotFound(format!("merge request {number} has no commits")))
    }

    async fn open_pull_with_head(&self, repo: &RepoRef, head: &Sha) -> Result<Option<PullRequest>> {
        let call = self.at(repo, &["repository", "commits", head.as_str(), "merge_requests"])?.query(&[PAGE_SIZE]);
        let requests = call.json::<Vec<wire::MergeRequest>>().await.or_absent()?.unwrap_or_default();
        Ok(requests.into_iter().filter_map(wire::MergeRequest::read).find(|pull| pull.is_open_at(head)))
    }

    async fn pull_paths(&self, repo: &RepoRef, number: PullNumber) -> Result<Option<Vec<ChangedPath>>> {
        let request: wire::MergeRequest = self.merge_request(repo, number, &[])?.json().await?;
        if request.changes_count.is_none_or(|count| count.ends_with('+')) {
            return Ok(None);
        }
        let call = self.merge_request(repo, number, &["diffs"])?.query(&[DIFFS_PAGE_SIZE]);
        let diffs = call.list::<wire::Diff>(MAX_DIFF_PAGES).await.or_absent()?.filter(|diffs| diffs.complete);
        Ok(diffs.map(|diffs| diffs.items.into_iter().map(ChangedPath::from).collect()))
    }

    async fn branch_head(&self, repo: &RepoRef, branch: &BranchName) -> Result<Sha> {
        Ok(self.at(repo, &["repository", "branches", branch.as_str()])?.json::<wire::Branch>().await?.commit.id)
    }

    async fn has_tag(&self, repo: &RepoRef, name: &str) -> Result<bool> {
        Ok(http::descends(name) && self.at(repo, &["repository", "tags", name])?.exists().await?)
    }

    async fn ancestry(&self, repo: &RepoRef, sha: &Sha) -> Result<Ancestry> {
        let call = self.at(repo, &["repository", "commits"])?.query(&[("ref_name", sha.as_str()), PAGE_SIZE]);
        match call.json::<Vec<wire::Commit>>().await? {
            commits if commits.is_empty() => Err(ForgeError::NotFound(format!("there is no commit {sha}"))),
            commits => Ok(wire::ancestry(commits, sha)),
        }
    }

    async fn merge_base(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Sha>> {
        let refs = [("refs[]", base.as_str()), ("refs[]", head.as_str())];
        let found = self.at(repo, &["repository", "merge_base"])?.query(&refs).json::<wire::Commit>().await;
        Ok(found.or_absent()?.map(|commit| commit.id))
    }

    async fn changed_paths(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Vec<ChangedPath>>> {
        let call = self.at(repo, &["repository", "compare"])?.query(&[("from", base.as_str()), ("to", head.as_str())]);
        let comparison = call.json_if_small::<wire::Comparison>().await.or_absent()?.flatten();
        let whole = comparison.filter(|comparison| !comparison.compare_timeout);
        Ok(whole.map(|comparison| comparison.diffs.into_iter().map(ChangedPath::from).collect()))
    }

    async fn file(&self, repo: &RepoRef, sha: &Sha, path: &str, max_bytes: usize) -> Result<FileText> {
        match self.at(repo, &["repository", "files", path, "raw"]).or_absent()? {
            Some(call) => call.query(&[("ref", sha.as_str())]).file(max_bytes).await,
            None => Ok(FileText::Absent),
        }
    }

    async fn status_place(&self, repo: &RepoRef, run: TestRun<'_>) -> Result<StatusPlace> {
        self.find_place(repo, run).await
    }

    async fn set_status(&self, repo: &RepoRef, sha: &Sha, status: &Status) -> Result<()> {
        self.post_status(repo, sha, status).await
    }

    fn comment_limit(&self) -> usize {
        1_000_000
    }

    async fn find_comment(&self, repo: &RepoRef, pull: PullNumber, marker: &str) -> Result<Option<CommentId>> {
        let account = self.account.get_or_try_init(|| self.user(&self.token)).await?;
        let ours = |note: &wire::Note| note.author.id == account.id && note.body.starts_with(marker);
        let call = self.merge_request(repo, pull, &["notes"])?.query(&[("sort", "asc"), PAGE_SIZE]);
        Ok(call.list_until(MAX_PAGES, ours).await?.items.into_iter().find(ours).map(|note| note.id))
    }

    async fn create_comment(&self, repo: &RepoRef, pull: PullNumber, body: &str) -> Result<CommentId> {
        Ok(self.merge_request(repo, pull, &["notes"])?.post(json!({ "body": body })).json::<wire::Note>().await?.id)
    }

    async fn edit_comment(&self, repo: &RepoRef, pull: PullNumber, id: CommentId, body: &str) -> Result<()> {
        self.merge_request(repo, pull, &["notes", &id.0.to_string()])?.put(json!({ "body": body })).done().await
    }

    fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    async fn user(&self, token: &Secret) -> Result<User> {
        let account: wire::Account = self.api.at(["user"]).token(token).json().await?;
        Ok(User { id: account.id, login: account.username })
    }

    async fn permission(&self, token: &Secret, repo: &RepoRef) -> Result<Permission> {
        let project = self.at(repo, &[])?.token(token).json::<wire::Project>().await.or_absent()?;
        let Some(project) = project else { return Ok(Permission::None) };
        let direct = project.direct_access_level();
        if direct >= Some(wire::MAINTAINER) {
            return Ok(Permission::Admin);
        }
        let level = self.access_level(token, &self.user(token).await?, repo).await?;
        Ok(project.permission(level.max(direct)))
    }

    async fn administered_repositories(&self, token: &Secret) -> Result<Vec<Repository>> {
        let filter = [("min_access_level", &*wire::MAINTAINER.to_string()), PAGE_SIZE];
        let projects = self.api.at(["projects"]).token(token).query(&filter).list::<wire::Project>(10).await?;
        Ok(projects.items.into_iter().map(Repository::from).collect())
    }

    async fn readable_repositories(&self, token: &Secret) -> Result<Vec<Repository>> {
        let filter = [("min_access_level", &*wire::REPORTER.to_string()), PAGE_SIZE];
        let projects = self.api.at(["projects"]).token(token).query(&filter).list::<wire::Project>(60).await?;
        Ok(projects.items.into_iter().map(Repository::from).collect())
    }

    fn read_webhook(&self, headers: &HeaderMap, body: &[u8]) -> std::result::Result<Option<Webhook>, WebhookError> {
        webhook::read(self.webhook_secret.as_ref(), headers, body)
    }
}
