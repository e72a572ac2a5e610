//! What is learnt from the forge for clients that send little.

use coverline_core::TextDigest;
use coverline_forge::StatusState::Failure;
use coverline_forge::testing::{Fault, Setup};
use reqwest::Method;
use serde_json::{Value, json};

use super::scene::{Scene, a_with, job, pull_job};
use crate::support::{File, Job, assert_has, count, eventually, file, numbered, visible};

coverline_forge::on_every_forge!(
    the_forge_shows_that_a_merge_queues_build_has_landed,
    the_forge_gives_the_author_and_the_date,
    the_forge_gives_the_merge_base_the_title_and_the_texts,
    a_client_with_no_digests_gets_patch_coverage_and_renames,
    the_settings_file_and_the_repositorys_id_come_from_the_forge,
    a_repository_that_turns_private_is_hidden_with_its_next_build,
);

/// Judging has fetched the texts of the files that were added or lost coverage.
async fn forget_texts(scene: &Scene) {
    sqlx::query("delete from texts").execute(&scene.app.database).await.unwrap();
}

fn without_digests(job: Job) -> Job {
    job.with(|job| job.files.iter_mut().for_each(|file| file.coverage.text = None))
}

async fn the_forge_shows_that_a_merge_queues_build_has_landed(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (entry, files) = (format!("gh-readonly-queue/main/pr-1-{}", scene.root), a_with("two=1"));
    scene.git.branch(&entry, &scene.root);
    let queued = scene.push(&entry, &files).await;
    assert_has(&scene.report(job(&queued, &entry, &files)).await, &json!({"branch": null}));
    scene.git.merge("main", &entry).await;
    eventually(async || (scene.repo.builds("branch=main").await.len() == 2).then_some(())).await;
}

async fn the_forge_gives_the_author_and_the_date(setup: Setup) {
    let scene = Scene::new(setup).await;
    let commit = scene.push("main", &a_with("two")).await;
    let build = scene.report(job(&commit, "main", &a_with("two=1"))).await;
    let trend = scene.app.get(&format!("/api/v2/repos/{}/trend", scene.repo.id)).await;
    assert_has(&build["commit"], &json!({"author": "Demo", "committed_at": trend["points"][1]["dated_at"]}));
}

async fn the_forge_gives_the_merge_base_the_title_and_the_texts(setup: Setup) {
    let scene = Scene::new(setup).await;
    scene.push("main", &[file("README", "no-build")]).await;
    let later = [file("a.py", "zero=0 one=1")];
    let tip = scene.push("main", &later).await;
    let build = scene.report(job(&tip, "main", &later)).await;
    assert_has(&build["comparison"], &json!({"base": {"sha": scene.root, "reason": "ancestor"}, "patch": count(0, 1)}));

    let head = scene.open_pull(&a_with("two three")).await;
    let build = scene.report(pull_job(&head, &a_with("two=1 three=0"))).await;
    assert_has(
        &build["comparison"],
        &json!({"base": {"sha": scene.root, "reason": "merge_base"}, "patch": count(1, 2)}),
    );
    assert_eq!(build["warnings"], json!([]));
    assert_eq!(scene.repo.file(&build, "a.py").await["source"], "one\ntwo\nthree\n");
    let title: String =
        sqlx::query_scalar("select title from pull_requests").fetch_one(&scene.app.database).await.unwrap();
    assert_eq!(title, "Merge topic");
}

async fn a_client_with_no_digests_gets_patch_coverage_and_renames(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (old, quiet) = (file("old.py", "p=1 q=1 r=1"), file("quiet.py", "s=1 t=0"));
    let before = [file("a.py", "one=1"), old, file("gone.py", "unrelated=1")];
    let base = scene.push("main", &[&before[..], std::slice::from_ref(&quiet)].concat()).await;
    scene.report(without_digests(job(&base, "main", &before))).await;

    let now = [file("a.py", "one=1 two=0"), file("new.py", "p=1 q=1 r=1 more=1"), quiet];
    scene.push("main", &[file("old.py", ""), file("gone.py", ""), file("brief.py", "x")]).await;
    let commit = scene.push("main", &[&now[..], &[file("brief.py", ""), file("untested.py", "y")]].concat()).await;
    let build = scene.report(without_digests(job(&commit, "main", &now))).await;
    let changes = json!({"newly_measured_covered": 1, "newly_measured_missed": 1, "deleted_covered": 1});
    assert_has(&build["comparison"], &json!({"patch": count(1, 2), "changes": changes}));
    assert_eq!(scene.repo.file(&build, "quiet.py").await["source"], "s\nt\n");
    let page = scene.app.request(Method::GET, &format!("/builds/{}", build["id"])).send().await.unwrap();
    assert!(visible(&page.text().await.unwrap()).contains("two"), "the build's page shows the missed line");
}

