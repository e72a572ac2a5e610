//! What Codecov's and Coveralls' clients get wrong, and the forge can put right.

use coverline_core::Sha;
use coverline_forge::testing::{Setup, Trigger};
use reqwest::Method;
use serde_json::{Value, json};

use super::scene::{Scene, a_with, first_pull, job};
use crate::codecov::{call, location, payload, put};
use crate::support::{TestApp, TestRepo, file, json_of, lcov, refusal_of, sha};

coverline_forge::on_every_forge!(the_forge_tells_a_tag_from_a_branch);

async fn coveralls_build(repo: &TestRepo, commit: &Sha, name: &str) -> Value {
    let git = json!({"head": {"id": commit}, "branch": name});
    let job = json!({"repo_token": repo.token, "git": git, "source_files": [{"name": "a.py", "coverage": [1]}]});
    let receipt = json_of(repo.api.request(Method::POST, "/api/v1/jobs").json(&job)).await;
    repo.api.get(&format!("/api/v2/builds/{}", receipt["build_id"])).await
}

async fn codecov_receipt(repo: &TestRepo, said: Value, report: &str) -> Value {
    let location = location(call(repo, "upload-coverage", said)).await;
    let mut body = payload(&[("lcov.info", report)]);
    body["network_files"] = json!(["a.py", "b.py"]);
    json_of(put(&repo.api, &location).json(&body)).await
}

async fn the_forge_tells_a_tag_from_a_branch(setup: Setup) {
    let scene = Scene::new(setup).await;
    let tagged = scene.git.commit("main", &[]).await;
    scene.git.tag("stable", &tagged).await;
    assert_eq!(coveralls_build(&scene.repo, &tagged, "stable").await["branch"], Value::Null);
    scene.git.branch("v1.2.3", &tagged);
    let on_branch = scene.git.commit("v1.2.3", &[]).await;
    assert_eq!(coveralls_build(&scene.repo, &on_branch, "v1.2.3").await["branch"], "v1.2.3");
}

#[tokio::test]
async fn with_no_forge_a_bare_version_is_taken_for_a_tag() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (name, branch) in [("v1.2.3", None), ("v1.2", Some("v1.2")), ("refs/heads/v2.0.0", Some("v2.0.0"))] {
        assert_eq!(coveralls_build(&repo, &sha(name), name).await["branch"], json!(branch));
    }
}

#[tokio::test]
async fn a_pull_request_that_circleci_names_on_main_is_dropped() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (service, branch, pull) in
        [("circleci", "main", None), ("circleci", "topic", Some(7)), ("travis-ci", "main", Some(7))]
    {
        let job = json!({
            "repo_token": repo.token, "service_name": service, "service_pull_request": "7",
            "git": {"head": {"id": sha(&format!("{service} {branch}"))}, "branch": branch},
            "source_files": [{"name": "a.py", "coverage": [1]}],
        });
        let receipt = json_of(app.request(Method::POST, "/api/v1/jobs").json(&job)).await;
        let build = app.get(&format!("/api/v2/builds/{}", receipt["build_id"])).await;
        assert_eq!(build["pull_request"], json!(pull), "{service} {branch}");
    }
}

#[tokio::test]
async fn a_merge_queues_run_that_codecov_calls_main_is_on_main_only_once_it_lands() {
    let scene = Scene::new(Setup::GitHub).await;
    scene.git.branch("gh-readonly-queue/main/pr-1", &scene.root);
    let queued = scene.push("gh-readonly-queue/main/pr-1", &a_with("two")).await;
    let upload = async |flag| {
        let said = json!({"commitid": queued, "branch": "main", "flags": [flag]});
        scene.settled(&codecov_receipt(&scene.repo, said, "SF:a.py\nDA:1,1\nDA:2,0\nend_of_record\n").await).await;
        scene.repo.builds("branch=main").await.len()
    };
    assert_eq!([upload("linux").await, upload("macos").await], [1, 1]);
    scene.git.branch("main", &queued);
    assert_eq!(upload("after the merge").await, 2);
}

