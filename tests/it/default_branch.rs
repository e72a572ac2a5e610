//! The default branch of a repository that has no forge.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Checkout, Job, TestApp, TestRepo, json_of, lcov};

async fn default_branch(repo: &TestRepo) -> Value {
    repo.api.get(&format!("/api/v2/repos/{}", repo.id)).await["default_branch"].clone()
}

#[tokio::test]
async fn it_is_main_or_master_once_seen_and_else_the_branch_with_the_most_builds() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let steps = [
        ("add-coverage", "add-coverage"),
        ("develop", "add-coverage"),
        ("develop", "develop"),
        ("add-coverage", "develop"),
        ("master", "master"),
        ("develop", "master"),
        ("main", "main"),
        ("master", "main"),
    ];
    for (commit, (pushed, expected)) in steps.into_iter().enumerate() {
        repo.upload(Job::of(&commit.to_string(), &[1]).branch(pushed)).await;
        assert_eq!(default_branch(&repo).await, expected, "after upload {commit}");
    }
}

#[tokio::test]
async fn the_one_that_a_clone_names_outranks_a_guess_but_not_a_choice() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1])).await;
    let checkout = Checkout::new().uploading_to(&repo);
    checkout.git("update-ref refs/remotes/origin/develop HEAD");
    checkout.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/develop");
    checkout.write("lcov.info", &lcov("cart.py", &[1, 0]));
    assert_eq!(tokio::task::spawn_blocking(move || checkout.coverline("upload").status).await.unwrap(), 0);
    repo.upload(Job::of("b", &[1])).await;
    assert_eq!(default_branch(&repo).await, "develop");

    let route = format!("/api/v2/repos/{}", repo.id);
    json_of(app.admin(Method::PATCH, &route).json(&json!({"default_branch": "trunk"}))).await;
    assert_eq!(default_branch(&repo).await, "trunk");
}
