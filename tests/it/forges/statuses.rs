//! Commit statuses and check runs.

use coverline_core::wire::{CONTENT_ROUTE, JOB_ROUTE, PULL_REQUEST_HEADER, REPOSITORY_HEADER};
use coverline_forge::StatusState::{Error, Failure, Pending, Success};
use coverline_forge::Visibility;
use coverline_forge::testing::{Setup, Trigger};
use reqwest::Method;
use serde_json::json;

use super::scene::{STATUS, Scene, a_with, first_pull, job, pull_job};
use crate::support::{assert_has, count, encode, eventually, file, json_of};

coverline_forge::on_every_forge!(
    a_status_is_pending_while_jobs_are_awaited_and_then_the_verdict,
    a_push_of_a_pull_requests_head_is_judged_as_that_pull_request,
    a_misspelt_setting_is_named_in_the_status,
);

async fn a_misspelt_setting_is_named_in_the_status(setup: Setup) {
    let scene = Scene::new(setup).await;
    let commit = scene.git.commit("main", &[(".coverline.toml", "min_totl = 80\n")]).await;
    scene.report(job(&commit, "main", &a_with(""))).await;
    let status = scene.status(&commit, Success).await;
    assert!(status.ends_with(".coverline.toml, line 1: unknown field `min_totl`"), "{status}");
}

async fn a_status_is_pending_while_jobs_are_awaited_and_then_the_verdict(setup: Setup) {
    let scene = Scene::new(setup).await;
    assert_eq!(scene.status(&scene.root, Success).await, "Skipped min_patch. Coverage 100%");
    let files = a_with("two=1 three=0");
    let head = scene.open_pull(&files).await;
    let receipt = scene.repo.upload(pull_job(&head, &files).run("17").parallel()).await;
    assert_eq!(scene.status(&head, Pending).await, "Waiting for the finish call of run 17");

    scene.repo.finish("17").await;
    let failed = "Failed min_patch. 1 of 2 new lines covered. Coverage 66.67% (-33.33%)";
    assert_eq!(scene.status(&head, Failure).await, failed);
    scene.settled(&receipt).await;

    let waiver = format!("/api/v2/builds/{}/waiver", receipt["build_id"]);
    json_of(scene.app.admin(Method::PUT, &waiver).json(&json!({"reason": "Tested by hand"}))).await;
    assert_eq!(scene.status(&head, Success).await, format!("Waived by the administrator. {failed}"));
    scene.comment("Tested by hand").await;
    json_of(scene.app.admin(Method::DELETE, &waiver)).await;
    scene.status(&head, Failure).await;
    assert_eq!(scene.git.statuses(&head).await.len(), 1);
}

async fn a_push_of_a_pull_requests_head_is_judged_as_that_pull_request(setup: Setup) {
    let scene = Scene::new(setup).await;
    scene.git.branch("topic", &scene.root);
    let first = scene.push("topic", &a_with("two=0")).await;
    scene.report(job(&first, "topic", &a_with("two=0"))).await;
    let files = a_with("two=0 three=1");
    let head = scene.push("topic", &files).await;
    let receipt = scene.repo.upload(job(&head, "topic", &files)).await;
    assert_has(&scene.settled(&receipt).await, &json!({"pull_request": null, "verdict": "passed"}));

    // It is opened after the build, and no webhook tells of it.
    scene.git.open_pull("topic", "main").await;
    scene.status(&head, Failure).await;
    scene.comment("1 of 2").await;
    let comparison = json!({"base": {"sha": scene.root, "reason": "merge_base"}, "patch": count(1, 2)});
    assert_has(&scene.settled(&receipt).await, &json!({"pull_request": 1, "comparison": comparison}));
    for query in ["pull_request=1", "branch=topic"] {
        assert_eq!(scene.repo.builds(query).await[0]["id"], receipt["build_id"]);
    }
}

#[tokio::test]
async fn a_pull_requests_build_owns_its_heads_status_in_either_order() {
    for push_comes_first in [true, false] {
        let scene = Scene::new(Setup::GitHub).await;
        let head = scene.open_pull(&a_with("two")).await;
        let (push, pull) = (job(&head, "topic", &a_with("two=1")), pull_job(&head, &a_with("two=0")));
        for job in if push_comes_first { [push, pull] } else { [pull, push] } {
            scene.report(job).await;
        }
        scene.app.drain().await;
        assert_eq!(scene.git.statuses(&head).await[0].state, Failure);
        assert_has(&scene.repo.builds("branch=topic").await[0], &json!({"pull_request": null}));
        scene.comment("0 of 1").await;
    }
}

#[tokio::test]
async fn nothing_stays_pending_after_a_timeout_or_under_an_old_name() {
    let scene = Scene::new(Setup::GitHub).await;
    let commit = scene.push("main", &a_with("two")).await;
    scene.repo.upload(job(&commit, "main", &a_with("two=1")).parallel()).await;
    scene.status(&commit, Pending).await;

    scene.repo.configure(json!({"timeout_minutes": 0, "status_name": "coverage/coveralls"})).await;
    for name in [STATUS, "coverage/coveralls"] {
        assert!(scene.named_status(&commit, name, Error).await.starts_with("Gave up waiting"));
    }
}

