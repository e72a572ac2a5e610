//! Renaming a repository, and removing a branch.

use reqwest::Method;
use serde_json::json;

use crate::support::{Job, TestApp, Visitor, assert_has, json_of, refusal_of};

#[tokio::test]
async fn a_renamed_repository_keeps_its_old_address_and_its_token() {
    let app = TestApp::start().await;
    let (repo, _other) = (app.repo("acme/shop").await, app.repo("acme/till").await);
    let mut admin = Visitor::administrator(&app).await;

    admin.submit("/github/acme/shop/-/rename", &[("path", "ACME/till")]).await.shows(409, "Another repository");
    admin.submit("/github/acme/shop/-/rename", &[("path", "a b")]).await.shows(422, r#"value="a b""#);
    assert_eq!(
        admin.submit("/github/acme/shop/-/rename", &[("path", "acme/mall")]).await.location(),
        "/github/acme/mall"
    );
    let route = format!("/api/v2/repos/{}", repo.id);
    json_of(app.admin(Method::PUT, &format!("{route}/path")).json(&json!({"path": "acme/store"}))).await;

    repo.upload(Job::of("a", &[1, 0])).await;
    app.drain().await;
    assert!(app.page("/github/acme/shop").await.contains("<h1>acme/store</h1>"));
    assert!(app.page("/repos/github/acme/mall/badge.svg").await.contains("50%"));
    let entry = json!({"action": "repo_renamed", "detail": "Renamed acme/mall to acme/store."});
    assert_has(&app.get(&format!("{route}/audit")).await["entries"][0], &entry);
}

#[tokio::test]
async fn a_removed_branch_leaves_the_lists_and_its_builds_stay() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("b", &[1, 1]).parents(&["a"]).branch("old/topic")).await;
    app.drain().await;
    let (route, mut admin) = (format!("/api/v2/repos/{}", repo.id), Visitor::administrator(&app).await);

    assert!(!app.page("/github/acme/shop/-/branches").await.contains("Remove"));
    admin.open("/github/acme/shop/-/branches").await.shows(200, "Remove the branch");
    for _twice in 0..2 {
        let action = "/github/acme/shop/-/branches/delete?branch=old/topic&range=all&q=old";
        let removed = admin.submit(action, &[("name", "old/topic"), ("once", "key")]).await;
        assert_eq!(removed.location(), "/github/acme/shop/-/branches?range=all&q=old");
    }
    assert_has(&app.get(&format!("{route}/branches")).await["branches"], &json!([{"name": "main"}]));
    assert!(app.page("/repos/github/acme/shop/badge.svg?branch=old/topic").await.contains("unknown"));
    repo.expect("b", json!({"coverage": 100.0})).await;
    assert_eq!(app.get(&format!("{route}/audit")).await["entries"][0]["detail"], "Removed the branch old/topic.");
    for (name, status) in [("main", 409), ("old/topic", 404)] {
        assert_eq!(refusal_of(app.admin(Method::DELETE, &format!("{route}/branches?name={name}"))).await.0, status);
    }
}
