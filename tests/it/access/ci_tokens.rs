//! Uploads with the OIDC token of a CI job.

use axum::routing::get;
use coverline_core::Sha;
use coverline_core::wire::{CONTENT_ROUTE, JOB_ROUTE, MISSING_ROUTE};
use coverline_forge::Visibility;
use coverline_forge::testing::{Setup, TestForge};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Project, Scene, built, coveralls_job, job_at};
use crate::support::{Checkout, Job, TestApp, TestRepo, assert_has, encode, json_of, lcov, refusal_of, sha};

impl Scene {
    /// The repository as a CI job for `sha` reaches it. `claims` replace those of a push to `main`.
    fn in_ci(&self, project: &Project, sha: &Sha, claims: Value) -> TestRepo {
        let token = self.forge.stand_in().ci_token(&project.there, sha, &self.app.url, claims);
        TestRepo { token: token.expose().to_owned(), ..project.here.clone() }
    }
}

async fn refusal_of_job(repo: &TestRepo, job: Job) -> (u16, String) {
    let (content, job) = encode(job);
    json_of(repo.post(CONTENT_ROUTE).body(content.encode())).await;
    refusal_of(repo.post(JOB_ROUTE).json(&job)).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_uploader_needs_no_secret_in_github_actions_or_gitlab_ci() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let scene = Scene::new(setup).await;
        let project = scene.project(Visibility::Private).await;
        let work = Checkout::new().with("COVERLINE_SERVER", &scene.app.url);
        let head = work.write("lcov.info", &lcov("cart.py", &[1, 0])).git("rev-parse HEAD");
        let token = scene.in_ci(&project, &head.parse().unwrap(), json!({})).token;
        let work = match setup {
            Setup::GitLab => work.with("COVERLINE_ID_TOKEN", &token),
            _ => work
                .with("ACTIONS_ID_TOKEN_REQUEST_URL", &runner_that_issues(token).await)
                .with("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "the-runner's"),
        };
        let build = work.coverline("upload lcov.info --wait --json").json();
        assert_has(&build, &json!({"repo_id": project.here.id, "verified": true, "branch": "main", "coverage": 50.0}));
    }
}

async fn runner_that_issues(token: String) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let routes = axum::Router::new().route("/", get(async move || axum::Json(json!({"value": token}))));
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

#[tokio::test]
async fn a_token_must_be_ours_and_for_the_repository_that_first_had_the_path() {
    let scene = Scene::new(Setup::GitHub).await;
    let project = scene.project(Visibility::Private).await;
    let genuine = scene.in_ci(&project, &project.root, json!({}));
    let build = genuine.upload(job_at(&project.root)).await["build_id"].clone();
    let source = scene.app.request(Method::GET, &format!("/api/v2/builds/{build}/file?path=a.py"));
    assert_eq!(refusal_of(source.bearer_auth(&genuine.token)).await.0, 403);

    let foreign = TestForge::start(Setup::GitHub).await;
    let foreign_token = foreign.stand_in().ci_token(&project.there, &project.root, &scene.app.url, json!({}));
    let with = |claims| scene.in_ci(&project, &project.root, claims).token;
    for (token, words) in [
        (with(json!({"aud": "https://example.com"})), "another audience"),
        (with(json!({"exp": 1000})), "expired"),
        (with(json!({"repository_id": "999999"})), "has not been added"),
        (foreign_token.expose().to_owned(), "oidc_issuer"),
    ] {
        let sending = scene.app.request(Method::POST, MISSING_ROUTE).bearer_auth(&token).json(&json!({}));
        let (status, message) = refusal_of(sending).await;
        assert!(status == 401 && message.contains(words) && !message.contains(&token), "{status}: {message}");
    }
    assert!(foreign.stand_in().take_exchanges().is_empty());
    let renamed = scene.in_ci(&project, &project.root, json!({"repository": "acme/renamed"}));
    assert_eq!(renamed.upload(job_at(&project.root)).await["build_id"], build);
}

#[tokio::test]
async fn a_job_uploads_only_for_what_it_was_started_for() {
    let scene = Scene::new(Setup::GitHub).await;
    let project = scene.project(Visibility::Public).await;
    let on_topic = scene.in_ci(&project, &project.root, json!({"ref": "refs/heads/topic"}));
    assert_eq!(refusal_of_job(&on_topic, job_at(&project.root).branch("main")).await.0, 403);
    assert_eq!(refusal_of_job(&on_topic, job_at(&sha("another")).branch("topic")).await.0, 403);
    let on_tag = scene.in_ci(&project, &project.root, json!({"ref": "refs/tags/main"}));
    assert_eq!(built(&scene.app, &on_tag.upload(job_at(&project.root)).await).await["branch"], Value::Null);

    let of_pull = project.pull_request("topic").await;
    let in_pull =
        scene.in_ci(&project, &sha("merge"), json!({"ref": "refs/pull/1/merge", "event_name": "pull_request"}));
    for beyond in [job_at(&sha("merge")), job_at(&sha("merge")).pull(2), job_at(&project.root).pull(1)] {
        assert_eq!(refusal_of_job(&in_pull, beyond).await.0, 403);
    }
    for own in [of_pull, job_at(&sha("merge")).pull(1)] {
        assert_has(&built(&scene.app, &in_pull.upload(own).await).await, &json!({"pull_request": 1, "verified": true}));
    }
}

#[tokio::test]
async fn a_coveralls_client_can_send_one_as_its_repo_token() {
    let scene = Scene::new(Setup::GitLab).await;
    let project = scene.project(Visibility::Private).await;
    let token = scene.in_ci(&project, &project.root, json!({})).token;
    let job = coveralls_job(&scene.app, json!({"repo_token": token, "service_number": "41", "parallel": true}));
    let receipt = json_of(job).await;
    let call = json!({"repo_token": token, "payload": {"build_num": "41", "status": "done"}});
    json_of(scene.app.request(Method::POST, "/webhook").json(&call)).await;
    let expected = json!({"state": "complete", "branch": "main", "commit": {"sha": project.root}});
    assert_has(&built(&scene.app, &receipt).await, &expected);
}

#[tokio::test]
async fn a_workflows_own_token_is_told_what_to_set_instead() {
    let app = TestApp::start().await;
    app.repo("acme/shop").await;
    let job = json!({"repo_token": "ghs_demo", "repo_name": "acme/shop", "service_pull_request": "7"});
    let (status, message) = refusal_of(coveralls_job(&app, job)).await;
    assert!(status == 422 && message.contains("own GitHub token: set COVERALLS_REPO_TOKEN"), "{status}: {message}");
}

#[tokio::test]
async fn codecovs_uploader_can_send_one_as_its_token() {
    let scene = Scene::new(Setup::GitHub).await;
    let project = scene.project(Visibility::Private).await;
    let in_ci = scene.in_ci(&project, &project.root, json!({}));
    let begin =
        |commit: &Sha| in_ci.post("/upload/github/any::::name/upload-coverage").json(&json!({"commitid": commit}));
    assert!(json_of(begin(&project.root)).await["raw_upload_location"].is_string());
    assert_eq!(refusal_of(begin(&sha("another"))).await.0, 403);
}
