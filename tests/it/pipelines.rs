//! CI as teams run it: matrices, cancelled pipelines, containers, merge queues and force-pushes.

use coverline_core::Label;
use serde_json::json;

use crate::support::{Checkout, Job, TestApp, count, json_of, lcov, numbered, run, sha};

#[tokio::test]
async fn a_later_attempt_keeps_a_job_that_measured_other_files() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (attempt, path, hits) in [(1, "api.py", [0, 0]), (2, "web.js", [1, 0]), (3, "web.js", [0, 1])] {
        repo.upload(Job::new("a", [numbered(path, &hits)]).flag("unit").with(|job| job.facts.attempt = Some(attempt)))
            .await;
    }
    repo.expect("a", json!({"lines": count(1, 4)})).await;
}

#[tokio::test]
async fn equal_legs_of_a_matrix_each_count_as_an_expected_job() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"expected_jobs": 2})).await;
    for (leg, state) in [("linux", "open"), ("linux", "open"), ("mac", "complete")] {
        repo.upload(Job::of("a", &[1]).with(|job| job.facts.leg = Label::parse(leg))).await;
        repo.expect("a", json!({"state": state})).await;
    }
    repo.expect("a", json!({"hits_per_line": 1.0})).await;
}

#[tokio::test]
async fn a_whole_new_run_closes_the_cancelled_one() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let shard = |run, flag, hits: &[u64]| Job::of("a", hits).run(run).flag(flag).parallel();
    repo.upload(shard("cancelled", "unit", &[1, 0])).await;
    repo.upload(shard("other", "e2e", &[0, 1])).await;
    repo.finish("other").await;
    repo.expect("a", json!({"state": "open"})).await;
    repo.upload(shard("again", "unit", &[1, 0])).await;
    repo.finish("again").await;
    repo.expect("a", json!({"lines": count(2, 2)})).await;
}

#[tokio::test]
async fn each_machines_own_merge_is_one_tested_commit_within_a_run() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let merge = |commit, hits: &[u64]| Job::of(commit, hits).parents(&["head", "target"]).pull(7).run("1").parallel();
    repo.upload(merge("first", &[1, 0])).await;
    repo.upload(merge("second", &[0, 1])).await;
    let finish = json!({"commit": merge("third", &[]).commit, "finish": {"run": "1"}});
    json_of(repo.post("/api/v2/uploads/finish").json(&finish)).await;
    repo.expect("first", json!({"lines": count(2, 2)})).await;
    repo.upload(merge("next", &[0, 1]).run("2")).await;
    assert_eq!(repo.builds("").await.len(), 2);
    repo.expect("next", json!({"state": "open", "commit": {"sha": sha("next")}})).await;
}

#[test]
fn only_the_ci_workspace_is_trusted_when_another_user_owns_the_checkout() {
    let (checkout, elsewhere) = (Checkout::new(), tempfile::tempdir().unwrap());
    checkout.write("lcov.info", &lcov("cart.py", &[1, 0]));
    let in_workspace = |workspace: &std::path::Path| {
        let mut upload = checkout.command(env!("CARGO_BIN_EXE_coverline"), "upload lcov.info --dry-run");
        // Git's own switch for testing this without a second user.
        upload
            .env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_WORKSPACE", workspace);
        run(upload)
    };
    let (trusted, refused) = (in_workspace(checkout.folder.path()), in_workspace(elsewhere.path()));
    assert_eq!(trusted.status, 0, "{}", trusted.stderr);
    assert!(refused.status == 2 && refused.stderr.contains("dubious ownership"), "{}", refused.stderr);
}
