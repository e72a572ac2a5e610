//! A commit's author and date, and the order that dates give a branch's history.

use serde_json::{Value, json};

use crate::coveralls;
use crate::support::{Checkout, Job, TestApp, TestRepo, assert_has, json_of, lcov, sha, visible};

fn dated(commit: &str, day: &str) -> Job {
    Job::of(commit, &[1, 0]).with(|job| job.commit.committed_at = Some(format!("{day}T12:00:00Z").parse().unwrap()))
}

async fn assert_trend(repo: &TestRepo, range: &str, commits: &[&str]) {
    repo.api.drain().await;
    let trend = repo.api.get(&format!("/api/v2/repos/{}/trend?range={range}", repo.id)).await;
    let drawn: Value = trend["points"].as_array().unwrap().iter().map(|point| point["sha"].clone()).collect();
    assert_eq!(drawn, json!(Vec::from_iter(commits.iter().map(|name| sha(name)))), "expected {commits:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_uploader_sends_the_author_and_the_committers_date() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let checkout = Checkout::new().uploading_to(&repo).with("GIT_AUTHOR_NAME", "Demo Author");
    let checkout = checkout.with("GIT_COMMITTER_DATE", "2024-03-01T12:00:00+05:30");
    checkout.write("lcov.info", &lcov("cart.py", &[1, 0])).commit();

    let build = checkout.coverline("upload --wait --json").json();
    let commit = json!({"author": "Demo Author", "committer": "Demo", "committed_at": "2024-03-01T06:30:00Z"});
    assert_has(&build["commit"], &commit);
    let page = visible(&app.page(&format!("/builds/{}", build["id"])).await);
    assert!(page.contains("By Demo Author Committed 2024-03-01"), "{page}");
}

#[tokio::test]
async fn a_merge_is_by_its_author_or_by_nobody() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, author) in [("a", json!("Demo Author")), ("b", Value::Null)] {
        let head = json!({
            "id": sha(commit), "author_name": author, "committer_name": "GitHub", "committer_email": "noreply@github.com",
            "committed_at": "2024-03-01T12:00:00Z",
        });
        json_of(coveralls::post(&repo, &coveralls::job(&repo, commit, json!({"git": {"head": head}})))).await;
        let told = json!({"author": author, "committed_at": "2024-03-01T12:00:00Z"});
        let build = repo.expect(commit, json!({"commit": told})).await;
        let page = visible(&app.page(&format!("/builds/{}", build["id"])).await);
        assert!(page.contains("By Demo Author") == author.is_string() && !page.contains("By GitHub"), "{page}");
    }
}

#[tokio::test]
async fn a_backfilled_year_draws_as_a_year_in_whatever_order_it_comes() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("today", &[1, 1])).await;
    for (commit, day) in [("winter", "2024-12-01"), ("spring", "2024-04-01"), ("start", "2024-01-05")] {
        repo.upload(dated(commit, day)).await;
    }
    assert_trend(&repo, "recent", &["start", "spring", "winter", "today"]).await;
    assert_trend(&repo, "week", &["today"]).await;
    let page = app.page(&format!("/{}", repo.slug)).await;
    assert!(page.contains(">Jan 2024<") && page.contains(">Dec 2024<"), "{page}");
}

#[tokio::test]
async fn ancestry_outranks_a_wrong_clock_and_a_later_job_can_bring_the_date() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(dated("b", "2024-06-01")).await;
    repo.upload(dated("a", "2024-01-01").run("later")).await;
    repo.upload(dated("slow", "2024-05-01").parents(&["b"])).await;
    repo.upload(dated("fast", "2999-01-01").parents(&["slow"])).await;
    repo.upload(dated("unset", "1969-12-31")).await;

    assert_trend(&repo, "all", &["a", "b", "slow", "fast", "unset"]).await;
    repo.expect("unset", json!({"commit": {"committed_at": null}})).await;
}
