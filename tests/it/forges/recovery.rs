//! A forge that refuses for a while: no pass is posted meanwhile, and what was given up arrives afterwards.

use coverline::Role;
use coverline::config::Config;
use coverline_core::Sha;
use coverline_forge::StatusState::{Error, Failure, Pending, Success};
use coverline_forge::testing::{Fault, Setup};
use reqwest::Method;
use serde_json::json;

use super::scene::{STATUS, Scene, a_with, job, pull_job};
use crate::support::forge::FORGE;
use crate::support::{TestApp, eventually, file, json_of, visible};

fn assert_no_pass_was_posted(scene: &Scene, commit: &Sha) {
    let calls = scene.site.stand_in().take_exchanges();
    let passes = calls.iter().filter(|call| call.path.ends_with(commit.as_str()) && call.request["state"] == "success");
    assert_eq!(passes.count(), 0);
}

async fn given_up(scene: &Scene) -> usize {
    scene.app.get("/api/v2/admin/failed-deliveries").await["failures"].as_array().unwrap().len()
}

/// A pull request whose gate fails, and whose lookup and status have both been given up. The forge works again.
async fn after_giving_up() -> (Scene, Sha) {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.site.stand_in().keep_failing("", Fault::Status(400));
    scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    eventually(async || (given_up(&scene).await >= 2).then_some(())).await;
    scene.app.drain().await;
    scene.site.stand_in().recover();
    (scene, head)
}

#[tokio::test]
async fn a_refused_token_is_waited_out_and_the_gate_then_fails() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    for _ in 0..4 {
        scene.site.stand_in().fail_once("/pulls/1", Fault::Status(401));
    }
    scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    scene.status(&head, Failure).await;
    assert_no_pass_was_posted(&scene, &head);
}

#[tokio::test]
async fn a_forge_that_hides_everything_has_not_answered() {
    let scene = Scene::new(Setup::GitHub).await;
    let commit = scene.git.commit("main", &[(".coverline.toml", "min_total = 100\n")]).await;
    scene.repo.configure(json!({"min_patch": null})).await;
    scene.site.stand_in().keep_failing("GET", Fault::Status(404));
    scene.repo.upload(job(&commit, "main", &[file("a.py", "one=0")])).await;
    assert_eq!(scene.status(&commit, Pending).await, "Waiting for the forge to answer about this commit");
    scene.site.stand_in().recover();
    scene.status(&commit, Failure).await;
    assert_no_pass_was_posted(&scene, &commit);
}

#[tokio::test]
async fn a_pass_is_an_error_once_the_forge_is_given_up() {
    let scene = Scene::new(Setup::GitHub).await;
    let (passing, failing) = (scene.push("main", &a_with("two")).await, scene.push("main", &a_with("three")).await);
    scene.repo.configure(json!({"min_patch": null, "min_total": 100, "flags": {"unit": {"status": true}}})).await;
    scene.app.drain().await;
    scene.site.stand_in().keep_failing("GET", Fault::Status(400));
    scene.repo.upload(job(&passing, "main", &a_with("two=1")).flag("unit")).await;
    assert!(scene.status(&passing, Error).await.starts_with("Not judged"));
    assert_no_pass_was_posted(&scene, &passing);

    scene.repo.upload(job(&failing, "main", &a_with("three=0")).flag("unit")).await;
    scene.status(&failing, Failure).await;
    scene.named_status(&failing, &format!("{STATUS}/flags/unit"), Error).await;
    assert_no_pass_was_posted(&scene, &failing);
}

#[tokio::test]
async fn an_informational_status_passes_without_the_forges_answer() {
    let scene = Scene::new(Setup::GitHub).await;
    let (first, second) = (scene.push("main", &a_with("two")).await, scene.push("main", &a_with("three")).await);
    scene.repo.configure(json!({"min_patch": null, "flags": {"unit": {"status": true, "informational": true}}})).await;
    scene.app.drain().await;
    scene.site.stand_in().keep_failing("GET", Fault::Status(400));
    scene.repo.upload(job(&first, "main", &a_with("two=1")).flag("unit")).await;
    scene.status(&first, Error).await;
    scene.named_status(&first, &format!("{STATUS}/flags/unit"), Success).await;

    scene.repo.configure(json!({"informational": true, "min_total": 100})).await;
    scene.repo.upload(job(&second, "main", &a_with("three=0")).flag("unit")).await;
    assert!(scene.status(&second, Success).await.starts_with("Failed min_total (informational)"));
}

#[tokio::test]
async fn the_administrator_sees_what_was_given_up_and_retries_it_all() {
    let (scene, head) = after_giving_up().await;
    let page = scene.app.admin(Method::GET, "/-/admin").send().await.unwrap().text().await.unwrap();
    let tile = format!("Failed deliveries{}and lookups", given_up(&scene).await);
    assert!(visible(&page).contains(&tile) && page.contains("Try all again"), "{}", visible(&page));
    json_of(scene.app.admin(Method::POST, "/api/v2/admin/failed-deliveries/retry")).await;
    scene.status(&head, Failure).await;
    scene.comment("0 of 1").await;
    assert_eq!(given_up(&scene).await, 0);
}

#[tokio::test]
async fn what_was_given_up_arrives_after_a_restart() {
    let (scene, head) = after_giving_up().await;
    let forges = [(FORGE.to_owned(), scene.site.config(&scene.app.url.parse().unwrap()).await)].into();
    let database = scene.app.database.connect_options().as_ref().clone();
    let _restarted = TestApp::on(database, Config { forges, ..Config::default() }, Role::All).await;
    scene.status(&head, Failure).await;
}

#[tokio::test]
async fn what_was_given_up_arrives_after_the_next_builds_status() {
    let (scene, head) = after_giving_up().await;
    let next = scene.push("main", &a_with("more")).await;
    scene.repo.upload(job(&next, "main", &a_with("more=1"))).await;
    scene.status(&next, Success).await;
    scene.status(&head, Failure).await;
}

#[tokio::test]
async fn a_proxys_page_does_not_count_as_delivered() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.site.stand_in().fail_once("/statuses/", Fault::ProxyPage);
    scene.report(pull_job(&head, &a_with("two=0"))).await;
    assert_eq!(scene.git.statuses(&head).await[0].state, Failure);
}