async fn the_settings_file_and_the_repositorys_id_come_from_the_forge(setup: Setup) {
    let scene = Scene::new(setup).await;
    let access = scene.app.get(&format!("/api/v2/repos/{}/upload-access", scene.repo.id)).await;
    assert_eq!(access["forge_repo_id"], scene.git.id.to_string());
    let commit = scene.git.commit("main", &[(".coverline.toml", "min_total = 80\nstatus_name = \"gate\"\n")]).await;
    scene.report(job(&commit, "main", &[file("a.py", "one=0")])).await;
    assert!(scene.named_status(&commit, "gate", Failure).await.starts_with("Failed min_total"));
}

/// Uploads a new commit, and returns the status that a stranger gets for its source.
async fn strangers_status_for_new_code(scene: &Scene) -> u16 {
    let commit = scene.push("main", &a_with("secret")).await;
    let build = scene.report(job(&commit, "main", &a_with("secret=1"))).await;
    let source = scene.app.request(Method::GET, &format!("/builds/{}/source?filename=a.py", build["id"]));
    source.send().await.unwrap().status().as_u16()
}

async fn a_repository_that_turns_private_is_hidden_with_its_next_build(setup: Setup) {
    let scene = Scene::new(setup).await;
    scene.git.make_private().await;
    assert_eq!(strangers_status_for_new_code(&scene).await, 404);
    let log = scene.app.get(&format!("/api/v2/repos/{}/audit", scene.repo.id)).await;
    assert_has(&log["entries"][0], &json!({"actor": "the forge", "action": "visibility_changed"}));
}

#[tokio::test]
async fn a_private_repository_that_takes_over_the_path_is_not_shown() {
    let scene = Scene::new(Setup::GitHub).await;
    // As if the repository that was added had been deleted, and this one made in its place.
    sqlx::query("update repos set forge_repo_id = '999999'").execute(&scene.app.database).await.unwrap();
    scene.git.make_private().await;
    assert_eq!(strangers_status_for_new_code(&scene).await, 404);
}

#[tokio::test]
async fn a_page_that_lacked_a_text_during_an_outage_is_not_kept() {
    let scene = Scene::new(Setup::GitHub).await;
    let commit = scene.push("main", &[file("README", "words")]).await;
    let build = scene.report(job(&commit, "main", &[file("a.py", "one=0")])).await;
    let has_excerpt = async || {
        let page = scene.app.request(Method::GET, &format!("/builds/{}", build["id"])).send().await.unwrap();
        page.text().await.unwrap().contains("flush excerpt")
    };
    forget_texts(&scene).await;
    scene.site.stand_in().fail_once("/contents/a.py", Fault::Status(502));
    assert!(!has_excerpt().await);
    assert!(has_excerpt().await);
}

#[tokio::test]
async fn calls_follow_the_size_of_the_change_and_other_files_come_on_first_view() {
    for with_digests in [true, false] {
        let scene = Scene::new(Setup::GitHub).await;
        let report = async |commit, files: &[File]| {
            let job = job(commit, "main", files);
            scene.report(if with_digests { job } else { without_digests(job) }).await
        };
        let mut files: Vec<_> = (0..200).map(|n| numbered(&format!("{n}.py"), &[1])).chain(a_with("")).collect();
        let base = scene.push("main", &files).await;
        report(&base, &files).await;
        files[7] = numbered("7.py", &[1, 0]);
        let commit = scene.push("main", &files).await;
        scene.calls("");
        let build = report(&commit, &files).await;
        assert_eq!(build["comparison"]["patch"]["total"], 1);
        assert!(scene.calls("") <= 13);

        forget_texts(&scene).await;
        for expected_calls in [1, 0] {
            assert_eq!(scene.repo.file(&build, "8.py").await["source"], "step(8.py,0)\n");
            assert_eq!(scene.calls("/contents/"), expected_calls);
        }
    }
}

#[tokio::test]
async fn hits_are_never_painted_on_another_text() {
    let scene = Scene::new(Setup::GitHub).await;
    let commit = scene.push("main", &[file("a.py", "one two"), file("short.py", "three")]).await;
    let measured = [file("a.py", "one=1 rewritten=0"), file("short.py", "three=1 four=1")];
    let job = job(&commit, "main", &measured).with(|job| job.files[1].coverage.text = Some(TextDigest::Other([7; 16])));
    let build = scene.report(job).await;
    assert_eq!(build["comparison"]["patch"], Value::Null);
    scene.calls("");
    for path in ["a.py", "short.py"] {
        assert_eq!(scene.repo.file(&build, path).await["source"], Value::Null);
    }
    assert_eq!(scene.calls(""), 0);
}

#[tokio::test]
async fn paths_that_the_forge_does_not_have_leave_the_patch_unknown_rather_than_empty() {
    let scene = Scene::new(Setup::GitHub).await;
    let mut build = Value::Null;
    for words in ["x=1", "x=1 y=0"] {
        let commit = scene.push("main", &[file("service/b.py", words)]).await;
        build = scene.report(without_digests(job(&commit, "main", &[file("b.py", words)]))).await;
    }
    assert_has(&build["comparison"], &json!({"patch": null}));
}
