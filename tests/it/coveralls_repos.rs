//! Coveralls' `/api/repos`, as provisioning scripts use it.

use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::support::{ADMIN_TOKEN, Api, TestApp, assert_has, json_of, refusal_of};

const REPO: &str = "/api/repos/github/acme/web/shop";

fn call(api: &Api, method: Method, route: &str) -> RequestBuilder {
    api.request(method, route).header("authorization", format!("token {ADMIN_TOKEN}"))
}

fn job(api: &Api, token: &str) -> RequestBuilder {
    let job = json!({"repo_token": token, "source_files": [{"name": "a.py", "coverage": [1, 0]}]});
    api.request(Method::POST, "/api/v1/jobs").json(&job)
}

#[tokio::test]
async fn a_script_adds_configures_and_deletes_a_repository() {
    let app = TestApp::start().await;
    let fields = json!({"service": "github", "name": "acme/web/shop", "comment_on_pull_requests": false,
        "send_build_status": true, "commit_status_fail_threshold": 80.5, "commit_status_fail_change_threshold": null});
    let mut wrong = fields.clone();
    wrong["commit_status_fail_threshold"] = json!(180);
    assert_eq!(refusal_of(call(&app, Method::POST, "/api/repos").json(&json!({"repo": wrong}))).await.0, 422);
    let created = call(&app, Method::POST, "/api/repos").json(&json!({"repo": fields})).send().await.unwrap();
    assert_eq!(created.status(), 201);
    assert_has(&created.json().await.unwrap(), &json!({"repo": fields}));
    let (status, message) = refusal_of(call(&app, Method::POST, "/api/v1/repos").json(&json!({"repo": fields}))).await;
    assert!(status == 422 && message.contains("has already been taken"), "{status}: {message}");

    let change = json!({"repo": {"commit_status_fail_change_threshold": 0.5, "send_build_status": false}});
    assert_has(&json_of(call(&app, Method::PUT, REPO).json(&change)).await, &change);
    let read = json_of(app.request(Method::GET, REPO).query(&[("access_token", ADMIN_TOKEN)])).await;
    let settings = json!({"min_total": 80.5, "max_drop": 0.5, "comment": false, "informational": true});
    assert_has(
        &app.get(&format!("/api/v2/repos/{}", read["id"])).await,
        &json!({"visibility": "private", "settings": settings}),
    );

    json_of(call(&app, Method::DELETE, &REPO.replace("/api/", "/api/v1/"))).await;
    assert_eq!(refusal_of(call(&app, Method::GET, REPO)).await.0, 404);
}

#[tokio::test]
async fn a_quoted_value_means_the_same() {
    let app = TestApp::start().await;
    app.repo("acme/web/shop").await;
    let quoted = json!({"send_build_status": "false", "commit_status_fail_threshold": "85.5"});
    let plain = json!({"send_build_status": false, "commit_status_fail_threshold": 85.5});
    let changed = json_of(call(&app, Method::PUT, REPO).json(&json!({"repo": quoted}))).await;
    assert_has(&changed["repo"], &plain);
    // An unset variable must not turn a gate off.
    let wrong = json!({"repo": {"commit_status_fail_threshold": ""}});
    assert_eq!(refusal_of(call(&app, Method::PUT, REPO).json(&wrong)).await.0, 422);
}

#[tokio::test]
async fn the_token_that_is_read_stays_the_same_and_works_until_the_upload_token_is_replaced() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/web/shop").await;
    let read = async || json_of(call(&app, Method::GET, REPO)).await["token"].as_str().unwrap().to_owned();
    let token = read().await;
    assert_eq!(read().await, token);
    json_of(job(&app, &token)).await;
    json_of(job(&app, &repo.token)).await;

    json_of(app.admin(Method::POST, &format!("/api/v2/repos/{}/upload-token", repo.id))).await;
    assert_eq!(refusal_of(job(&app, &token)).await.0, 422);
    json_of(job(&app, &read().await)).await;
    assert_eq!(refusal_of(job(&app, &token)).await.0, 422);
}
