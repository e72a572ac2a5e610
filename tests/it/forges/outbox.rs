//! Forges that are down, slow or limiting.

use coverline::config::Config;
use coverline::{Options, Role, Server};
use coverline_forge::StatusState::{Failure, Success};
use coverline_forge::testing::{Fault, Setup};
use coverline_forge::{ForgeConfig, ForgeKind};
use coverline_store::testing::fresh_database;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::scene::{Scene, a_with, first_pull, job, pull_job};
use crate::support::forge::FORGE;
use crate::support::{ADMIN_TOKEN, Job, TestApp, assert_has, count, eventually, json_of, refusal_of};

async fn exchange_with(scene: &Scene, receipt: &Value, kind: &str, field: &str) -> Value {
    let is_it = |exchange: &Value| exchange["kind"] == kind && !exchange[field].is_null();
    eventually(async || scene.deliveries(receipt).await.into_iter().find(is_it)).await
}

#[tokio::test]
async fn errors_and_lost_replies_are_retried_without_a_second_comment() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    let (stand_in, repo) = (scene.site.stand_in(), format!("/api/v3/repos/{}", scene.git.path));
    stand_in.fail_once(&format!("POST {repo}/statuses"), Fault::Status(503));
    stand_in.fail_once(&format!("POST {repo}/issues"), Fault::LostReply);
    scene.report(pull_job(&head, &a_with("two=0"))).await;
    scene.status(&head, Failure).await;
    scene.comment("0 of 1").await;
    assert_eq!(scene.calls(&format!("POST {repo}/statuses/{head}")), 2);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_while_updates_coalesce() {
    let scene = Scene::new(Setup::GitLab).await;
    let commit = scene.push("main", &a_with("two")).await;
    scene.calls("");
    scene.site.stand_in().fail_once("/statuses/", Fault::RateLimit(3600));
    let receipt = scene.repo.upload(job(&commit, "main", &a_with("two=0"))).await;
    exchange_with(&scene, &receipt, "status", "retry_at").await;

    scene.repo.upload(job(&commit, "main", &a_with("two=1")).flag("late")).await;
    eventually(async || (scene.repo.builds("").await[0]["verdict"] == "passed").then_some(())).await;
    let waiting = exchange_with(&scene, &receipt, "status", "retry_at").await;
    assert_has(&waiting, &json!({"state": "pending", "attempts": 0}));
    assert!(waiting["error"].as_str().unwrap().contains("rate limit"));
    assert_eq!(scene.calls("/statuses/"), 1);

    let queue = scene.app.get("/api/v2/admin/queue").await;
    let entry = json!({"task": "deliver", "build_id": receipt["build_id"], "last_error": waiting["error"]});
    assert_has(&queue["entries"][0], &entry);
}

#[tokio::test]
async fn a_refusal_is_given_up_visibly_and_a_maintainer_can_retry() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.site.stand_in().fail_once("/statuses/", Fault::Status(422));
    let receipt = scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    scene.settled(&receipt).await;
    assert_has(&scene.deliveries(&receipt).await[1], &json!({"kind": "status", "state": "failed", "attempts": 1}));
    let page = format!("/builds/{}/deliveries", receipt["build_id"]);
    let html = scene.app.request(Method::GET, &page).send().await.unwrap().text().await.unwrap();
    assert!(html.contains("Gave up") && html.contains("422 Unprocessable") && !html.contains("Send again"), "{html}");
    let given_up = scene.app.get("/api/v2/admin/failed-deliveries").await;
    assert_has(&given_up, &json!({"failures": [{"build_id": receipt["build_id"]}]}));

    scene.git.delete_comments(first_pull()).await;
    assert_eq!(refusal_of(scene.app.request(Method::POST, &format!("/api/v2{page}/retry"))).await.0, 401);
    assert_eq!(scene.app.admin(Method::POST, &format!("{page}/retry")).send().await.unwrap().status(), 303);
    scene.status(&head, Failure).await;
    scene.comment("0 of 1").await;
}

#[tokio::test]
async fn no_pass_is_announced_while_a_changed_text_is_still_to_come() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.site.stand_in().fail_once("/pulls/1", Fault::Status(502));
    scene.site.stand_in().fail_once("/contents/a.py", Fault::Status(502));
    scene.calls("");
    let receipt = scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    scene.status(&head, Failure).await;
    assert_has(&scene.settled(&receipt).await, &json!({"comparison": {"patch": count(0, 1)}, "warnings": []}));
    let calls = scene.site.stand_in().take_exchanges();
    assert_eq!(calls.iter().filter(|call| call.status == 502).count(), 2);
    assert!(calls.iter().all(|call| call.request["state"] != "success"));
}

#[tokio::test]
async fn a_forge_that_never_answers_blocks_no_totals() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap()).parse().unwrap();
    let forges = [(FORGE.to_owned(), ForgeConfig::new(ForgeKind::Gitea, url, "token".into()))].into();
    let app = TestApp::on(fresh_database().await, Config { forges, ..Config::default() }, Role::All).await;
    let repo = app.repo_with(json!({"forge": FORGE, "path": "acme/shop", "visibility": "public"})).await;
    let receipt = repo.upload(Job::of("one", &[1, 0])).await;

    let build = app.get(&format!("/api/v2/builds/{}?wait=60", receipt["build_id"])).await;
    assert_has(&build, &json!({"state": "complete", "lines": count(1, 2)}));
    assert!(build["warnings"][0].as_str().unwrap().starts_with("The forge has not answered"));
    app.server.stop().await;
}

#[tokio::test]
async fn a_result_is_announced_once_by_several_servers_and_recomputing() {
    let scene = Scene::new(Setup::GitHub).await;
    let forges = [(FORGE.to_owned(), scene.site.config(&scene.app.url.parse().unwrap()).await)].into();
    let second = Options {
        database: scene.app.database.connect_options().as_ref().clone(),
        public_url: scene.app.url.parse().ok(),
        admin_token: Some(ADMIN_TOKEN.to_owned()),
        role: Role::Worker,
        config: Config { forges, ..Config::default() },
    };
    Server::start(TcpListener::bind("127.0.0.1:0").await.unwrap(), second).await.unwrap();
    let head = scene.open_pull(&a_with("two")).await;
    scene.calls("");
    let receipt = scene.repo.upload(pull_job(&head, &a_with("two=1"))).await;
    scene.status(&head, Success).await;
    for _ in 0..3 {
        scene.settled(&receipt).await;
        json_of(scene.app.admin(Method::POST, &format!("/api/v2/builds/{}/recompute", receipt["build_id"]))).await;
    }
    scene.settled(&receipt).await;
    let calls = scene.site.stand_in().take_exchanges();
    assert_eq!(calls.iter().filter(|call| call.method != "GET").count(), 2, "one status and one comment");
}

#[tokio::test]
async fn a_repository_on_another_forge_contacts_nothing() {
    let (app, site) = TestApp::with_forge(Setup::GitHub, "").await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("one", &[1]).pull(1).with(|job| job.sends_source = false)).await;
    let build = repo.expect("one", json!({})).await;
    assert_eq!(repo.file(&build, "a.py").await["source"], Value::Null);
    let route = format!("/api/v2/builds/{}/deliveries", build["id"]);
    assert_has(&app.get(&route).await, &json!({"connected": false, "deliveries": []}));
    assert_eq!(refusal_of(app.admin(Method::POST, &format!("{route}/retry"))).await.0, 409);
    assert!(site.stand_in().take_exchanges().is_empty());
}
