//! Real Gitea, driven through its API and git.

mod browser;
mod process;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use coverline_core::{PullNumber, Sha};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use url::Url;

use self::process::{GITEA, Process};
use super::{Action, Git, Person, ShownStatus, Site, WEBHOOK_SECRET};
use crate::{ForgeConfig, ForgeKind, ForgeRepoId, Secret, Visibility};

static REPOS: AtomicU32 = AtomicU32::new(0);

pub struct RealGitea {
    url: Url,
    client: Client,
    process: Arc<Process>,
}

impl RealGitea {
    pub fn connect() -> Self {
        Self::of(GITEA.clone())
    }

    pub fn start(more_settings: &str) -> Self {
        Self::of(Arc::new(Process::start(more_settings)))
    }

    fn of(process: Arc<Process>) -> Self {
        let client = Client::builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { url: process.url.clone(), client, process }
    }

    async fn attempt(&self, person: Person, method: Method, path: &str, body: Value) -> Result<Value, String> {
        let request = self.client.request(method, format!("{}api/v1/{path}", self.url)).json(&body);
        let reply = request.bearer_auth(self.token(person).expose()).send().await.unwrap();
        let (status, text) = (reply.status(), reply.text().await.unwrap());
        let parsed = status.is_success().then(|| serde_json::from_str(&text).unwrap_or_default());
        parsed.ok_or_else(|| format!("{path}: {status}: {text}"))
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        self.attempt(Person::Maintainer, method, path, body).await.unwrap()
    }

    async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await
    }

    /// Gitea takes in a push in the background.
    async fn wait_for(&self, path: &str, is_ready: impl Fn(&Value) -> bool) {
        for _ in 0..600 {
            if self.attempt(Person::Maintainer, Method::GET, path, Value::Null).await.is_ok_and(|got| is_ready(&got)) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        panic!("{path} never caught up");
    }

    fn push_ref(&self, path: &str, git: &Git, name: &str) {
        let mut remote = self.url.join(&format!("{path}.git")).unwrap();
        remote.set_username("maintainer").unwrap();
        remote.set_password(Some(self.token(Person::Maintainer).expose())).unwrap();
        git.run(&["push", "-qf", remote.as_str(), name]);
    }

    async fn push(&self, path: &str, git: &Git, branch: &str) {
        self.push_ref(path, git, branch);
        let head = json!(git.resolve(branch));
        self.wait_for(&format!("repos/{path}"), |repo| repo["empty"] == false).await;
        self.wait_for(&format!("repos/{path}/branches/{branch}"), |found| found["commit"]["id"] == head).await;
        for pull in list(self.get(&format!("repos/{path}/pulls?state=open")).await) {
            if pull["head"]["ref"] == branch {
                let moved = |refs: &Value| refs[0]["object"]["sha"] == head;
                self.wait_for(&format!("repos/{path}/git/refs/pull/{}/head", pull["number"]), moved).await;
            }
        }
    }
}

