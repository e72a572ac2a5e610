//! Which events are raised, and what they say.

use coverline_core::upload::CommitFacts;
use coverline_forge::Visibility;
use coverline_forge::testing::Setup;
use reqwest::Method;
use serde_json::json;

use super::{Scene, add, allowing, receiver};
use crate::support::forge::FORGE;
use crate::support::{Job, TestApp, assert_has, count, json_of};

#[tokio::test]
async fn a_completed_build_is_sent_as_the_api_shows_it_and_again_only_with_news() {
    let scene = Scene::new(receiver(&[]).await).await;
    scene.add("json", &["build.completed"]).await;
    scene.repo.upload(Job::of("a", &[1, 0]).parallel()).await;
    assert!(scene.heard().await.is_empty());
    scene.repo.finish("a").await;
    let build = scene.repo.build("a").await;
    let body = scene.receiver.call(0).await.json();
    assert_has(&body, &json!({"type": "build.completed", "data": build}));
    assert_has(&body["data"]["repo"], &json!({"forge": "github", "path": "acme/shop"}));

    json_of(scene.app.admin(Method::POST, &format!("/api/v2/builds/{}/recompute", build["id"]))).await;
    assert_eq!(scene.heard().await.len(), 1);
    scene.repo.upload(Job::of("a", &[0, 1]).flag("late")).await;
    assert_eq!(scene.heard().await.len(), 2);
    assert_eq!(scene.receiver.call(1).await.json()["data"]["lines"], count(2, 2));
}

#[tokio::test]
async fn only_the_default_branchs_head_fails_and_recovers_and_each_only_once() {
    let scene = Scene::new(receiver(&[]).await).await;
    scene.add("json", &["branch.failed", "branch.recovered"]).await;
    scene.repo.configure(json!({"min_total": 100})).await;
    let jobs = [
        Job::of("a", &[1, 1]).parents(&["old"]),
        Job::of("pull", &[0, 0]).pull(7),
        Job::of("side", &[0, 0]).branch("side"),
        Job::of("old", &[0, 0]).parents(&[]),
        Job::of("b", &[1, 0]).parents(&["a"]),
        Job::of("c", &[0, 0]).parents(&["b"]),
        Job::of("d", &[1, 1]).parents(&["c"]),
        Job::of("e", &[1, 1, 0]).parents(&["d"]),
    ];
    for job in jobs {
        scene.repo.upload(job).await;
        scene.app.drain().await;
    }
    let waiver = format!("/api/v2/builds/{}/waiver", scene.repo.build("e").await["id"]);
    json_of(scene.app.admin(Method::PUT, &waiver).json(&json!({"reason": "Known"}))).await;
    let expected =
        ["branch.failed Change b", "branch.recovered Change d", "branch.failed Change e", "branch.recovered Change e"];
    assert_eq!(scene.heard().await, expected);
}

#[tokio::test]
async fn an_owners_webhook_hears_of_its_repositories_from_then_on_and_of_no_others() {
    let scene = Scene::new(receiver(&[]).await).await;
    scene.repo.upload(Job::of("before", &[1, 0])).await;
    scene.app.drain().await;
    let owner = scene.app.owner("acme").await;
    add(&scene.app, &format!("{}/webhooks", owner.route), &scene.receiver, "json", &["build.completed"]).await;
    scene.repo.configure(json!({"min_total": 100})).await;
    for path in ["acme/team/tool", "acme2/shop"] {
        scene.app.repo(path).await.upload(Job::of(path, &[1])).await;
    }
    assert_eq!(scene.heard().await, ["build.completed Change acme/team/tool"]);
}

#[tokio::test]
async fn users_text_stays_text_in_a_slack_message() {
    let scene = Scene::new(receiver(&[]).await).await;
    scene.add("slack", &["branch.failed"]).await;
    scene.repo.configure(json!({"min_total": 100})).await;
    let text = Some("<!channel> *now* & <https://example.com|here>".to_owned());
    scene
        .repo
        .upload(Job::of("a", &[1, 0]).with(|job| (job.commit.message, job.commit.author) = (text.clone(), text)))
        .await;

    let (build, message) = (scene.repo.build("a").await, scene.receiver.call(0).await.json());
    let headline = "The default branch failed. Coverage failed: 50%";
    let escaped = "&lt;!channel&gt; *now* &amp; &lt;https://example.com|here&gt;";
    let [url, sha, summary] =
        [&build["url"], &build["commit"]["sha"], &build["checks"][0]["summary"]].map(|it| it.as_str().unwrap());
    let plain = |text: String| json!({"type": "plain_text", "emoji": false, "text": text});
    let blocks = json!([
        {"type": "section", "text": {"type": "mrkdwn", "verbatim": true, "text": format!("*<{url}|{headline}>*")}},
        {"type": "section", "text": plain(format!("min_total: {summary}"))},
        {"type": "context", "elements": [plain(format!("acme/shop · main · {sha:.7} · {escaped} · by {escaped}"))]},
    ]);
    assert_eq!(message, json!({"text": format!("acme/shop: {headline}"), "mrkdwn": false, "blocks": blocks}));
}

#[tokio::test]
async fn a_build_is_sent_once_with_what_the_forge_adds() {
    let receiver = receiver(&[]).await;
    let (app, forge) = TestApp::with_forge(Setup::GitHub, &allowing(&receiver)).await;
    let there = forge.create_repo(Visibility::Public).await;
    let commit = CommitFacts { sha: Some(there.commit("main", &[("a.py", "a()\n")]).await), ..CommitFacts::default() };
    let repo = app.repo_with(json!({"forge": FORGE, "path": there.path, "visibility": "public"})).await;
    add(&app, &format!("/api/v2/repos/{}/webhooks", repo.id), &receiver, "json", &["build.completed"]).await;
    repo.upload(Job::of("a", &[1]).with(|job| job.commit = commit)).await;
    assert_has(&receiver.call(0).await.json()["data"], &json!({"verdict": "passed", "commit": {"author": "Demo"}}));
    app.drain().await;
    assert_eq!(receiver.calls().len(), 1);
}
