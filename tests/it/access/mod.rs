//! Who may see, change and upload what.

mod adding;
mod administrator;
mod audit;
mod ci_tokens;
mod forks;
mod forms;
mod grants;
mod owners;
mod people;
mod privacy;
pub mod routes;
mod walk;

use coverline_core::Sha;
use coverline_core::upload::PullFacts;
use coverline_forge::Visibility;
use coverline_forge::testing::{self as forge, Person, Setup, TestForge};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Job, TestApp, TestRepo, Visitor, json_of};

/// A server whose forge `work` is real Gitea or a stand-in.
struct Scene {
    app: TestApp,
    forge: TestForge,
}

/// A repository on the forge, with a first commit on `main`, that has been added to the server.
struct Project {
    there: forge::TestRepo,
    here: TestRepo,
    root: Sha,
}

impl Scene {
    async fn new(setup: Setup) -> Self {
        Self::with_config(setup, "accounts.add_under = ['work']").await
    }

    async fn with_config(setup: Setup, toml: &str) -> Self {
        let (app, forge) = TestApp::with_forge(setup, toml).await;
        Self { app, forge }
    }

    async fn project(&self, visibility: Visibility) -> Project {
        let there = self.forge.create_repo(visibility).await;
        let root = there.commit("main", &[("README", "A demo\n")]).await;
        let visibility = format!("{visibility:?}").to_lowercase();
        let here = self.app.repo_with(json!({"forge": "work", "path": there.path, "visibility": visibility})).await;
        Project { there, here, root }
    }

    /// Goes to the forge and consents. Gives the route that the browser is sent back to.
    async fn consent(&self, visitor: &mut Visitor, person: Person) -> String {
        let leaving = visitor.open("/-/login/work?next=/-/account").await;
        let back = self.forge.authorize(&leaving.location().parse().unwrap(), person).await;
        back.as_str().strip_prefix(&self.app.url).unwrap().to_owned()
    }

    async fn sign_in(&self, person: Person) -> Visitor {
        let mut visitor = Visitor::new(&self.app);
        let back = self.consent(&mut visitor, person).await;
        assert_eq!(visitor.open(&back).await.location(), "/-/account");
        visitor
    }
}

impl Project {
    /// Opens a pull request into `main`, and gives a job for its head.
    async fn pull_request(&self, branch: &str) -> Job {
        self.there.branch(branch, &self.root);
        let head = self.there.commit(branch, &[("README", branch)]).await;
        let pull = PullFacts::numbered(self.there.open_pull(branch, "main").await);
        job_at(&head).branch(branch).with(|job| job.commit.pull_request = Some(pull))
    }
}

fn job_at(sha: &Sha) -> Job {
    Job::of("any", &[1, 0]).with(|job| job.commit.sha = Some(sha.clone()))
}

/// The build that a receipt names, once the queue is drained.
async fn built(api: &Api, receipt: &Value) -> Value {
    api.drain().await;
    api.get(&format!("/api/v2/builds/{}", receipt["build_id"])).await
}

async fn allow_forks(repo: &TestRepo) {
    let route = format!("/api/v2/repos/{}/upload-access", repo.id);
    json_of(repo.api.admin(Method::PATCH, &route).json(&json!({"fork_uploads": true}))).await;
}

/// A job as a Coveralls client sends it, with `fields` besides its one file.
fn coveralls_job(api: &Api, mut fields: Value) -> reqwest::RequestBuilder {
    fields["source_files"] = json!([{"name": "a.py", "source": "one\ntwo\n", "coverage": [1, 0]}]);
    api.request(Method::POST, "/api/v1/jobs").json(&fields)
}