fn list(value: Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[async_trait]
impl Site for RealGitea {
    async fn config(&self, redirect: &Url) -> ForgeConfig {
        let app = json!({ "name": "Coverline", "redirect_uris": [redirect], "confidential_client": true });
        let app = self.call(Method::POST, "user/applications/oauth2", app).await;
        ForgeConfig {
            oauth_client_id: Some(text(&app["client_id"])),
            oauth_client_secret: Some(text(&app["client_secret"]).into()),
            ..ForgeConfig::new(ForgeKind::Gitea, self.url.clone(), self.process.narrow_token.clone())
        }
    }

    fn token(&self, person: Person) -> Secret {
        self.process.tokens[&person].clone()
    }

    async fn authorize(&self, url: &Url, person: Person) -> Url {
        browser::authorize(&self.client, url, &person.login()).await
    }

    async fn revoke_grants(&self, person: Person) {
        browser::revoke_grants(&self.client, &self.url, &person.login()).await;
    }

    async fn create_repo(&self, visibility: Visibility, _git: &Git) -> ForgeRepoId {
        let name = format!("demo-{}", REPOS.fetch_add(1, Ordering::Relaxed));
        let repo = json!({ "name": name, "private": visibility == Visibility::Private, "default_branch": "main" });
        let repo = self.call(Method::POST, "user/repos", repo).await;
        for (login, permission) in [("bot", "write"), ("reader", "read")] {
            let path = format!("repos/maintainer/{name}/collaborators/{login}");
            self.call(Method::PUT, &path, json!({ "permission": permission })).await;
        }
        ForgeRepoId(repo["id"].as_i64().unwrap())
    }

    async fn delete_repo(&self, repo: ForgeRepoId) {
        self.call(Method::DELETE, &format!("repos/{}", self.path(repo).await), Value::Null).await;
    }

    async fn path(&self, repo: ForgeRepoId) -> String {
        text(&self.get(&format!("repositories/{repo}")).await["full_name"])
    }

    async fn open_pull(&self, repo: ForgeRepoId, branch: &str, target: &str) -> PullNumber {
        let pull = json!({ "head": branch, "base": target, "title": format!("Merge {branch}") });
        let pull = self.call(Method::POST, &format!("repos/{}/pulls", self.path(repo).await), pull).await;
        pull["number"].as_i64().unwrap().try_into().unwrap()
    }

    async fn act(&self, repo: ForgeRepoId, git: &Git, action: Action<'_>) {
        let path = self.path(repo).await;
        let (person, method, tail, body) = match action {
            Action::Push(branch) => return self.push(&path, git, branch).await,
            Action::PushTag(name) => return self.push_ref(&path, git, name),
            Action::DeleteComments(pull) => {
                for comment in list(self.get(&format!("repos/{path}/issues/{pull}/comments")).await) {
                    let comment = format!("repos/{path}/issues/comments/{}", comment["id"]);
                    self.call(Method::DELETE, &comment, Value::Null).await;
                }
                return;
            }
            Action::Comment(pull, author, body) => {
                (author, Method::POST, format!("/issues/{pull}/comments"), json!({ "body": body }))
            }
            Action::Retarget(pull, target) => edit(format!("/pulls/{pull}"), json!({ "base": target })),
            Action::Close(pull) => edit(format!("/pulls/{pull}"), json!({ "state": "closed" })),
            Action::Rename(name) => edit(String::new(), json!({ "name": name })),
            Action::MakePrivate => edit(String::new(), json!({ "private": true })),
            Action::RemoveCollaborator(person) => {
                (Person::Maintainer, Method::DELETE, format!("/collaborators/{}", person.login()), Value::Null)
            }
            Action::Promote(person) => {
                let tail = format!("/collaborators/{}", person.login());
                (Person::Maintainer, Method::PUT, tail, json!({ "permission": "admin" }))
            }
            Action::SetDefaultBranch(branch) => edit(String::new(), json!({ "default_branch": branch })),
            Action::AddWebhook(url) => {
                let config = json!({ "url": url, "content_type": "json", "secret": WEBHOOK_SECRET });
                let events = ["push", "pull_request"];
                let hook = json!({ "type": "gitea", "active": true, "events": events, "config": config });
                (Person::Maintainer, Method::POST, "/hooks".to_owned(), hook)
            }
        };
        self.attempt(person, method, &format!("repos/{path}{tail}"), body).await.unwrap();
    }

    async fn statuses(&self, repo: ForgeRepoId, sha: &Sha) -> Vec<ShownStatus> {
        let mut combined = self.get(&format!("repos/{}/commits/{sha}/status", self.path(repo).await)).await;
        let shown = |status: Value| ShownStatus {
            name: text(&status["context"]),
            state: serde_json::from_value(status["status"].clone()).unwrap(),
            description: text(&status["description"]),
        };
        list(combined["statuses"].take()).into_iter().map(shown).collect()
    }

    async fn comments(&self, repo: ForgeRepoId, pull: PullNumber) -> Vec<String> {
        let comments = self.get(&format!("repos/{}/issues/{pull}/comments", self.path(repo).await)).await;
        list(comments).iter().map(|comment| text(&comment["body"])).collect()
    }
}

fn edit(tail: String, changes: Value) -> (Person, Method, String, Value) {
    (Person::Maintainer, Method::PATCH, tail, changes)
}
