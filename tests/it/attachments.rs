//! What a job carries beside its coverage, through re-runs, carrying forward and cleaning. Tests by line stand for all.

use coverline_core::Label;
use coverline_core::attachments::AttachmentKind;
use coverline_core::blob::{Blob, Kind, compress};
use coverline_core::line_tests::{self, LineTests};
use coverline_core::wire::{CONTENT_ROUTE, JOB_ROUTE};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::{Job, Site, TestApp, TestRepo, encode, json_of, numbered, output_of, refusal_of, sha};

/// `test` runs line 1 of `a.c`, and `other` line 2.
fn sending(repo: &TestRepo, commit: &str, query: &str, test: &str) -> RequestBuilder {
    let report = format!("TN:{test}\nSF:a.c\nDA:1,1\nend_of_record\nTN:other\nSF:a.c\nDA:2,1\nend_of_record\n");
    repo.post(&format!("/api/v2/uploads/raw?commit={}&branch=main&{query}", sha(commit))).body(report)
}

/// Gives the receipt's message.
async fn upload(repo: &TestRepo, commit: &str, query: &str, test: &str) -> String {
    json_of(sending(repo, commit, query, test)).await["message"].as_str().unwrap().to_owned()
}

async fn first_line(repo: &TestRepo, commit: &str) -> Value {
    let build = repo.build(commit).await;
    repo.api.get(&format!("/api/v2/builds/{}/line?path=a.c&number=1", build["id"])).await
}

#[tokio::test]
async fn jobs_and_shards_with_equal_coverage_add_their_tests_and_a_rerun_replaces_them() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    upload(&repo, "a", "run=1&flag=unit", "first").await;
    upload(&repo, "a", "run=1&flag=e2e", "journey").await;
    assert_eq!(first_line(&repo, "a").await["tests"], json!(["first", "journey"]));
    upload(&repo, "a", "run=1&flag=unit", "second").await;
    let line = first_line(&repo, "a").await;
    assert_eq!((&line["tests"], &line["hits"]), (&json!(["first", "journey", "second"]), &json!(2)));
    upload(&repo, "a", "run=1&flag=unit&attempt=2", "rerun").await;
    assert_eq!(first_line(&repo, "a").await["tests"], json!(["journey", "rerun"]));
}

#[tokio::test]
async fn an_upload_that_adds_only_tests_counts_as_a_job_and_a_mere_repeat_does_not() {
    let site = Site::configured("[limits]\njobs_per_build = 2").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    upload(&repo, "a", "run=1", "first").await;
    assert!(upload(&repo, "a", "run=1", "second").await.contains("tests and mutants were added"));
    let (status, message) = refusal_of(sending(&repo, "a", "run=1", "third")).await;
    assert!(status == 413 && message.contains("jobs_per_build"), "{message}");
    assert_eq!(upload(&repo, "a", "run=1", "first").await, "This job was already received.");
    assert_eq!(first_line(&repo, "a").await["tests"], json!(["first", "second"]));
}

#[tokio::test]
async fn tests_come_back_from_a_backup() {
    let (first, second) = (Site::managed(), Site::managed());
    let server = first.serve().await;
    let repo = server.repo("acme/shop").await;
    upload(&repo, "a", "flag=unit", "adds").await;
    let before = first_line(&repo, "a").await;
    output_of(first.command("backup saved"), 0).await;

    std::fs::copy(first.path("saved"), second.path("saved")).unwrap();
    output_of(second.command("restore saved"), 0).await;
    assert!(output_of(second.command("verify"), 0).await.contains("all are sound"));
    let restored = second.serve().await;
    assert_eq!(before["tests"], json!(["adds"]));
    assert_eq!(first_line(&restored.adopt(&repo), "a").await, before);
}

