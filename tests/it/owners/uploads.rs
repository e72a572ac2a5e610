//! One token for all of an owner's repositories, in each protocol.

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::paths;
use crate::support::{Api, TestApp, assert_has, count, json_of, refusal_of, sha};

const REPORT: &str = "SF:a.py\nDA:1,1\nDA:2,0\nend_of_record\n";

fn raw_upload(api: &Api, token: &str, repo: &str) -> RequestBuilder {
    let query = [("repo", repo), ("branch", "main"), ("commit", &sha("a").to_string())];
    api.request(Method::POST, "/api/v2/uploads/raw").query(&query).bearer_auth(token).body(REPORT)
}

#[tokio::test]
async fn every_protocol_adds_the_repository_that_it_names_as_private() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    let (token, commit) = (&owner.token, sha("a").to_string());
    join_all(["acme/raw", "github/acme/raw.git", "ACME/Raw"].map(|name| json_of(raw_upload(&app, token, name)))).await;

    let files = json!([{"name": "a.py", "coverage": [1, 0]}]);
    let remotes = json!([{"name": "origin", "url": "git@example.com:acme/web/coveralls.git"}]);
    let job = json!({"repo_token": token, "service_number": "7", "parallel": true, "source_files": files,
        "git": {"head": {"id": commit}, "branch": "main", "remotes": remotes}});
    json_of(app.request(Method::POST, "/api/v1/jobs").json(&job)).await;
    let finish = json!({"repo_token": token, "repo_name": "acme/web/coveralls", "payload": {"build_num": "7"}});
    json_of(app.request(Method::POST, "/webhook").json(&finish)).await;

    let call = app.request(Method::POST, "/upload/github/acme:::web::::codecov/upload-coverage").bearer_auth(token);
    let begun = json_of(call.json(&json!({"commitid": commit, "branch": "main"}))).await;
    let query = [("slug", "acme/legacy"), ("commit", &commit), ("branch", "main"), ("token", token)];
    let legacy = app.request(Method::POST, "/upload/v4").query(&query).send().await.unwrap().text().await.unwrap();
    for location in [begun["raw_upload_location"].as_str().unwrap(), legacy.lines().nth(1).unwrap()] {
        let report = format!("# path=lcov.info\n{REPORT}<<<<<< EOF\n");
        let put = app.request(Method::PUT, location.strip_prefix(&app.url).unwrap()).body(report);
        put.send().await.unwrap().error_for_status().unwrap();
    }

    app.drain().await;
    let whole = app.get(&owner.route).await;
    let added: Vec<_> = paths(&whole).into_iter().map(str::to_lowercase).collect();
    assert_eq!(added, ["acme/legacy", "acme/raw", "acme/web/codecov", "acme/web/coveralls"]);
    assert_eq!(whole["lines"], count(4, 8));
    assert_eq!(app.count("repos where visibility = 'private'").await, 4);
    let log = app.get(&format!("/api/v2/repos/{}/audit", whole["repos"][0]["id"])).await;
    assert_has(&log, &json!({"entries": [{"actor": "the upload token of acme", "action": "repo_added"}]}));
}

#[tokio::test]
async fn the_token_reaches_nothing_outside_its_owner() {
    let app = TestApp::start().await;
    let (owner, _nested) = (app.owner("acme").await, app.owner("acme/web").await);
    let moved = app.repo("acme/moved").await;
    let renaming = app.admin(Method::PUT, &format!("/api/v2/repos/{}/path", moved.id));
    json_of(renaming.json(&json!({"path": "other/moved"}))).await;
    for (name, status) in [
        ("acmex/new", 403),
        ("acme", 403),
        ("gitlab/acme/new", 403),
        ("other/moved", 403),
        ("acme/moved", 403),
        ("acme/../other", 422),
        ("acme/a b", 422),
        ("", 422),
        ("acme/web", 409),
    ] {
        assert_eq!(refusal_of(raw_upload(&app, &owner.token, name)).await.0, status, "{name}");
    }
    assert_eq!(app.count("repos").await, 1);

    let receipt = json_of(raw_upload(&app, &owner.token, "acme/shop")).await;
    let read = |route: String| app.request(Method::GET, &route).bearer_auth(&owner.token);
    json_of(read(format!("/api/v2/builds/{}", receipt["build_id"]))).await;
    assert_eq!(refusal_of(read(format!("/api/v2/builds/{}/file?path=a.py", receipt["build_id"]))).await.0, 403);

    let replaced = json_of(app.admin(Method::POST, &format!("{}/upload-token", owner.route))).await;
    assert_eq!(refusal_of(raw_upload(&app, &owner.token, "acme/shop")).await.0, 401);
    json_of(raw_upload(&app, replaced["upload_token"].as_str().unwrap(), "acme/shop")).await;
}
