//! Which builds changed settings apply to, and which of those are computed again.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Job, TestApp, TestRepo};

/// The verdict of each commit's build.
async fn verdicts(repo: &TestRepo, commits: &str) -> String {
    let mut verdicts = Vec::new();
    for commit in commits.split(' ') {
        verdicts.push(repo.build(commit).await["verdict"].as_str().unwrap().to_owned());
    }
    verdicts.join(" ")
}

fn half_covered(commit: &str, parents: &[&str]) -> Job {
    Job::of(commit, &[1, 0]).parents(parents)
}

/// More of them than one transaction takes on.
async fn add_many_heads(repo: &TestRepo, parent: &str) {
    join_all((1..=30).map(async |number| {
        repo.upload(half_covered(&format!("pull{number}"), &[parent]).pull(number)).await;
        repo.upload(half_covered(&format!("tip{number}"), &[parent]).branch(&format!("topic{number}"))).await;
    }))
    .await;
}

#[tokio::test]
async fn heads_that_the_default_branch_contains_stay_as_they_were_judged() {
    let app = TestApp::start().await;
    for has_many_heads in [false, true] {
        let repo = app.repo(&format!("acme/{has_many_heads}")).await;
        for job in [
            half_covered("root", &[]),
            half_covered("forwarded", &["root"]).branch("forwarded"),
            half_covered("forwarded", &["root"]),
            half_covered("merged", &["root"]).branch("merged"),
            half_covered("head", &["forwarded", "merged"]),
            half_covered("behind", &["root"]).branch("apart"),
            half_covered("apart", &["behind"]).branch("apart"),
            half_covered("pull", &["head"]).pull(99),
        ] {
            repo.upload(job).await;
        }
        if has_many_heads {
            add_many_heads(&repo, "head").await;
        }
        app.drain().await;
        repo.configure(json!({"min_total": 90})).await;
        assert_eq!(verdicts(&repo, "root forwarded merged behind").await, "passed passed passed passed");
        assert_eq!(verdicts(&repo, "head apart pull").await, "failed failed failed");
        let failed = format!("builds where repo_id = {} and summary -> 'any_check_failed' = 'true'", repo.id);
        assert_eq!(app.count(&failed).await, if has_many_heads { 63 } else { 3 });
    }
}

#[tokio::test]
async fn only_builds_whose_results_could_change_are_computed_again() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(half_covered("a", &[])).await;
    add_many_heads(&repo, "a").await;
    let own_gate = |job: &mut Job| job.commit.settings_file = Some("min_total = 10\n".to_owned());
    repo.upload(half_covered("own", &["a"]).branch("own").with(own_gate)).await;
    app.drain().await;
    sqlx::query("update builds set computed_at = '2100-01-01'").execute(&app.database).await.unwrap();
    let untouched = async || {
        app.drain().await;
        app.count("builds where computed_at = '2100-01-01'").await
    };

    repo.configure(json!({"comment": false, "status_name": "tests/coverage"})).await;
    assert_eq!(untouched().await, 62);
    assert_eq!(app.count("builds where status #>> '{settings,status_name}' = 'tests/coverage'").await, 62);

    repo.configure(json!({"min_total": 90})).await;
    assert_eq!(untouched().await, 1);
    assert_eq!(verdicts(&repo, "own tip1 pull30").await, "passed failed failed");
}

#[tokio::test]
async fn a_changed_file_reaches_many_pull_requests() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(half_covered("a", &[])).await;
    add_many_heads(&repo, "a").await;
    app.drain().await;
    repo.upload(half_covered("b", &["a"]).with(|job| job.commit.settings_file = Some("min_total = 90\n".to_owned())))
        .await;
    assert_eq!(verdicts(&repo, "a tip1 b pull1 pull30").await, "passed passed failed failed failed");
}
