//! The pull request's comment.

use coverline_forge::StatusState::{Failure, Success};
use coverline_forge::testing::{Person, Setup};
use serde_json::{Value, json};

use super::scene::{Scene, a_with, first_pull, pull_job};
use crate::support::{assert_has, eventually, file};

coverline_forge::on_every_forge!(one_comment_follows_the_head_and_a_late_result_leaves_it);

async fn one_comment_follows_the_head_and_a_late_result_leaves_it(setup: Setup) {
    let scene = Scene::new(setup).await;
    let first = scene.open_pull(&a_with("two three")).await;
    let build = scene.report(pull_job(&first, &a_with("two=1 three=0"))).await;
    let body = scene.comment("1 of 2 new or added lines in 1 file covered (50%)").await;
    let line = format!("1 new line missed ([3]({}/builds/{}/source?filename=a.py#L3))", scene.app.url, build["id"]);
    for words in ["### Coverage failed: 66.67% (-33.33%)", "**Failed** `min_patch`", &line] {
        assert!(body.contains(words), "{words} is not in {body}");
    }

    let second = scene.push("topic", &a_with("two three four")).await;
    let third = scene.push("topic", &a_with("two three four five")).await;
    scene.report(pull_job(&third, &a_with("two=1 three=1 four=1 five=1"))).await;
    scene.comment("4 of 4").await;
    scene.report(pull_job(&second, &a_with("two=0 three=0 four=0"))).await;
    scene.status(&second, Failure).await;
    scene.status(&third, Success).await;
    assert!(scene.git.comments(first_pull()).await[0].contains("4 of 4"));
}

#[tokio::test]
async fn a_late_result_leaves_the_comment_even_if_the_head_has_no_build() {
    let scene = Scene::new(Setup::GitHub).await;
    let first = scene.open_pull(&a_with("two")).await;
    let second = scene.push("topic", &a_with("two three")).await;
    scene.report(pull_job(&second, &a_with("two=1 three=1"))).await;
    scene.push("topic", &a_with("two three four")).await;
    scene.report(pull_job(&first, &a_with("two=0"))).await;
    assert!(scene.git.comments(first_pull()).await[0].contains("2 of 2"));
}

#[tokio::test]
async fn a_newer_result_is_shown_even_if_the_head_has_moved_on() {
    let scene = Scene::new(Setup::GitHub).await;
    let first = scene.open_pull(&a_with("two")).await;
    scene.report(pull_job(&first, &a_with("two=0"))).await;
    scene.comment("0 of 1").await;
    let second = scene.push("topic", &a_with("two three")).await;
    scene.push("topic", &[file("README", "not-built")]).await;
    scene.report(pull_job(&second, &a_with("two=1 three=1"))).await;
    scene.comment("2 of 2").await;
}

#[tokio::test]
async fn a_deleted_comment_comes_back_with_the_next_result_even_if_that_is_the_same() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.report(pull_job(&head, &a_with("two=0"))).await;
    let before = scene.comment("0 of 1").await;
    scene.git.delete_comments(first_pull()).await;
    scene.report(pull_job(&head, &a_with("two=0")).flag("again")).await;
    assert_eq!(scene.comment("0 of 1").await, before);
}

#[tokio::test]
async fn a_pull_request_that_the_forge_shows_late_is_still_found() {
    let scene = Scene::new(Setup::GitHub).await;
    scene.git.branch("topic", &scene.root);
    let head = scene.push("topic", &a_with("two")).await;
    let receipt = scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    let is_refused = |exchange: &Value| exchange["kind"] == "comment" && !exchange["error"].is_null();
    eventually(async || scene.deliveries(&receipt).await.into_iter().find(is_refused)).await;
    scene.git.open_pull("topic", "main").await;
    scene.comment("0 of 1").await;
}

#[tokio::test]
async fn there_is_none_with_nothing_to_say_but_one_that_is_there_stays_true() {
    let scene = Scene::new(Setup::GitHub).await;
    let docs = scene.open_pull(&[file("README", "words")]).await;
    let receipt = scene.repo.upload(pull_job(&docs, &a_with(""))).await;
    scene.settled(&receipt).await;
    assert_has(&scene.deliveries(&receipt).await[2], &json!({"kind": "comment", "state": "skipped"}));
    assert!(scene.git.comments(first_pull()).await.is_empty());

    let untested = scene.push("topic", &a_with("two")).await;
    scene.report(pull_job(&untested, &a_with("two=0"))).await;
    scene.comment("0 of 1").await;
    let reverted = scene.push("topic", &a_with("")).await;
    scene.report(pull_job(&reverted, &a_with(""))).await;
    scene.comment("No new or added line is relevant").await;
}

#[tokio::test]
async fn comments_can_be_turned_off() {
    let scene = Scene::new(Setup::GitLab).await;
    scene.repo.configure(json!({"comment": false})).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.report(pull_job(&head, &a_with("two=0"))).await;
    scene.status(&head, Failure).await;
    assert!(scene.git.comments(first_pull()).await.is_empty());
}

#[tokio::test]
async fn a_copy_by_someone_else_is_left_alone_and_names_stay_text() {
    let scene = Scene::new(Setup::GitLab).await;
    let files = [file("a.py", "one=1"), file("x` @all [here](y).py", "two=0")];
    let head = scene.open_pull(&files).await;
    scene.git.comment(first_pull(), Person::Reader, "<!-- coverline -->\nA quote").await;
    scene.report(pull_job(&head, &files).with(|job| job.facts.warnings.push("/merge @all".to_owned()))).await;

    let [copy, ours] = scene.git.comments(first_pull()).await.try_into().unwrap();
    assert!(copy.ends_with("A quote"));
    assert!(ours.contains("- [`` x` @all [here](y).py ``](") && ours.contains("- `/merge @all`"), "{ours}");
    assert_eq!(ours.matches("@all").count(), 2);
}

#[tokio::test]
async fn a_long_comment_is_cut_to_the_forges_limit() {
    let scene = Scene::new(Setup::GitHub).await;
    let folder = vec!["é".repeat(100); 5].join("/");
    let files: Vec<_> = (0..8).map(|n| file(&format!("{folder}/{n}.py"), &format!("a{n}=0 b=1 ").repeat(8))).collect();
    let head = scene.open_pull(&files).await;
    scene.report(pull_job(&head, &[&files[..], &a_with("")].concat())).await;
    let body = scene.comment("64 of 128").await;
    assert!(body.len() <= 65_536 && body.ends_with("The rest is on the build's page.\n"), "{}", body.len());
}
