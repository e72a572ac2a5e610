//! Gitea and Forgejo.

use std::collections::{BTreeMap, HashMap, HashSet};

use async_trait::async_trait;
use coverline_core::compare::PathChange;
use coverline_core::upload::Ancestor;
use coverline_core::{BranchName, PullNumber, Sha};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use crate::config::Problem;
use crate::error::{OrAbsent, Result};
use crate::http::{self, Api};
use crate::hub::{self, RepoApi, wire};
use crate::oauth::Provider;
use crate::report::cut;
use crate::{
    Ancestry, ChangedPath, CommentId, FileText, Forge, ForgeConfig, ForgeError, ForgeKind, OAuth, Permission,
    PostingAccess, PullRequest, RepoRef, Repository, Secret, Status, User, Visibility, Webhook, WebhookError,
};

const PAGE_SIZE: (&str, &str) = ("limit", "50");
/// Without these, Gitea diffs every commit that it lists.
const BARE_COMMITS: [(&str, &str); 3] = [("stat", "false"), ("files", "false"), ("verification", "false")];
const MAX_OPEN_PULL_PAGES: u32 = 4;
const MAX_FILE_PAGES: u32 = 60;
const MAX_COMMIT_PAGES: u32 = 10;
const MAX_MERGE_BASE_CANDIDATES: usize = 20;
const SIGN_IN: Provider = Provider {
    authorize_path: "login/oauth/authorize",
    token_path: "login/oauth/access_token",
    scope: Some("read:user read:repository"),
};

pub struct Gitea {
    site: Url,
    api: Api,
    token: Secret,
    account: OnceCell<User>,
    oauth: Option<OAuth>,
    webhook_secret: Option<Secret>,
}

impl Gitea {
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

    fn repo<'a>(&'a self, repo: &'a RepoRef) -> Result<RepoApi<'a>> {
        RepoApi::new(&self.api, repo, self.token.clone())
    }

    /// With `REQUIRE_SIGNIN_VIEW`, Gitea calls a repository public and shows it only to those who have an account.
    async fn is_shown_to_strangers(&self, repo: &Repository) -> Result<bool> {
        match self.api.at(["repos"].into_iter().chain(repo.path.split('/'))).exists().await {
            Err(ForgeError::Unauthorized(_) | ForgeError::Forbidden(_)) => Ok(false),
            answer => answer,
        }
    }

    /// The commits that `head` has and `base` lacks. `None` if there are more than `max_pages` hold.
    async fn ahead(&self, repo: &RepoRef, base: &Sha, head: &Sha, max_pages: u32) -> Result<Option<Vec<Ancestor>>> {
        let range = [("sha", head.as_str()), ("not", base.as_str()), PAGE_SIZE];
        let call = self.repo(repo)?.at("commits").query(&range).query(&BARE_COMMITS);
        let commits = call.list::<wire::Commit>(max_pages).await?;
        Ok(commits.complete.then(|| commits.items.into_iter().map(Ancestor::from).collect()))
    }
}

/// The commits from `head` back to `base` along first parents, if those lead there. Gitea lists a merge's files against
/// its first parent, so these commits have every change once, and none that only passed through a merged branch.
fn first_parent_line<'a>(commits: &'a [wire::Commit], base: &Sha, head: &Sha) -> Option<Vec<&'a wire::Commit>> {
    let mut by_sha: HashMap<_, _> = commits.iter().map(|commit| (&commit.sha, commit)).collect();
    let (mut line, mut next) = (Vec::new(), head);
    while next != base {
        let commit = by_sha.remove(next)?;
        next = &commit.parents.first()?.sha;
        line.push(commit);
    }
    Some(line)
}

/// A path's oldest commit tells whether it was there before, and its newest whether it is now. `commits` start with the
/// newest. A file that seems to have come and gone is kept, in case the order of merged commits misleads.
fn net_changes(commits: Vec<&wire::Commit>) -> Vec<ChangedPath> {
    let mut paths = BTreeMap::new();
    for file in commits.into_iter().flat_map(|commit| commit.files.clone().unwrap_or_default()) {
        let ChangedPath { path, change, .. } = file.into_path();
        paths.entry(path).or_insert((true, change != PathChange::Removed)).0 = change != PathChange::Added;
    }
    let changed = |(path, (before, now))| ChangedPath {
        path,
        renamed_from: None,
        change: PathChange::between(before, now).unwrap_or(PathChange::Removed),
    };
    paths.into_iter().map(changed).collect()
}

