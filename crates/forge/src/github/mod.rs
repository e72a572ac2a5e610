//! GitHub and GitHub Enterprise, with a token or as an App.

mod app;
mod check_run;

use async_trait::async_trait;
use coverline_core::{BranchName, PullNumber, Sha};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use self::app::App;
use crate::config::Problem;
use crate::error::{OrAbsent, Result};
use crate::http::{self, Api};
use crate::hub::{self, RepoApi, wire};
use crate::oauth::Provider;
use crate::report::cut;
use crate::{
    Ancestry, ChangedPath, CheckRun, CommentId, FileText, Forge, ForgeConfig, ForgeError, ForgeKind, OAuth, Permission,
    PostingAccess, PullRequest, RepoRef, Repository, Secret, Status, User, Webhook, WebhookError,
};

const PAGE_SIZE: (&str, &str) = ("per_page", "100");
/// GitHub's lists stop at these lengths without saying so.
const MAX_COMPARED_FILES: usize = 300;
const MAX_PULL_FILES: usize = 3000;
/// No scope: an App's sign-in has none, and the only one that shows private repositories can write to them.
const SIGN_IN: Provider =
    Provider { authorize_path: "login/oauth/authorize", token_path: "login/oauth/access_token", scope: None };

pub struct GitHub {
    site: Url,
    api: Api,
    actor: Actor,
    oauth: Option<OAuth>,
    webhook_secret: Option<Secret>,
}

enum Actor {
    Account { token: Secret, user: OnceCell<User> },
    App(App),
}

#[derive(Deserialize)]
struct Comparison {
    merge_base_commit: wire::Pointer,
    files: Option<Vec<wire::File>>,
}

impl GitHub {
    pub fn new(config: &ForgeConfig, client: &reqwest::Client) -> std::result::Result<Self, Problem> {
        let actor = match config.app_id.zip(config.app_private_key_file.as_deref()) {
            Some((id, key_file)) => Actor::App(App::load(id, key_file)?),
            None => Actor::Account { token: config.required_token()?, user: OnceCell::new() },
        };
        let api = Api::new(client, config.api_root())
            .with_header("accept", "application/vnd.github+json")
            .with_header("x-github-api-version", "2022-11-28");
        let oauth = OAuth::new(config, client, &SIGN_IN);
        Ok(Self { site: config.url.clone(), api, actor, oauth, webhook_secret: config.webhook_secret.clone() })
    }

    async fn repo<'a>(&'a self, repo: &'a RepoRef) -> Result<RepoApi<'a>> {
        let token = match &self.actor {
            Actor::Account { token, .. } => token.clone(),
            Actor::App(app) => app.token(&self.api, repo).await?,
        };
        RepoApi::new(&self.api, repo, token)
    }

    /// Commits with no common history are a 404.
    async fn compare(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Comparison>> {
        let call = self.repo(repo).await?.at(&format!("compare/{base}...{head}")).query(&[("per_page", "1")]);
        Ok(call.json_if_small().await.or_absent()?.flatten())
    }

    /// Asks with our own token, for a person whose token has no scope and so sees no private repository.
    async fn granted_permission(&self, token: &Secret, repo: &RepoRef) -> Result<Permission> {
        #[derive(Deserialize)]
        struct Grant {
            permission: String,
        }
        let (user, repo) = (self.user(token).await?, self.repo(repo).await?);
        repo.details().await?;
        let grant: Grant = repo.at(&format!("collaborators/{}/permission", user.login)).json().await?;
        Ok(match grant.permission.as_str() {
            "admin" => Permission::Admin,
            "write" | "read" => Permission::Read,
            _ => Permission::None,
        })
    }
}

#[async_trait]
impl Forge for GitHub {
    fn kind(&self) -> ForgeKind {
        ForgeKind::GitHub
    }

    fn repo_url(&self, repo: &RepoRef) -> Url {
        hub::page(&self.site, repo, &[])
    }

    fn commit_url(&self, repo: &RepoRef, sha: &Sha) -> Url {
        hub::page(&self.site, repo, &["commit", sha.as_str()])
    }

    fn pull_url(&self, repo: &RepoRef, number: PullNumber) -> Url {
        hub::page(&self.site, repo, &["pull", &number.to_string()])
    }

    async fn repository(&self, repo: &RepoRef) -> Result<Repository> {
        Ok(self.repo(repo).await?.details().await?.into())
    }

    async fn posting_access(&self, repo: &RepoRef) -> Result<PostingAccess> {
        match &self.actor {
            Actor::Account { token, user } => {
                let account = user.get_or_try_init(|| self.user(token)).await?;
                self.repo(repo).await?.posting_access(account).await
            }
            Actor::App(app) => {
                let is_installed = app.token(&self.api, repo).await.or_absent()?.is_some();
                Ok(PostingAccess { account: format!("the GitHub App {}", app.id), is_granted: is_installed })
            }
        }
    }

    async fn pull_request(&self, repo: &RepoRef, number: PullNumber) -> Result<PullRequest> {
        self.repo(repo).await?.pull_request(number).await
    }

