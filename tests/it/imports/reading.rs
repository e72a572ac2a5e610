//! What is read from each service, and where tokens go.

use axum::response::{IntoResponse, Redirect};
use serde_json::json;

use super::services::{self, TOKEN, changed, codecov_commit, coveralls_build};
use super::{import, trend};
use crate::support::{Loopback, TestApp, assert_has, count, refusal_of, sha};

#[tokio::test]
async fn an_import_goes_on_where_it_stopped_and_a_repeat_adds_nothing() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let source = services::coveralls((1..=12).rev().map(coveralls_build).collect(), Some(1)).await;
    let command = format!("coveralls --from {}/github/acme/shop/", source.url);

    let stopped = import(&repo, &command, TOKEN).await;
    assert!(stopped.status == 3 && stopped.stderr.contains("Imported 10 builds so far"), "{}", stopped.stderr);
    assert!(
        import(&repo, &command, TOKEN).await.stdout.starts_with("Imported 2 builds from Coveralls. Already here: 0.")
    );
    assert!(
        import(&repo, &command, TOKEN).await.stdout.starts_with("Imported 0 builds from Coveralls. Already here: 12.")
    );
    assert_eq!(
        Vec::from_iter(source.calls().iter().map(|call| call.param("page").unwrap())),
        ["1", "2", "2", "1", "2"]
    );
    assert_eq!(trend(&repo, "", "covered").await, json!(Vec::from_iter(1..=12)));
    assert!(
        source
            .calls()
            .iter()
            .all(|call| !format!("{call:?}").contains(&repo.token)
                && !call.header("authorization").contains(&repo.token))
    );
}

#[tokio::test]
async fn each_of_coveralls_builds_keeps_the_percentage_that_it_showed() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let test_merge = format!("Merge {} into {}", sha("head"), sha("base"));
    let builds = [
        json!({"covered_percent": null}),
        json!({"commit_message": test_merge}),
        json!({"branch": "refs/tags/v1"}),
        json!({"branch": "side"}),
        json!({"covered_branches": 16, "relevant_branches": 20, "covered_percent": 50.0, "commit_message": "A\u{0}B"}),
        json!({"commit_sha": sha("day4")}),
        json!({"covered_branches": 16, "relevant_branches": 20}),
        json!({"covered_lines": null, "relevant_lines": null, "covered_percent": 87.5}),
    ];
    let builds = (1..=8).rev().zip(&builds).map(|(day, fields)| changed(coveralls_build(day), fields));
    let source = services::coveralls(builds.collect(), None).await;

    let ran = import(&repo, &format!("coveralls --from {}/github/acme/shop", source.url), TOKEN).await;
    let told = "Imported 4 builds from Coveralls. Already here: 1. Left out, with no branch or no totals: 3.\n";
    assert_eq!(ran.stdout, told, "{}", ran.stderr);
    assert_eq!(trend(&repo, "", "coverage").await, json!([87.5, 10.0, 50.0]));
    assert_eq!(trend(&repo, "", "total").await, json!([0, 20, 40]));
    assert_eq!(trend(&repo, "metric=lines", "coverage").await, json!([10.0, 20.0]));
    assert_eq!(trend(&repo, "branch=side", "coverage").await, json!([25.0]));
    repo.expect("day1", json!({"coverage": 87.5, "lines": count(0, 0), "imported_from": "coveralls"})).await;
}

#[tokio::test]
async fn codecovs_commits_are_read_from_its_own_origin_alone() {
    let app = TestApp::start().await;
    let (repo, elsewhere) = (app.repo("acme/shop").await, Loopback::start(|_, _| Some(().into_response())).await);
    let commits = [
        json!({"state": "pending"}),
        json!({"totals": null}),
        json!({"branch": "side"}),
        json!({"author": null}),
        json!({}),
    ];
    let commits = (1..=5).rev().zip(&commits).map(|(day, fields)| changed(codecov_commit(day), fields));
    let source = services::codecov(commits.collect(), elsewhere.url.clone()).await;

    let ran = import(&repo, &format!("codecov --from {}/gh/acme/shop --branch main", source.url), TOKEN).await;
    assert!(ran.stdout.starts_with("Imported 2 builds from Codecov."), "{}", ran.stderr);
    assert!(elsewhere.calls().is_empty());
    let commit = json!({"author": "demo", "message": "Day 1", "committed_at": "2024-01-01T12:00:00.123456Z"});
    assert_has(&repo.builds("").await[1], &json!({"lines": count(1, 20), "files": 3, "commit": commit}));
}

#[tokio::test]
async fn a_refusal_names_the_remedy_and_never_the_token() {
    let app = TestApp::start().await;
    let (repo, source) = (app.repo("acme/shop").await, services::coveralls(Vec::new(), None).await);
    let moved = Loopback::start(|call, _| Some(Redirect::to(&format!("/new{}", call.uri)).into_response())).await;
    for (from, token, words) in [
        (format!("{}/github/acme/shop", source.url), "", "403 Forbidden. Check --from and, for a private repository"),
        (format!("{}/github/acme/shop", source.url), repo.token.as_str(), "is the same as COVERLINE_TOKEN"),
        (format!("{}/github/acme/shop", moved.url), TOKEN, "redirects to /new/github/acme/shop.json."),
        (format!("{}/acme?repo_token={TOKEN}", source.url), "", "give the repository's page"),
    ] {
        let ran = import(&repo, &format!("coveralls --from {from}"), token).await;
        assert!(ran.status == 2 && ran.stderr.contains(words) && !ran.stderr.contains(TOKEN), "{}", ran.stderr);
    }
    assert_eq!((source.calls().len(), moved.calls().len()), (1, 1));

    let past =
        json!({"sha": sha("a"), "branch": "main", "date": "2024-01-01T00:00:00Z", "coverage": {"percent": 101.0}});
    let page = json!({"source": {"service": "codecov", "address": ""}, "builds": [past]});
    assert_eq!(refusal_of(repo.post("/api/v2/uploads/history").json(&page)).await.0, 422);
}
