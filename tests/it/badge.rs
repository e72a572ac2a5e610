//! The badge: what it says, how it is cached, and who may see it.

use coverline::Role;
use coverline::config::Config;
use coverline_store::testing::fresh_database;
use reqwest::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use reqwest::{Method, Response};
use serde_json::json;

use crate::support::{Api, Job, TestApp, json_of, numbered, refusal_of};

const SHOP: &str = "/repos/github/acme/shop/badge.svg";

async fn fetch(app: &Api, address: &str) -> Response {
    app.request(Method::GET, address).send().await.unwrap()
}

async fn image(app: &Api, address: &str) -> String {
    fetch(app, address).await.text().await.unwrap()
}

/// What a screen reader says.
async fn words(app: &Api, address: &str) -> String {
    let image = image(app, address).await;
    image.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0.to_owned()
}

#[tokio::test]
async fn the_badge_follows_its_branch_and_is_revalidated() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    assert_eq!(words(&app, SHOP).await, "coverage: unknown");

    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("t", &[1, 0, 0, 0]).branch("release/1.x")).await;
    app.drain().await;
    assert_eq!(words(&app, SHOP).await, "coverage: 50%");
    assert_eq!(words(&app, &format!("{SHOP}?branch=release/1.x")).await, "coverage: 25%");
    assert_eq!(words(&app, &format!("{SHOP}?branch=gone")).await, "coverage: unknown");
    assert_eq!(words(&app, &format!("{SHOP}?tag=v1.0")).await, "coverage: unknown");

    let first = fetch(&app, SHOP).await;
    assert!(first.headers()[CONTENT_TYPE].to_str().unwrap().starts_with("image/svg+xml"));
    assert!(first.headers()[CACHE_CONTROL].to_str().unwrap().contains("no-cache"));
    let revalidate = || app.request(Method::GET, SHOP).header(IF_NONE_MATCH, &first.headers()[ETAG]).send();
    assert_eq!(revalidate().await.unwrap().status(), 304);

    repo.upload(Job::of("b", &[[0].as_slice(), &[1; 999]].concat()).parents(&["a"])).await;
    app.drain().await;
    assert_eq!(revalidate().await.unwrap().status(), 200);
    assert_eq!(words(&app, SHOP).await, "coverage: 99%");
    assert_eq!(words(&app, &format!("{SHOP}?precision=2")).await, "coverage: 99.9%");
}

#[tokio::test]
async fn a_badge_can_show_a_flag_a_component_or_another_metric() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"components": {"web": {"paths": ["web/**"]}}})).await;
    repo.upload(Job::new("a", [numbered("api/a.py", &[1, 0, 0, 0])]).flag("unit")).await;
    repo.upload(Job::new("a", [numbered("web/b.py", &[1, 1, 1, 0])]).flag("e2e")).await;
    app.drain().await;

    for (query, expected) in [
        ("flag=unit", "unit coverage: 25%"),
        ("component=web&metric=lines", "web lines: 75%"),
        ("metric=branches", "branches: unknown"),
        ("flag=retired", "retired coverage: unknown"),
        ("label=%3Cb%3E&style=flat-square&branch=", "&lt;b&gt;: 50%"),
    ] {
        let image = image(&app, &format!("{SHOP}?{query}")).await;
        assert!(image.replace("&#60;", "&lt;").replace("&#62;", "&gt;").contains(expected), "{query}: {image}");
    }
    let with = async |thresholds| image(&app, &format!("{SHOP}?thresholds={thresholds}")).await;
    assert_eq!(with("10,50").await, with("10,20").await, "a threshold is inclusive");
    assert_ne!(with("10,50").await, with("10,51").await);
    for (query, hint) in
        [("thresholds=80,60", "60,80"), ("precision=9", "0 to 4"), ("flag=a&component=b", "Choose one")]
    {
        let (status, message) = refusal_of(app.request(Method::GET, &format!("{SHOP}?{query}"))).await;
        assert!(status == 422 && message.contains(hint), "{message}");
    }
}

#[tokio::test]
async fn nested_paths_and_addresses_without_a_forge_work() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "gitlab", "path": "acme/tools/shop", "visibility": "public"})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    app.drain().await;

    assert_eq!(words(&app, "/repos/gitlab/Acme/tools/shop/badge.svg").await, "coverage: 50%");
    assert_eq!(words(&app, "/repos/acme/tools/shop/badge.svg?service=gitlab").await, "coverage: 50%");
    assert_eq!(words(&app, "/repos/acme/tools/shop/badge.png").await, "coverage: 50%");
    assert_eq!(fetch(&app, "/repos/acme/tools/shop/badge.svg?service=github").await.status(), 404);
}