    async fn open_pull_with_head(&self, repo: &RepoRef, head: &Sha) -> Result<Option<PullRequest>> {
        let call = self.repo(repo).await?.at(&format!("commits/{head}/pulls")).query(&[PAGE_SIZE]);
        let pulls = call.json::<Vec<wire::Pull>>().await.or_absent()?.unwrap_or_default();
        let pulls = pulls.into_iter().filter_map(wire::Pull::read);
        // The list can include pull requests that go from this repository to the one it was forked from.
        let mut inward = pulls.filter(|pull| repo.id.is_none_or(|id| id == pull.target_repo));
        Ok(inward.find(|pull| pull.is_open_at(head)))
    }

    async fn pull_paths(&self, repo: &RepoRef, number: PullNumber) -> Result<Option<Vec<ChangedPath>>> {
        let paths = self.repo(repo).await?.pull_paths(number, PAGE_SIZE, 30).await?;
        Ok(paths.filter(|paths| paths.len() < MAX_PULL_FILES))
    }

    async fn branch_head(&self, repo: &RepoRef, branch: &BranchName) -> Result<Sha> {
        #[derive(Deserialize)]
        struct Ref {
            object: wire::Pointer,
        }
        if !http::descends(branch.as_str()) {
            return Err(ForgeError::NotFound(format!("there is no branch {branch}")));
        }
        Ok(self.repo(repo).await?.at(&format!("git/ref/heads/{branch}")).json::<Ref>().await?.object.sha)
    }

    async fn has_tag(&self, repo: &RepoRef, name: &str) -> Result<bool> {
        Ok(http::descends(name) && self.repo(repo).await?.at(&format!("git/ref/tags/{name}")).exists().await?)
    }

    async fn ancestry(&self, repo: &RepoRef, sha: &Sha) -> Result<Ancestry> {
        let call = self.repo(repo).await?.at("commits").query(&[("sha", sha.as_str()), PAGE_SIZE]);
        Ok(wire::ancestry(call.json().await?, sha))
    }

    async fn merge_base(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Sha>> {
        Ok(self.compare(repo, base, head).await?.map(|comparison| comparison.merge_base_commit.sha))
    }

    async fn changed_paths(&self, repo: &RepoRef, base: &Sha, head: &Sha) -> Result<Option<Vec<ChangedPath>>> {
        let files = self.compare(repo, base, head).await?.and_then(|comparison| comparison.files);
        let all = files.filter(|files| files.len() < MAX_COMPARED_FILES);
        Ok(all.map(|files| files.into_iter().map(wire::File::into_path).collect()))
    }

    async fn file(&self, repo: &RepoRef, sha: &Sha, path: &str, max_bytes: usize) -> Result<FileText> {
        if !http::descends(path) {
            return Ok(FileText::Absent);
        }
        let call = self.repo(repo).await?.at(&format!("contents/{path}")).query(&[("ref", sha.as_str())]);
        call.accept("application/vnd.github.raw+json").file(max_bytes).await
    }

    async fn set_status(&self, repo: &RepoRef, sha: &Sha, status: &Status) -> Result<()> {
        // GitHub refuses characters beyond U+FFFF here.
        let narrow = |text: &str| text.replace(|c| c > '\u{FFFF}', "\u{FFFD}");
        let body = json!({
            "context": cut(&narrow(&status.name), 255),
            "state": status.state,
            "description": cut(&narrow(&status.description), 140),
            "target_url": status.url,
        });
        self.repo(repo).await?.at(&format!("statuses/{sha}")).post(body).done().await
    }

    fn comment_limit(&self) -> usize {
        65_000
    }

    async fn find_comment(&self, repo: &RepoRef, pull: PullNumber, marker: &str) -> Result<Option<CommentId>> {
        let repo = self.repo(repo).await?;
        match &self.actor {
            Actor::Account { token, user } => {
                let account = user.get_or_try_init(|| self.user(token)).await?;
                repo.find_comment(pull, marker, |comment| comment.is_by(account.id)).await
            }
            Actor::App(app) => {
                let ours = |comment: &wire::Comment| {
                    comment.performed_via_github_app.as_ref().is_some_and(|author| author.id == app.id)
                };
                repo.find_comment(pull, marker, ours).await
            }
        }
    }

    async fn create_comment(&self, repo: &RepoRef, pull: PullNumber, body: &str) -> Result<CommentId> {
        self.repo(repo).await?.create_comment(pull, body).await
    }

    async fn edit_comment(&self, repo: &RepoRef, _pull: PullNumber, id: CommentId, body: &str) -> Result<()> {
        self.repo(repo).await?.edit_comment(id, body).await
    }

    fn has_check_runs(&self) -> bool {
        matches!(self.actor, Actor::App(_))
    }

    async fn publish_check_run(&self, repo: &RepoRef, head: &Sha, run: &CheckRun) -> Result<()> {
        let Actor::App(app) = &self.actor else {
            return Err(ForgeError::Permanent("check runs need `app_id` in place of `token`".to_owned()));
        };
        check_run::publish(&self.repo(repo).await?, app.id, head, run).await
    }

    fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    async fn user(&self, token: &Secret) -> Result<User> {
        hub::user(&self.api, token).await
    }

    async fn permission(&self, token: &Secret, repo: &RepoRef) -> Result<Permission> {
        match RepoApi::new(&self.api, repo, token.clone())?.permission().await? {
            Some(permission) => Ok(permission),
            None => Ok(self.granted_permission(token, repo).await.or_absent()?.unwrap_or(Permission::None)),
        }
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