#[tokio::test]
async fn a_flag_or_component_has_a_status_only_if_it_asks() {
    let scene = Scene::new(Setup::GitHub).await;
    let flags = json!({"unit": {"status": true}, "quiet": {"min_total": 1}});
    let components = json!({"api": {"paths": ["api"], "min_total": 90, "status": true}});
    scene.repo.configure(json!({"min_patch": null, "flags": flags, "components": components})).await;
    let files = [file("a.py", "one=1"), file("api/b.py", "two=0")];
    let commit = scene.push("main", &files).await;
    scene.report(job(&commit, "main", &files).flag("unit")).await;

    let shown: Vec<_> =
        scene.git.statuses(&commit).await.into_iter().map(|status| (status.name, status.state)).collect();
    let expected = [("", Failure), ("/components/api", Failure), ("/flags/unit", Success)];
    assert_eq!(shown, expected.map(|(suffix, state)| (format!("{STATUS}{suffix}"), state)));
}

#[tokio::test]
async fn a_failed_gate_fails_the_merge_requests_own_pipeline_on_gitlab() {
    let scene = Scene::new(Setup::GitLab).await;
    let (head, stand_in) = (scene.open_pull(&a_with("two")).await, scene.site.stand_in());
    let pipeline = stand_in.run_pipeline(&scene.git, &head, Trigger::MergeRequest(first_pull()));
    scene.report(pull_job(&head, &a_with("two=0")).run(&pipeline.iid.to_string())).await;
    let newest = stand_in.pipelines(&scene.git).pop().unwrap();
    assert_eq!((newest.id, newest.statuses[STATUS]), (pipeline.id, Failure));
    let posted = stand_in.take_exchanges().into_iter().rfind(|call| call.path.contains("/statuses/")).unwrap();
    assert_has(&posted.request, &json!({"coverage": 50.0}));
}

#[tokio::test]
async fn a_test_merge_is_reported_on_the_head_and_annotated_at_its_line_numbers() {
    let scene = Scene::new(Setup::GitHubApp).await;
    let head = scene.open_pull(&a_with("two three")).await;
    let on_main = [file("a.py", "x=1 y=1 z=1 one=1")];
    let target = scene.push("main", &on_main).await;
    scene.report(job(&target, "main", &on_main)).await;
    scene.git.branch("test-merge", &target);
    let merge = scene.git.merge("test-merge", "topic").await;

    let build = scene.report(pull_job(&merge, &[file("a.py", "x=1 y=1 z=1 one=1 two=0 three=0")])).await;
    let comparison = json!({"base": {"sha": target}, "patch": count(0, 2)});
    assert_has(&build, &json!({"commit": {"head_sha": head}, "comparison": comparison}));
    scene.status(&head, Failure).await;
    assert_eq!(scene.git.statuses(&merge).await, []);
    let runs = eventually(async || Some(scene.site.stand_in().check_runs(&scene.git)).filter(|runs| !runs.is_empty()));
    let annotations = json!([{"path": "a.py", "start_line": 2, "end_line": 3}]);
    assert_has(&json!(runs.await), &json!([{"head_sha": head, "output": {"annotations": annotations}}]));
    assert!(scene.comment("0 of 2").await.contains("[5–6]"));
}

#[tokio::test]
async fn an_unverified_build_never_overrides_a_verified_one() {
    let scene = Scene::new(Setup::GitHub).await;
    let head = scene.open_pull(&a_with("two")).await;
    scene.site.stand_in().move_to_fork(&scene.git, first_pull(), &scene.site.create_repo(Visibility::Public).await);
    let access = format!("/api/v2/repos/{}/upload-access", scene.repo.id);
    json_of(scene.app.admin(Method::PATCH, &access).json(&json!({"fork_uploads": true}))).await;
    let stranger = async |job| {
        let post = |route| {
            scene
                .app
                .request(Method::POST, route)
                .header(REPOSITORY_HEADER, &scene.repo.slug)
                .header(PULL_REQUEST_HEADER, 1)
        };
        let (content, job) = encode(job);
        json_of(post(CONTENT_ROUTE).body(content.encode())).await;
        scene.settled(&json_of(post(JOB_ROUTE).json(&job)).await).await
    };

    stranger(pull_job(&head, &a_with("two=1"))).await;
    assert!(scene.status(&head, Success).await.starts_with("Unverified. "));
    scene.comment("Unverified build").await;

    scene.report(pull_job(&head, &a_with("two=0"))).await;
    stranger(pull_job(&head, &a_with("two=7")).run("again")).await;
    assert_eq!(scene.git.statuses(&head).await[0].state, Failure);
    assert!(!scene.comment("0 of 1").await.contains("Unverified"));
}
