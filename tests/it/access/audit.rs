//! The audit log.

use reqwest::Method;
use serde_json::{Value, json};

use super::allow_forks;
use crate::support::{Job, TestApp, Visitor, json_of, refusal_of, sha};

fn column<'a>(log: &'a Value, name: &str) -> Vec<&'a str> {
    log["entries"].as_array().unwrap().iter().rev().map(|entry| entry[name].as_str().unwrap()).collect()
}

#[tokio::test]
async fn what_was_done_is_recorded_and_what_was_refused_or_changed_nothing_is_not() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let of_repo = format!("/api/v2/repos/{}", repo.id);
    repo.configure(json!({"min_total": 90})).await;
    repo.configure(json!({"min_total": 90})).await;
    let half_wrong = json!({"visibility": "private", "settings": {"min_total": "most"}});
    refusal_of(app.admin(Method::PATCH, &of_repo).json(&half_wrong)).await;
    repo.upload(Job::of("c1", &[1, 0])).await;
    let build = repo.build("c1").await;
    let waiver = format!("/api/v2/builds/{}/waiver", build["id"]);
    json_of(app.admin(Method::PUT, &waiver).json(&json!({"reason": "A <b>hot</b> fix"}))).await;
    json_of(app.admin(Method::DELETE, &waiver)).await;
    allow_forks(&repo).await;
    json_of(app.admin(Method::POST, &format!("{of_repo}/upload-token"))).await;
    json_of(app.admin(Method::PATCH, &of_repo).json(&json!({"visibility": "private"}))).await;

    let log = app.get(&format!("{of_repo}/audit")).await;
    let build = format!("build {} (commit {})", build["id"], sha("c1").short());
    let mut details = column(&log, "detail");
    assert!(details.remove(1).starts_with("Changed min_total from unset to 90"), "{log}");
    let expected = [
        "Added the repository as public.",
        &format!("Waived the verdict of {build}: A <b>hot</b> fix"),
        &format!("Withdrew the waiver of {build}."),
        "Changed fork_uploads from false to true.",
        "Replaced the upload token.",
        "Made the repository private.",
    ];
    assert_eq!(details, expected);
    assert_eq!(column(&log, "actor"), ["the administrator"; 7]);
    let mut visitor = Visitor::administrator(&app).await;
    visitor.open("/github/acme/shop/-/audit").await.shows(200, "A &#60;b&#62;hot");
}

#[tokio::test]
async fn a_long_log_comes_in_pages() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for jobs in 1..=50 {
        repo.configure(json!({"expected_jobs": jobs})).await;
    }
    let route = format!("/api/v2/repos/{}/audit", repo.id);
    let first = app.get(&route).await;
    let rest = app.get(&format!("{route}?before={}", first["next"])).await;
    assert_eq!(column(&first, "action"), ["setting_changed"; 50]);
    assert_eq!((column(&rest, "action"), &rest["next"]), (vec!["repo_added"], &Value::Null));
}
