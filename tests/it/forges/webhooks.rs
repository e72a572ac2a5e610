//! What webhooks tell.

use coverline_forge::StatusState::{Failure, Success};
use coverline_forge::testing::Setup;
use reqwest::Method;
use serde_json::json;

use super::scene::{Scene, a_with, first_pull, job, pull_job};
use crate::support::forge::FORGE;
use crate::support::{assert_has, count, eventually, refusal_of};

coverline_forge::on_every_forge!(
    a_retargeted_pull_request_is_judged_again_and_a_closed_one_noted,
    a_rename_and_a_new_default_branch_are_followed
);

async fn scene_with_webhooks(setup: Setup) -> Scene {
    let scene = Scene::new(setup).await;
    scene.git.send_webhooks_to(&format!("{}/api/v2/forges/{FORGE}/webhook", scene.app.url).parse().unwrap()).await;
    scene
}

async fn a_retargeted_pull_request_is_judged_again_and_a_closed_one_noted(setup: Setup) {
    let scene = scene_with_webhooks(setup).await;
    let below = scene.open_pull(&a_with("two")).await;
    scene.git.branch("stack", &below);
    scene.push("stack", &[]).await;
    scene.report(job(&below, "stack", &a_with("two=0"))).await;
    let head = scene.push("topic", &a_with("two three")).await;
    let receipt = scene.repo.upload(pull_job(&head, &a_with("two=0 three=1"))).await;
    scene.status(&head, Failure).await;

    scene.git.retarget(first_pull(), "stack").await;
    scene.status(&head, Success).await;
    assert_has(&scene.settled(&receipt).await["comparison"], &json!({"base": {"sha": below}, "patch": count(1, 1)}));

    scene.git.close(first_pull()).await;
    let closed = async || {
        sqlx::query("select from pull_requests where closed_at is not null")
            .fetch_optional(&scene.app.database)
            .await
            .unwrap()
    };
    eventually(closed).await;
}

async fn a_rename_and_a_new_default_branch_are_followed(setup: Setup) {
    let mut scene = scene_with_webhooks(setup).await;
    scene.git.branch("trunk", &scene.root);
    scene.push("trunk", &[]).await;
    scene.git.set_default_branch("trunk").await;
    scene.git.rename().await;
    let commit = scene.push("trunk", &a_with("two")).await;
    eventually(async || {
        let repo = scene.app.get(&format!("/api/v2/repos/{}", scene.repo.id)).await;
        (repo["path"] == scene.git.path && repo["default_branch"] == "trunk").then_some(())
    })
    .await;
    scene.report(job(&commit, "trunk", &a_with("two=1"))).await;
    scene.status(&commit, Success).await;
    let old_badge = scene.app.request(Method::GET, &format!("/repos/{}/badge.svg", scene.repo.slug));
    assert!(old_badge.send().await.unwrap().text().await.unwrap().contains("100%"));
}

#[tokio::test]
async fn an_unsigned_webhook_is_refused() {
    let scene = Scene::new(Setup::GitHub).await;
    for (forge, expected) in [(FORGE, 401), ("unknown", 404)] {
        let request = scene.app.request(Method::POST, &format!("/api/v2/forges/{forge}/webhook"));
        assert_eq!(refusal_of(request.header("x-github-event", "push").json(&json!({}))).await.0, expected);
    }
}