#[async_trait]
impl Forge for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn repo_url(&self, repo: &RepoRef) -> Url {
        hub::page(&self.site, repo, &[])
    }

    fn commit_url(&self, repo: &RepoRef, sha: &Sha) -> Url {
        hub::page(&self.site, repo, &["commit", sha.as_str()])
    }

    fn pull_url(&self, repo: &RepoRef, number: PullNumber) -> Url {
        hub::page(&self.site, repo, &["pulls", &number.to_string()])
    }

    async fn repository(&self, repo: &RepoRef) -> Result<Repository> {
        let found: wire::Repo = match repo.id {
            Some(id) => self.api.at(["repositories", &id.to_string()]).token(&self.token).json().await?,
            None => self.repo(repo)?.details().await?,
        };
        let mut found = Repository::from(found);
        if found.visibility == Visibility::Public && !self.is_shown_to_strangers(&found).await? {
            found.visibility = Visibility::Private;
        }
        Ok(found)
    }

    async fn posting_access(&self, repo: &RepoRef) -> Result<PostingAccess> {
        let account = self.account.get_or_try_init(|| self.user(&self.token)).await?;
        self.repo(repo)?.posting_access(account).await
    }

    async fn pull_request(&self, repo: &RepoRef, number: PullNumber) -> Result<PullRequest> {
        self.repo(repo)?.pull_request(number).await
    }

    /// Gitea cannot look one up by its head, so this searches those updated last.
    async fn open_pull_with_head(&self, repo: &RepoRef, head: &Sha) -> Result<Option<PullRequest>> {
        let call = self.repo(repo)?.at("pulls").query(&[("state", "open"), ("sort", "recentupdate"), PAGE_SIZE]);
        let pulls = call.list_until(MAX_OPEN_PULL_PAGES, |pull: &wire::Pull| pull.has_head(head)).await.or_absent()?;
        let pulls = pulls.into_iter().flat_map(|pulls| pulls.items);
        Ok(pulls.filter_map(wire::Pull::read).find(|pull| pull.is_open_at(head)))
    }

    async fn pull_paths(&self, repo: &RepoRef, number: PullNumber) -> Result<Option<Vec<ChangedPath>>> {
        self.repo(repo)?.pull_paths(number, PAGE_SIZE, MAX_FILE_PAGES).await
    }

    async fn branch_head(&self, repo: &RepoRef, branch: &BranchName) -> Result<Sha> {
        #[derive(Deserialize)]
        struct Branch {
            commit: wire::Numbered<Sha>,
        }
        if !http::descends(branch.as_str()) {
            return Err(ForgeError::NotFound(format!("there is no branch {branch}")));
        }
        Ok(self.repo(repo)?.at(&format!("branches/{branch}")).json::<Branch>().await?.commit.id)
    }

    async fn has_tag(&self, repo: &RepoRef, name: &str) -> Result<bool> {
        Ok(http::descends(name) && self.repo(repo)?.at(&format!("tags/{name}")).exists().await?)
    }

    async fn ancestry(&self, repo: &RepoRef, sha: &Sha) -> Result<Ancestry> {
        let call = self.repo(repo)?.at("commits").query(&[("sha", sha.as_str()), PAGE_SIZE]).query(&BARE_COMMITS);
        Ok(wire::ancestry(call.json().await?, sha))
    }

    /// Gitea has no call for it. It is the newest of the commits where the history of `head` joins that of `base`.
    async fn merge_base(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Sha>> {
        let Some(ahead) = self.ahead(repo, base, head, MAX_COMMIT_PAGES).await? else { return Ok(None) };
        if ahead.is_empty() {
            return Ok(Some(head.clone()));
        }
        let mut seen: HashSet<_> = ahead.iter().map(|commit| &commit.sha).collect();
        let joins: Vec<_> = ahead.iter().flat_map(|commit| &commit.parents).filter(|sha| seen.insert(sha)).collect();
        let Some((&first, others)) = joins.split_first() else { return Ok(None) };
        let mut newest = first;
        for &other in others.iter().take(MAX_MERGE_BASE_CANDIDATES) {
            if self.ahead(repo, other, newest, 1).await?.is_some_and(|commits| commits.is_empty()) {
                newest = other;
            }
        }
        Ok(Some(newest.clone()))
    }

    /// An open pull request's own merge base lags its head, so it serves only where the history cannot tell.
    async fn pull_merge_base(&self, repo: &RepoRef, pull: &PullRequest, head: &Sha) -> Result<Option<Sha>> {
        let told = pull.merge_base.clone().filter(|_| pull.head == *head);
        let Some(target) = pull.target_head.as_ref().filter(|_| told.is_none() || pull.is_open_at(head)) else {
            return Ok(told);
        };
        Ok(self.merge_base(repo, target, head).await.or_absent()?.flatten().or(told))
    }

    async fn changed_paths(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Vec<ChangedPath>>> {
        #[derive(Deserialize)]
        struct Comparison {
            total_commits: usize,
            commits: Vec<wire::Commit>,
        }
        let call = self.repo(repo)?.at(&format!("compare/{base}...{head}")).query(&[("verification", "false")]);
        let comparison = call.json_if_small::<Comparison>().await.or_absent()?.flatten();
        let Some(comparison) = comparison.filter(|found| found.commits.len() == found.total_commits) else {
            return Ok(None);
        };
        let line = first_parent_line(&comparison.commits, base, head);
        Ok(Some(net_changes(line.unwrap_or_else(|| comparison.commits.iter().collect()))))
    }

    async fn file(&self, repo: &RepoRef, sha: &Sha, path: &str, max_bytes: usize) -> Result<FileText> {
        if !http::descends(path) {
            return Ok(FileText::Absent);
        }
        self.repo(repo)?.at(&format!("raw/{path}")).query(&[("ref", sha.as_str())]).file(max_bytes).await
    }

    async fn set_status(&self, repo: &RepoRef, sha: &Sha, status: &Status) -> Result<()> {
        let body = json!({
            "context": status.name,
            "state": status.state,
            "description": cut(&status.description, 255),
            "target_url": status.url,
        });
        self.repo(repo)?.at(&format!("statuses/{sha}")).post(body).done().await
    }

    /// Gitea sets none, but a MySQL column behind it may.
    fn comment_limit(&self) -> usize {
        65_000
    }

    async fn find_comment(&self, repo: &RepoRef, pull: PullNumber, marker: &str) -> Result<Option<CommentId>> {
        let account = self.account.get_or_try_init(|| self.user(&self.token)).await?;
        self.repo(repo)?.find_comment(pull, marker, |comment| comment.is_by(account.id)).await
    }

    async fn create_comment(&self, repo: &RepoRef, pull: PullNumber, body: &str) -> Result<CommentId> {
        self.repo(repo)?.create_comment(pull, body).await
    }

    async fn edit_comment(&self, repo: &RepoRef, _pull: PullNumber, id: CommentId, body: &str) -> Result<()> {
        self.repo(repo)?.edit_comment(id, body).await
    }

    fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    async fn user(&self, token: &Secret) -> Result<User> {
        hub::user(&self.api, token).await
    }

    async fn permission(&self, token: &Secret, repo: &RepoRef) -> Result<Permission> {
        Ok(RepoApi::new(&self.api, repo, token.clone())?.permission().await?.unwrap_or(Permission::None))
    }

    async fn administered_repositories(&self, token: &Secret) -> Result<Vec<Repository>> {
        hub::administered(&self.api, token, PAGE_SIZE).await
    }

    async fn readable_repositories(&self, token: &Secret) -> Result<Vec<Repository>> {
        hub::readable(&self.api, token, PAGE_SIZE).await
    }

    fn read_webhook(&self, headers: &HeaderMap, body: &[u8]) -> std::result::Result<Option<Webhook>, WebhookError> {
        hub::webhook::read(self.webhook_secret.as_ref(), headers, body)
    }
}