#[tokio::test]
async fn tests_are_carried_forward_and_go_only_with_the_lines_of_every_build_that_has_them() {
    let site = Site::configured("[retention]\njob_days = 30\ndefault_branch_days = 60").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.configure(json!({"carryforward": ["e2e"]})).await;
    upload(&repo, "a", "flag=e2e", "journey").await;
    upload(&repo, "a", "flag=unit", "old").await;
    for (parent, commit) in [("a", "b"), ("b", "c")] {
        upload(&repo, commit, &format!("flag=unit&parent={}", sha(parent)), "new").await;
    }
    server.drain().await;
    let stored = server.count("blobs").await;
    site.collect_all(&server).await;
    assert_eq!(first_line(&repo, "a").await["tests"], json!(["journey", "old"]));

    server.age_builds(400).await;
    site.collect_all(&server).await;
    assert_eq!(server.count("builds where expired = 'lines'").await, 1);
    // The names and the manifest that only the first build had, at least.
    assert!(server.count("blobs").await <= stored - 2);
    site.run("verify").await;
    let jobs = "jsonb_array_elements(figures -> 'jobs') job, jsonb_array_elements(job -> 'attachments') attached";
    let kept = format!("builds, {jobs}, blobs where address = decode(attached ->> 'manifest', 'hex')");
    assert_eq!(server.count(&kept).await, 4);
    assert_eq!(first_line(&repo, "c").await["tests"], json!(["journey", "new"]));
}

#[tokio::test]
async fn the_attachments_of_a_job_that_is_not_counted_yet_are_kept() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    upload(&repo, "a", "run=1&flag=unit", "first").await;
    server.drain().await;
    upload(&repo, "a", "run=2&flag=e2e&parallel=true", "journey").await;
    server.drain().await;
    site.collect_all(&server).await;
    site.run("verify").await;
    repo.finish("2").await;
    assert_eq!(first_line(&repo, "a").await["tests"], json!(["first", "journey"]));
}

#[tokio::test]
async fn a_damaged_or_missing_attachment_is_refused() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let (mut content, mut job) = encode(Job::new("a", [numbered("a.py", &[1])]));
    let [unsorted, unsent] = ["b\na", "a\nb"].map(|names| Blob::encode(Kind::TestNames, &names));
    content.blobs.push(compress(unsorted.bytes()).into());
    json_of(repo.post(CONTENT_ROUTE).body(content.encode())).await;
    for (blob, words) in [(unsorted, "out of order"), (unsent, "has not been sent")] {
        job.attachments.insert(AttachmentKind::TestsByLine, vec![blob.address()]);
        let (_, message) = refusal_of(repo.post(JOB_ROUTE).json(&job)).await;
        assert!(message.contains(words), "{message}");
    }
    assert!(repo.builds("").await.is_empty());
}

#[tokio::test]
async fn legs_with_equal_coverage_each_keep_their_tests() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (leg, test) in [("linux", "forks"), ("windows", "opens"), ("windows", "spawns")] {
        let mut file = numbered("a.c", &[1]);
        file.coverage.tests = LineTests::new(&[test.into()], vec![(1, 0)]).map(Into::into);
        let blobs = line_tests::encode(&[("a.c", file.coverage.clone())].into_iter().collect()).unwrap();
        let (mut content, mut job) = encode(Job::new("a", [file]).with(|job| job.facts.leg = Label::parse(leg)));
        content.blobs.extend(blobs.iter().map(|blob| compress(blob.bytes()).into()));
        job.attachments.insert(AttachmentKind::TestsByLine, blobs.iter().map(Blob::address).collect());
        json_of(repo.post(CONTENT_ROUTE).body(content.encode())).await;
        json_of(repo.post(JOB_ROUTE).json(&job)).await;
    }
    let line = first_line(&repo, "a").await;
    assert_eq!((&line["tests"], &line["hits"]), (&json!(["forks", "opens", "spawns"]), &json!(1)));
}

#[tokio::test]
async fn the_attachments_of_a_flag_that_does_not_count_last_as_long_as_the_builds_lines() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.configure(json!({"flags": {"manual": {"counted": false}}})).await;
    upload(&repo, "a", "flag=unit", "first").await;
    upload(&repo, "a", "flag=manual", "journey").await;
    server.drain().await;
    let attached = "builds b, jobs j, jsonb_array_elements(j.attachments) attached where j.build_id = b.id";
    assert_eq!(server.count(&format!("{attached} and decode(attached ->> 'manifest', 'hex') = any(b.roots)")).await, 2);
}