#[tokio::test]
async fn a_private_badge_needs_its_current_token() {
    let app = TestApp::start().await;
    let seen = async |address: &str| {
        let reply = fetch(&app, address).await;
        (reply.status(), reply.headers().get(ETAG).cloned(), reply.text().await.unwrap())
    };
    let absent = seen(SHOP).await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    let other = app.repo_with(json!({"forge": "github", "path": "acme/other", "visibility": "private"})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    app.drain().await;
    let address = async |method, id: i64| {
        let reply = json_of(app.admin(method, &format!("/api/v2/repos/{id}/badge-token"))).await;
        format!("{SHOP}?t={}", reply["badge_token"].as_str().unwrap())
    };

    let first = address(Method::GET, repo.id).await;
    assert_eq!(words(&app, &first).await, "coverage: 50%");
    let second = address(Method::POST, repo.id).await;
    assert_eq!(words(&app, &second).await, "coverage: 50%");
    for closed in [SHOP, "/repos/acme/shop/badge.svg", &first, &address(Method::GET, other.id).await] {
        assert_eq!(seen(closed).await, absent, "{closed}");
    }
    assert_eq!(refusal_of(app.request(Method::GET, &format!("/api/v2/repos/{}/badge-token", repo.id))).await.0, 404);
}

#[tokio::test]
async fn a_backlog_of_commits_leaves_the_badge_on_the_newest() {
    let database = fresh_database().await;
    let web = TestApp::on(database.clone(), Config::default(), Role::Web).await;
    let upload = |commit: u64| {
        let hits: Vec<_> = (0..10).map(|line| u64::from(line < commit)).collect();
        Job::of(&format!("c{commit}"), &hits).parents(&[&format!("c{}", commit - 1)])
    };
    // Each history comes in two bursts, and the second finds the first computed.
    let histories: [[&[u64]; 2]; 3] = [[&[1], &[2, 3, 4, 5, 6]], [&[1, 2], &[6, 4, 3, 5]], [&[6, 1], &[2, 3, 4, 5]]];
    let mut repos = Vec::new();
    for number in 0..histories.len() {
        repos.push(web.repo(&format!("acme/{number}")).await);
    }
    for burst in 0..2 {
        for (repo, history) in repos.iter().zip(histories) {
            for &commit in history[burst] {
                repo.upload(upload(commit)).await;
            }
        }
        let worker = TestApp::on(database.clone(), Config::default(), Role::Worker).await;
        web.drain().await;
        worker.server.stop().await;
    }
    for repo in repos {
        assert_eq!(words(&web, &format!("/repos/{}/badge.svg", repo.slug)).await, "coverage: 60%", "{}", repo.slug);
        repo.expect("c6", json!({"comparison": {"base": {"reason": "parent"}, "delta": 10.0}})).await;
    }
}

#[tokio::test]
async fn a_commit_that_does_not_complete_leaves_the_badge_on_a_merge_that_follows_it() {
    let database = fresh_database().await;
    let web = TestApp::on(database.clone(), Config::default(), Role::Web).await;
    let repo = web.repo("acme/shop").await;
    repo.configure(json!({"expected_jobs": 2})).await;
    let upload = async |job: Job| {
        repo.upload(job.clone().flag("unit")).await;
        repo.upload(job.flag("e2e")).await;
    };
    upload(Job::of("c0", &[0, 0]).parents(&[])).await;
    upload(Job::of("merge", &[1, 1]).parents(&["c0", "c3"])).await;
    upload(Job::of("c1", &[1, 0]).parents(&["c0"])).await;
    let worker = TestApp::on(database.clone(), Config::default(), Role::Worker).await;
    web.drain().await;
    worker.server.stop().await;

    upload(Job::of("c2", &[1, 0]).parents(&["c1"])).await;
    repo.upload(Job::of("c3", &[1, 0]).parents(&["c2"]).flag("unit")).await;
    let _worker = TestApp::on(database, Config::default(), Role::Worker).await;
    repo.expect("c3", json!({"state": "open"})).await;
    assert_eq!(words(&web, SHOP).await, "coverage: 100%");
}
