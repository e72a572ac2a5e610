//! What the API says of a request that it cannot serve.

use reqwest::Method;
use serde_json::json;

use crate::support::{Job, TestApp, refusal_of};

#[tokio::test]
async fn an_unknown_route_and_a_missing_permission_are_named_as_such() {
    let app = TestApp::start().await;
    let (status, message) = refusal_of(app.admin(Method::GET, "/api/v2/bilds/1")).await;
    assert!(status == 404 && message.starts_with("There is no such route"), "{message}");

    let private = async |path| app.repo_with(json!({"forge": "github", "path": path, "visibility": "private"})).await;
    let (repo, other) = (private("acme/shop").await, private("acme/till").await);
    repo.upload(Job::of("a", &[1])).await;
    let route = format!("/api/v2/builds/{}/recompute", repo.build("a").await["id"]);
    let (status, message) = refusal_of(repo.post(&route)).await;
    assert!(status == 403 && message.starts_with("An upload token can read only"), "{message}");
    assert_eq!(refusal_of(other.post(&route)).await, (404, "There is no such build.".to_owned()));
}

#[tokio::test]
async fn a_mistake_in_a_body_or_a_query_is_put_in_plain_words() {
    let app = TestApp::start().await;
    let route = format!("/api/v2/repos/{}", app.repo("acme/shop").await.id);
    for (body, expected) in [
        (json!({"visibility": "open"}), " in `visibility`: it must be `public` or `private`."),
        (json!({"settings": 3}), " in `settings`: it must be an object."),
        (json!({"colour": 3}), " in `colour`: there is no such field; use one of `settings`, "),
        (json!("all"), ": it must be an object."),
    ] {
        let (_, message) = refusal_of(app.admin(Method::PATCH, &route).json(&body)).await;
        assert!(message.starts_with(&format!("The body has a mistake{expected}")), "{message}");
    }
    let lacking = app.admin(Method::POST, "/api/v2/repos").json(&json!({"forge": "github"}));
    assert_eq!(refusal_of(lacking).await.1, "The body has a mistake: `path` is required.");
    let (_, message) = refusal_of(app.admin(Method::GET, &format!("{route}/flaky?skip=few"))).await;
    assert_eq!(message, "The address has a mistake in `skip`: it must be a whole number.");
}

#[tokio::test]
async fn a_wrong_setting_is_put_in_plain_words_and_names_its_component() {
    let app = TestApp::start().await;
    let route = format!("/api/v2/repos/{}", app.repo("acme/shop").await.id);
    for (settings, key, problem) in [
        (json!({"ignore": "gen"}), "ignore", "\"gen\" is not a list"),
        (json!({"ignore": {"gen": true}}), "ignore", "an object is not a list"),
        (json!({"comment": 3}), "comment", "3 is not true or false"),
        (json!({"expected_jobs": -1}), "expected_jobs", "-1 is not a whole number from 0 to 4 billion"),
        (json!({"flags": {"e2e": {}, "unit": 1.5}}), "flags.unit", "1.5 is not an object"),
        (json!({"components": {"api": {"min_total": 1}}}), "components.api", "`api` needs `paths`"),
    ] {
        let (_, message) = refusal_of(app.admin(Method::PATCH, &route).json(&json!({"settings": settings}))).await;
        assert_eq!(message, format!("Nothing was changed: the setting `{key}` is wrong: {problem}."));
    }
}

#[tokio::test]
async fn a_wrong_method_is_refused_with_the_right_ones() {
    let app = TestApp::start().await;
    let reply = app.admin(Method::GET, "/api/v2/builds/1/recompute").send().await.unwrap();
    assert!(reply.status() == 405 && reply.headers()["allow"] == "POST");
    assert!(reply.text().await.unwrap().contains("does not take that method"));
}
