//! Collecting blobs and texts beside uploads.

use coverline_core::wire::{CONTENT_ROUTE, Inventory, JOB_ROUTE, MISSING_ROUTE};
use coverline_core::{GitBlobId, TextDigest};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Job, Site, TestRepo, count, encode, json_of, numbered, refusal_of};

/// Content of its own, with a file list.
fn job(commit: &str) -> Job {
    Job::new(commit, [numbered(&format!("{commit}.py"), &[1, 0])]).with(|job| job.also_tracked = Some(Vec::new()))
}

/// An upload that never got as far as its job.
async fn abandon(repo: &TestRepo, job: Job) {
    json_of(repo.post(CONTENT_ROUTE).body(encode(job).0.encode())).await;
}

/// How many of the job's blobs and texts the server asks for.
async fn lacking(repo: &TestRepo, job: Job) -> (usize, usize) {
    let texts = job.files.iter().map(|file| GitBlobId::of(&file.text)).collect();
    let new = encode(job).1;
    let blobs = new.report.iter().flat_map(|chunk| [chunk.shape, chunk.counts]).chain(new.tree.unwrap()).collect();
    let answer = json_of(repo.post(MISSING_ROUTE).json(&Inventory { blobs, texts })).await;
    (answer["blobs"].as_array().unwrap().len(), answer["texts"].as_array().unwrap().len())
}

async fn assert_whole(repo: &TestRepo, commit: &str) {
    let build = repo.expect(commit, json!({"lines": count(1, 2)})).await;
    let file = &job(commit).files[0];
    assert_eq!(repo.file(&build, &file.path).await["source"], file.source());
}

#[tokio::test]
async fn only_what_no_build_needs_is_removed_and_only_after_its_grace() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(job("a")).await;
    let md5 = coverline_core::text::TextIdentity::of(&job("b").files[0].text).md5;
    repo.upload(job("b").with(|job| job.files[0].coverage.text = Some(TextDigest::Md5(md5)))).await;
    server.drain().await;
    abandon(&repo, job("lost")).await;
    assert!(!site.run("gc").await.contains("Marked"));

    server.age_content().await;
    // Its shape, its file list and its text. Its counts are those of the others.
    let printed = site.run("gc").await;
    assert!(printed.contains("Marked 3 more items"), "{printed}");
    assert!(site.run("gc").await.contains("Removed 0 unused items"));
    server.age_content().await;
    assert!(site.run("gc").await.contains("Removed 3 unused items"));
    assert!(site.run("verify").await.contains("2 source texts"));
    assert_whole(&repo, "a").await;
    assert_whole(&repo, "b").await;
}

#[tokio::test]
async fn a_text_that_only_the_forge_named_stays_with_its_build() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(job("a").with(|job| job.files[0].coverage.text = None)).await;
    let fetched = sqlx::query("insert into forge_files select repo_id, id, 'path', $1, now() from builds");
    fetched.bind(GitBlobId::of(&job("a").files[0].text)).execute(&server.database).await.unwrap();
    site.collect_all(&server).await;
    assert_eq!(server.count("texts where condemned_at is null").await, 1);
}

#[tokio::test]
async fn a_client_that_was_told_not_to_send_something_loses_nothing() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    abandon(&repo, job("a")).await;
    server.age_content().await;
    assert_eq!(lacking(&repo, job("a")).await, (0, 0));
    site.run("gc").await;

    // The server's cache still has the chunks.
    let (mut content, new) = encode(job("a"));
    assert_eq!(refusal_of(repo.post(JOB_ROUTE).json(&new)).await.0, 409);
    assert_eq!(lacking(&repo, job("a")).await, (3, 1));
    // A job is taken without its text, so that stays condemned until a pass finds that it is needed.
    content.texts.clear();
    json_of(repo.post(CONTENT_ROUTE).body(content.encode())).await;
    json_of(repo.post(JOB_ROUTE).json(&new)).await;
    server.drain().await;
    site.collect_all(&server).await;
    assert_eq!(lacking(&repo, job("a")).await, (0, 0));
    assert_whole(&repo, "a").await;
}

#[tokio::test]
async fn uploads_race_the_removal_of_the_very_content_that_they_bring() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    for round in 0..4 {
        let commits: Vec<_> = (0..24).map(|index| format!("c{round}-{index}")).collect();
        join_all(commits.iter().map(|commit| abandon(&repo, job(commit)))).await;
        server.age_content().await;
        site.run("gc").await;
        server.age_content().await;

        let lanes = commits.chunks(6).map(async |lane| {
            for commit in lane {
                repo.upload(job(commit).parents(&[])).await;
            }
        });
        tokio::join!(join_all(lanes), site.run("gc"), site.run("gc"));
        for commit in &commits {
            assert_whole(&repo, commit).await;
        }
    }
    site.collect_all(&server).await;
    assert!(site.run("verify").await.contains("96 source texts"));
}

#[tokio::test]
async fn collecting_a_deleted_job_leaves_what_its_open_build_still_needs() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.configure(json!({"carryforward": ["unit"]})).await;
    for hits in [[1, 0], [0, 1]] {
        repo.upload(Job::of("a", &hits).parents(&[]).flag("unit").parallel()).await;
    }
    repo.finish("a").await;
    let build = repo.expect("a", json!({"lines": count(2, 2)})).await;
    repo.upload(Job::of("a", &[0, 0]).run("other").flag("e2e").parallel()).await;
    let route = format!("/api/v2/builds/{}/jobs/{}", build["id"], build["jobs"][0]["id"]);
    json_of(server.admin(reqwest::Method::DELETE, &route)).await;
    server.drain().await;
    site.collect_all(&server).await;

    server.kill().await;
    let server = site.serve().await;
    let repo = server.adopt(&repo);
    repo.finish("other").await;
    repo.expect("a", json!({"state": "complete", "lines": count(1, 2)})).await;
    repo.upload(job("b").parents(&["a"]).flag("web").with(|job| job.also_tracked = None)).await;
    repo.upload(Job::of("b", &[0, 0]).parents(&["a"]).flag("e2e")).await;
    repo.expect("b", json!({"lines": count(2, 4)})).await;
}
