//! Signing, retrying and giving up.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use coverline::Role;
use coverline_store::testing::fresh_database;
use reqwest::Method;
use serde_json::json;

use super::{Scene, add, allowing, receiver};
use crate::support::{Api, Job, Loopback, TestApp, assert_has, count, eventually, json_of};

/// Ends the pauses between attempts until no delivery is pending.
async fn hurry(api: &Api) {
    eventually(async || {
        let now = "update queue set run_at = now() where task = 'webhook' and leased_until is null";
        sqlx::query(now).execute(&api.database).await.unwrap();
        (api.count("queue").await == 0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_retry_is_the_same_signed_message_though_the_build_has_changed() {
    let scene = Scene::new(receiver(&[503]).await).await;
    let secret = scene.add("json", &["branch.failed", "branch.recovered"]).await["secret"].clone();
    scene.repo.configure(json!({"min_total": 100})).await;
    scene.repo.upload(Job::of("a", &[1, 0])).await;
    let first = scene.receiver.call(0).await;
    scene.repo.upload(Job::of("a", &[0, 1]).flag("late")).await;
    hurry(&scene.app).await;

    assert_eq!(scene.heard().await, ["branch.failed Change a", "branch.failed Change a", "branch.recovered Change a"]);
    let second = scene.receiver.call(1).await;
    assert_eq!((first.header("webhook-id"), &first.body), (second.header("webhook-id"), &second.body));
    assert_eq!(second.json()["data"]["lines"], count(1, 2));
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64.decode(&secret.as_str().unwrap()["whsec_".len()..]).unwrap());
    let signed = format!("{}.{}.{}", second.header("webhook-id"), second.header("webhook-timestamp"), second.body);
    assert_eq!(
        second.header("webhook-signature"),
        format!("v1,{}", BASE64.encode(hmac::sign(&key, signed.as_bytes())))
    );
    let retried = json!({"state": "delivered", "attempts": 2, "last_error": "It answered 503 Service Unavailable."});
    assert_has(&scene.deliveries().await, &json!([{"state": "delivered", "attempts": 1}, retried]));
}

#[tokio::test]
async fn the_tenth_failure_gives_up_until_a_maintainer_retries() {
    let scene = Scene::new(receiver(&[500; 10]).await).await;
    let id = scene.add("json", &["build.completed"]).await["id"].clone();
    scene.repo.upload(Job::of("a", &[1])).await;
    hurry(&scene.app).await;
    assert_has(&scene.deliveries().await, &json!([{"state": "failed", "attempts": 10, "retry_at": null}]));

    json_of(scene.app.admin(Method::POST, &format!("{}/{id}/retry", scene.route))).await;
    assert_has(&scene.deliveries().await, &json!([{"state": "delivered"}]));
    assert_eq!(scene.receiver.call(10).await.body, scene.receiver.call(0).await.body);
}

#[tokio::test]
async fn a_failure_that_was_given_up_is_not_sent_after_its_recovery() {
    let scene = Scene::new(receiver(&[410]).await).await;
    let id = scene.add("json", &["branch.failed", "branch.recovered"]).await["id"].clone();
    scene.repo.configure(json!({"min_total": 100})).await;
    for job in [Job::of("a", &[1, 0]), Job::of("b", &[1, 1]).parents(&["a"])] {
        scene.repo.upload(job).await;
        hurry(&scene.app).await;
    }
    json_of(scene.app.admin(Method::POST, &format!("{}/{id}/retry", scene.route))).await;
    assert_eq!(scene.heard().await, ["branch.failed Change a", "branch.recovered Change b"]);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let scene = Scene::new(receiver(&[307]).await).await;
    scene.add("json", &["build.completed"]).await;
    scene.repo.upload(Job::of("a", &[1])).await;
    let error = "It answered 307 Temporary Redirect. Redirects are not followed.";
    assert_has(&scene.deliveries().await, &json!([{"state": "failed", "last_error": error}]));
    assert_eq!(scene.receiver.calls().len(), 1);
}

#[tokio::test]
async fn a_receiver_that_never_answers_holds_up_no_build() {
    let scene = Scene::new(Loopback::start(|_, _| None).await).await;
    for _ in 0..20 {
        scene.add("json", &["build.completed"]).await;
    }
    scene.repo.upload(Job::of("a", &[1, 0])).await;
    scene.receiver.call(0).await;
    let receipt = scene.repo.upload(Job::of("b", &[1, 1])).await;
    assert_eq!(scene.app.get(&format!("/api/v2/builds/{}?wait=60", receipt["build_id"])).await["state"], "complete");
    assert_eq!(scene.app.count("webhook_deliveries where state = 'pending'").await, 40);
}

#[tokio::test]
async fn each_attempt_goes_by_the_configuration_of_its_time() {
    let (database, receiver, other) = (fresh_database().await, receiver(&[]).await, receiver(&[]).await);
    let start = async |allowed: &Loopback, key: &str| {
        let config = format!("{}accounts.secret_key = '{key}'", allowing(allowed));
        TestApp::on(database.clone(), toml::from_str(&config).unwrap(), Role::All).await
    };
    let app = start(&receiver, "the first key").await;
    let mut repo = app.repo("acme/shop").await;
    let route = format!("/api/v2/repos/{}/webhooks", repo.id);
    let id = add(&app, &route, &receiver, "json", &["build.completed"]).await["id"].clone();
    assert_eq!(app.count("webhooks where position('private-path' in encode(sealed, 'escape')) > 0").await, 0);
    app.server.stop().await;

    for (allowed, key, error) in [(&other, "the first key", "allow"), (&receiver, "another key", "secret_key")] {
        let app = start(allowed, key).await;
        repo.api = app.api.clone();
        repo.upload(Job::of(error, &[1])).await;
        app.drain().await;
        let delivery = app.get(&route).await["webhooks"][0]["deliveries"][0].clone();
        assert!(delivery["state"] == "failed" && delivery["last_error"].to_string().contains(error), "{delivery}");
        app.server.stop().await;
    }
    assert!(receiver.calls().is_empty());
    let app = start(&receiver, "the first key").await;
    json_of(app.admin(Method::POST, &format!("{route}/{id}/retry"))).await;
    app.drain().await;
    assert_eq!(receiver.calls().len(), 2);
}

#[tokio::test]
async fn what_is_pending_is_given_up_once_no_origin_is_allowed() {
    let (database, receiver) = (fresh_database().await, receiver(&[410]).await);
    let app = TestApp::on(database.clone(), toml::from_str(&allowing(&receiver)).unwrap(), Role::All).await;
    let repo = app.repo("acme/shop").await;
    let route = format!("/api/v2/repos/{}/webhooks", repo.id);
    let id = add(&app, &route, &receiver, "json", &["build.completed"]).await["id"].clone();
    repo.upload(Job::of("a", &[1])).await;
    app.drain().await;
    app.server.stop().await;

    let app = TestApp::on(database, toml::from_str("").unwrap(), Role::All).await;
    json_of(app.admin(Method::POST, &format!("{route}/{id}/retry"))).await;
    app.drain().await;
    let delivery = app.get(&route).await["webhooks"][0]["deliveries"][0].clone();
    assert!(delivery["state"] == "failed" && delivery["last_error"].to_string().contains("allow"), "{delivery}");
    assert_eq!(receiver.calls().len(), 1);
}