#[tokio::test]
async fn codecovs_head_is_not_charged_with_what_the_test_merge_brought_in() {
    for (setup, service) in [(Setup::GitHub, "github-actions"), (Setup::GitLab, "gitlab")] {
        let scene = Scene::new(setup).await;
        scene.repo.configure(json!({"max_lost": 0})).await;
        let before = [file("a.py", "one=1"), file("b.py", "theirs=1")];
        let start = scene.push("main", &before).await;
        scene.report(job(&start, "main", &before)).await;
        scene.git.branch("topic", &start);
        let mut head = scene.push("topic", &a_with("two")).await;
        scene.git.open_pull("topic", "main").await;

        // Until the target moves, nothing but the pull request can have lost the line.
        for verdict in ["failed", "passed"] {
            scene.git.branch("merged", &start);
            scene.git.merge("merged", "main").await;
            let merge = scene.git.merge("merged", "topic").await;
            scene.site.stand_in().run_pipeline(&scene.git, &merge, Trigger::MergeRequest(first_pull()));
            let said = json!({"commitid": head, "branch": "topic", "pullid": "1", "ci_service": service});
            let report = "SF:a.py\nDA:1,1\nDA:2,1\nend_of_record\nSF:b.py\nDA:1,0\nend_of_record\n";
            let build = scene.settled(&codecov_receipt(&scene.repo, said, report).await).await;
            assert_eq!(build["verdict"], verdict, "{build}");

            scene.git.commit("main", &[("test_b.py", &format!("skipped after it {verdict}\n"))]).await;
            head = scene.git.commit("topic", &[]).await;
        }
    }
}

#[tokio::test]
async fn hits_of_a_test_merge_are_not_read_against_the_heads_text() {
    let scene = Scene::new(Setup::GitHub).await;
    let before = [file("a.py", "one=1 two=1 three=1"), file("b.py", "old=1")];
    let start = scene.push("main", &before).await;
    scene.report(job(&start, "main", &before)).await;
    scene.git.branch("topic", &start);
    let head = scene.push("topic", &[file("a.py", "one two untested three"), file("b.py", "old tested")]).await;
    scene.git.open_pull("topic", "main").await;
    scene.push("main", &[file("a.py", "theirs one two three")]).await;

    // The merge has the untested line at 4, where the head has an old one.
    let report = lcov("a.py", &[1, 1, 1, 0]) + &lcov("b.py", &[1, 1]);
    let said = json!({"commitid": head, "branch": "topic", "pullid": "1", "ci_service": "github-actions"});
    let build = scene.settled(&codecov_receipt(&scene.repo, said, &report).await).await;
    assert_eq!(build["verdict"], "error", "{build}");
    let source = async |path| scene.repo.file(&build, path).await["source"].take();
    assert_eq!([source("a.py").await, source("b.py").await], [Value::Null, json!("old\ntested\n")]);
}

#[tokio::test]
async fn an_empty_upload_passes_changed_code_only_by_force() {
    let scene = Scene::new(Setup::GitHub).await;
    let skip = async |repo: &TestRepo, commit: &Sha, force: bool| {
        json_of(call(repo, "commits", json!({"commitid": commit, "branch": "topic", "pullid": "1"}))).await;
        call(repo, &format!("commits/{commit}/empty-upload"), json!({"should_force": force}))
    };
    let prose = scene.open_pull(&[file("README.md", "words"), file(".gitignore", "target")]).await;
    json_of(skip(&scene.repo, &prose, false).await).await;
    let code = scene.push("topic", &a_with("two")).await;
    let (status, message) = refusal_of(skip(&scene.repo, &code, false).await).await;
    assert!(status == 422 && message.contains("a.py"), "{message}");
    assert_eq!(scene.repo.builds(&format!("commit={code}")).await.len(), 0);
    json_of(skip(&scene.repo, &code, true).await).await;
    assert_eq!(refusal_of(skip(&scene.app.repo("acme/no-forge").await, &prose, false).await).await.0, 422);
}
