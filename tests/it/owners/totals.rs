//! An owner's totals and its list of repositories.

use chrono::{TimeDelta, Utc};
use coverline_core::count::Measure;
use coverline_core::import::{HISTORY_ROUTE, HistoryPage, PastBuild, PastCoverage, Service, Source};
use coverline_core::wire::REPOSITORY_HEADER;
use coverline_core::{BranchName, Count};
use reqwest::Method;
use serde_json::json;

use super::{paths, private_repo};
use crate::support::{Job, TestApp, Visitor, assert_has, count, json_of, sha, visible};

#[tokio::test]
async fn repositories_come_by_need_and_only_those_that_the_viewer_may_see_count() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    app.repo("acme/empty").await;
    let (failing, tested) = (app.repo("acme/web/failing").await, app.repo("acme/tested").await);
    failing.configure(json!({"min_total": 90})).await;
    failing.upload(Job::of("a", &[1, 0])).await;
    tested.upload(Job::of("a", &[1, 1, 1])).await;
    tested.upload(Job::of("b", &[0, 0, 0]).branch("topic")).await;
    private_repo(&app, "acme/secret").await.upload(Job::of("a", &[1, 0, 0, 0, 0])).await;
    app.repo("acmes/other").await.upload(Job::of("a", &[0])).await;
    app.drain().await;

    let whole = app.get(&owner.route).await;
    assert_has(&whole, &json!({"lines": count(5, 10), "coverage": 50.0}));
    assert_eq!(paths(&whole), ["acme/web/failing", "acme/secret", "acme/tested", "acme/empty"]);
    let public = json_of(app.request(Method::GET, &owner.route)).await;
    assert_has(&public, &json!({"lines": count(4, 5), "coverage": 80.0}));
    assert_eq!(paths(&public), ["acme/web/failing", "acme/tested", "acme/empty"]);
    let page = visible(&app.page("/github/acme").await);
    assert!(page.contains("4 of 5 covered") && page.contains("1 failing") && !page.contains("secret"), "{page}");
}

#[tokio::test]
async fn an_owner_with_nothing_to_show_looks_like_none() {
    let app = TestApp::start().await;
    app.owner("acme").await;
    private_repo(&app, "acme/secret").await;
    let mut stranger = Visitor::new(&app);
    for page in ["", "/-/settings", "/-/builds", "/-/nothing"] {
        let (hidden, missing) = (
            stranger.open(&format!("/github/acme{page}")).await,
            stranger.open(&format!("/github/nobody{page}")).await,
        );
        assert_eq!((hidden.status, hidden.text), (404, missing.text));
    }
}

#[tokio::test]
async fn the_trend_adds_up_each_default_branch_as_it_stood() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    let (shop, secret) = (app.repo("acme/shop").await, private_repo(&app, "acme/secret").await);
    let aged = |days, job: Job| job.with(|job| job.commit.committed_at = Some(Utc::now() - TimeDelta::days(days)));
    shop.upload(aged(25, Job::of("a", &[1, 0, 0, 0]).parents(&[]))).await;
    shop.upload(aged(18, Job::of("topic", &[0, 0, 0, 0]).parents(&["a"]).branch("topic"))).await;
    shop.upload(aged(10, Job::of("b", &[1, 1, 1, 0]).parents(&["a"]))).await;
    shop.upload(aged(1, Job::of("c", &[1, 1, 1, 1]).parents(&["b"]))).await;
    secret.upload(aged(18, Job::of("a", &[1, 0]).parents(&[]))).await;
    app.drain().await;

    let route = format!("{}/trend", owner.route);
    let points = |sums: [(u64, u64, u64); 4]| json!({"points": sums.map(|(repos, covered, total)| json!({"repos": repos, "covered": covered, "total": total}))});
    assert_has(&app.get(&route).await, &points([(1, 1, 4), (2, 2, 6), (2, 4, 6), (2, 5, 6)]));
    let public = json_of(app.request(Method::GET, &route)).await;
    assert_has(&public, &points([(1, 1, 4), (1, 1, 4), (1, 3, 4), (1, 4, 4)]));
}

#[tokio::test]
async fn history_that_is_imported_with_the_owners_token_begins_the_trend() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    app.repo("acme/shop").await.upload(Job::of("a", &[1, 1, 1, 0])).await;
    let past = |days: i64, coverage| PastBuild {
        sha: sha(&format!("day {days}")),
        branch: BranchName::parse("main").unwrap(),
        date: Utc::now() - TimeDelta::days(days),
        message: None,
        author: None,
        coverage,
    };
    let counted = PastCoverage::Counted {
        lines: Count::new(1, 4),
        branches: Count::new(1, 2),
        measure: Measure::LinesAndBranches,
        files: 1,
    };
    let builds = vec![past(10, counted), past(18, PastCoverage::Percent(5.0))];
    let source =
        Source { service: Service::Coveralls, address: "https://coverage.example.com/github/acme/shop".to_owned() };
    let sending =
        app.request(Method::POST, HISTORY_ROUTE).bearer_auth(&owner.token).header(REPOSITORY_HEADER, "acme/shop");
    json_of(sending.json(&HistoryPage { source, builds, next_page: None })).await;
    app.drain().await;
    assert_has(&app.get(&format!("{}/trend", owner.route)).await, &json!({"points": [count(2, 6), count(3, 4)]}));
}
