//! Which build a build is compared with, and which one speaks for a branch.

use coverline_core::upload::{Ancestor, NamedBase};
use serde_json::{Value, json};

use crate::support::{Job, TestApp, count, numbered, sha};

fn based_on(commit: &str, reason: &str) -> Value {
    json!({"comparison": {"base": {"sha": sha(commit), "reason": reason}}})
}

#[tokio::test]
async fn the_base_is_the_first_parent_whatever_the_upload_order() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("c", &[1, 1, 1]).parents(&["b", "side"])).await;
    repo.upload(Job::of("a", &[1, 0, 0]).parents(&[])).await;
    repo.expect("c", json!({"comparison": null})).await;
    repo.upload(Job::of("b", &[1, 1, 0]).parents(&["a"])).await;

    repo.expect("c", based_on("b", "parent")).await;
    repo.expect("b", json!({"comparison": {"base": {"sha": sha("a")}, "delta": 33.333}})).await;
    repo.expect("a", json!({"comparison": null})).await;
}

#[tokio::test]
async fn an_unfinished_parent_is_passed_over_until_it_finishes() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
    repo.upload(Job::of("b", &[1, 1]).parents(&["a"]).parallel()).await;
    repo.upload(Job::of("c", &[1, 1]).parents(&["b"])).await;
    repo.expect("c", json!({"comparison": {"base": {"sha": sha("a"), "reason": "ancestor", "commits_back": 1}}})).await;

    repo.finish("b").await;
    repo.expect("c", based_on("b", "parent")).await;
}

#[tokio::test]
async fn ancestry_that_comes_with_a_new_build_reaches_an_earlier_one() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
    repo.upload(Job::of("c", &[1, 1]).parents(&["unbuilt"])).await;
    repo.expect("c", based_on("a", "branch")).await;

    let news = Ancestor { sha: sha("unbuilt"), parents: vec![sha("a")] };
    repo.upload(Job::of("elsewhere", &[1, 1]).branch("topic").with(|job| job.commit.ancestry.push(news))).await;
    repo.expect("c", based_on("a", "ancestor")).await;
}

#[tokio::test]
async fn a_branch_base_gives_way_when_ancestry_shows_it_to_be_a_child() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("child", &[1, 1])).await;
    repo.upload(Job::of("parent", &[1, 0])).await;
    repo.expect("parent", based_on("child", "branch")).await;

    let news = Ancestor { sha: sha("child"), parents: vec![sha("parent")] };
    repo.upload(Job::of("next", &[1, 1]).parents(&["child"]).with(|job| job.commit.ancestry.push(news))).await;
    repo.expect("child", based_on("parent", "parent")).await;
    repo.expect("parent", json!({"comparison": null})).await;
}

#[tokio::test]
async fn builds_that_name_each_other_both_complete() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, other) in [("a", "b"), ("b", "a")] {
        repo.upload(
            Job::of(commit, &[1]).parents(&[]).with(|job| job.commit.base = Some(NamedBase::Commit(sha(other)))),
        )
        .await;
    }
    let builds = [repo.expect("a", json!({})).await, repo.expect("b", json!({})).await];
    assert_eq!(builds.iter().filter(|build| build["comparison"]["base"]["reason"] == "explicit").count(), 1);
}

#[tokio::test]
async fn a_pull_request_compares_with_its_newest_merge_base_and_moves_no_branch() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("m2", &[1, 1]).parents(&["m1"])).await;
    repo.upload(Job::of("m1", &[1, 0]).parents(&[])).await;
    repo.upload(Job::of("p1", &[1, 0, 0]).parents(&["m1"]).pull(4)).await;
    repo.upload(Job::of("p2", &[1, 0, 0]).parents(&["p1"]).pull(4)).await;
    repo.upload(Job::of("p3", &[1, 1, 0]).parents(&["p2", "m2"]).pull(4).branch("main")).await;

    repo.expect(
        "p2",
        json!({"comparison": {"base": {"sha": sha("m1"), "reason": "merge_base"}, "patch": count(0, 1)}}),
    )
    .await;
    repo.expect("p3", based_on("m2", "merge_base")).await;
    assert_eq!(repo.builds("branch=main").await.len(), 2);
}

#[tokio::test]
async fn a_test_merge_is_recognised_by_its_subject() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("b", &[1, 1])).await;
    let subject = format!("Merge {} into {}", sha("head"), sha("a"));
    repo.upload(Job::of("merge", &[1, 0]).pull(7).with(|job| job.commit.message = Some(subject))).await;

    let build = repo.expect("head", based_on("a", "parent")).await;
    assert_eq!(build["commit"]["sha"], json!(sha("merge")));
}

#[tokio::test]
async fn an_approximate_base_blames_a_pull_request_only_for_its_own_files() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0, "min_patch": 100, "max_drop": 0})).await;
    repo.upload(Job::new("a", [numbered("theirs.py", &[1]), numbered("ours.py", &[1])])).await;
    let pull =
        |commit, number| Job::new(commit, [numbered("theirs.py", &[0, 0]), numbered("ours.py", &[1, 1])]).pull(number);
    let changed = Some(vec!["ours.py".to_owned()]);
    repo.upload(pull("known", 1).with(|job| job.commit.pull_request.as_mut().unwrap().changed_paths = changed)).await;
    repo.upload(pull("unknown", 2)).await;

    repo.expect("known", json!({"verdict": "passed", "comparison": {"lost": {"lines": 1}}})).await;
    let blamed = repo.expect("unknown", json!({"verdict": "failed"})).await;
    assert!(blamed["checks"][0]["summary"].as_str().unwrap().ends_with("(the base is approximate)"));
}

#[tokio::test]
async fn a_merge_queue_build_joins_its_branch_once_the_branch_contains_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
    for queued in ["landed", "rejected"] {
        repo.upload(Job::of(queued, &[1, 1]).parents(&["a"]).branch(&format!("gh-readonly-queue/main/pr-1-{queued}")))
            .await;
    }
    repo.expect("landed", json!({"branch": null})).await;

    repo.upload(Job::of("b", &[1, 1]).parents(&["landed"])).await;
    repo.expect("landed", json!({"branch": "main"})).await;
    repo.expect("rejected", json!({"branch": null})).await;
    assert_eq!(repo.builds("branch=main").await.len(), 3);
}

#[tokio::test]
async fn a_pull_request_that_came_before_any_branch_finds_its_merge_base() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("p1", &[1, 0]).parents(&["a"]).pull(4)).await;
    repo.upload(Job::of("p2", &[1, 0]).parents(&["p1"]).pull(4)).await;
    repo.expect("p2", json!({"comparison": null})).await;

    repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
    repo.expect("p2", based_on("a", "merge_base")).await;
}
