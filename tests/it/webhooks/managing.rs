//! Adding and deleting webhooks, by the API and the forms.

use reqwest::Method;
use serde_json::json;

use super::{Scene, receiver};
use crate::support::{Job, Visitor, refusal_of};

#[tokio::test]
async fn a_mistake_is_named_and_another_repositorys_webhook_is_out_of_reach() {
    let (scene, unlisted) = (Scene::new(receiver(&[]).await).await, receiver(&[]).await);
    let allowed = &scene.receiver.url;
    for (new, words) in [
        (json!({"url": unlisted.url}), "[webhooks] allow"),
        (json!({"url": "/hook"}), "https://"),
        (json!({"url": allowed, "events": []}), "at least one event"),
        (json!({"url": allowed, "events": ["push"]}), "branch.recovered"),
    ] {
        let (status, message) = refusal_of(scene.app.admin(Method::POST, &scene.route).json(&new)).await;
        assert!(status == 422 && message.contains(words), "{message}");
    }
    let (id, other) = (scene.add("json", &["build.completed"]).await["id"].clone(), scene.app.repo("acme/tool").await);
    for (method, tail) in [(Method::DELETE, ""), (Method::POST, "/retry")] {
        let route = format!("/api/v2/repos/{}/webhooks/{id}{tail}", other.id);
        assert_eq!(refusal_of(scene.app.admin(method, &route)).await.0, 404);
    }
}

#[tokio::test]
async fn the_page_adds_one_shows_its_last_error_and_deletes_it() {
    let scene = Scene::new(receiver(&[410, 410]).await).await;
    scene.app.owner("acme").await;
    let mut admin = Visitor::administrator(&scene.app).await;
    let url = format!("{}/private-path", scene.receiver.url);
    for (id, page) in [(1, "/github/acme/shop/-/webhooks"), (2, "/github/acme/-/webhooks")] {
        admin
            .submit(page, &[("url", &url), ("format", "slack")])
            .await
            .shows(422, "at least one event")
            .shows(422, &url);
        admin.submit(page, &[("url", &url), ("format", "slack"), ("build.completed", "on")]).await.shows(200, "whsec_");
        scene.repo.upload(Job::of(page, &[1])).await;
        scene.app.drain().await;
        let shown = admin.open(page).await;
        shown.shows(200, "It answered 410 Gone.").shows(200, "Try again now");
        assert!(!shown.text.contains("whsec_") && !shown.text.contains("private-path"));
        assert_eq!(admin.submit(&format!("{page}/{id}/delete"), &[("confirmed", "true")]).await.location(), page);
    }
    assert_eq!(scene.app.count("webhook_deliveries").await, 0);
    let log = scene.app.get(&format!("/api/v2/repos/{}/audit", scene.repo.id)).await.to_string();
    assert!(log.contains("webhook_added") && log.contains("webhook_deleted") && !log.contains("private-path"), "{log}");
}
