//! Uploads from checkouts, files and clients that are not the usual ones.

use std::fs;

use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::json;
use sha2::{Digest, Sha512};

use crate::support::{Checkout, TestApp, assert_has, count, json_of, lcov};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_container_without_git_uploads_for_the_commit_that_ci_names() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let commit = work.git("rev-parse HEAD");
    fs::remove_dir_all(work.folder.path().join(".git")).unwrap();
    work.write("lcov.info", &lcov("/app/cart.py", &[1, 0]));
    assert_eq!(work.coverline("upload").status, 2, "nothing names the commit");

    let work = work.with("GITLAB_CI", "true").with("CI_COMMIT_SHA", &commit).with("CI_COMMIT_BRANCH", "main");
    let build = work.coverline("upload --wait --json").json();
    assert_has(&build, &json!({"commit": {"sha": commit}, "branch": "main", "lines": count(1, 2)}));
    assert_eq!(repo.file(&build, "cart.py").await["source"], "add()\nremove()\n");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn source_in_utf_16_is_shown_and_compared_as_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let upload = |text: &str, hits| {
        let saved: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(work.folder.path().join("stock.ps1"), saved).unwrap();
        work.write("lcov.info", &lcov("stock.ps1", hits)).commit();
        work.coverline("upload --wait --json").json()
    };
    upload("Get-上\r\nStop\r\n", &[1, 1]);
    let build = upload("Get-上\r\nSend\r\nStop\r\n", &[1, 0, 1]);
    assert_has(&build, &json!({"comparison": {"patch": count(0, 1)}}));
    assert_eq!(repo.file(&build, "stock.ps1").await["source"], "Get-上\r\nSend\r\nStop\r\n");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_sha_512_digest_in_the_ruby_gems_envelope_compares_with_a_native_upload() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let base = work.git("rev-parse HEAD");
    assert_eq!(work.write("lcov.info", &lcov("cart.py", &[1, 1])).coverline("upload --wait").status, 0);

    let digest = hex::encode_upper(Sha512::digest(work.read("cart.py")));
    let job = json!({
        "repo_token": repo.token,
        "git": {"branch": "main", "head": {"id": crate::support::sha("two"), "parents": [base]}},
        "source_files": [{"name": "cart.py", "source_digest": digest, "coverage": [1, 0, null]}],
    });
    let body = format!("--47\r\nContent-Disposition: form-data; name=\"json_file\"\r\n\r\n{job}\r\n--47--\r\n");
    let post = app.request(Method::POST, "/api/v1/jobs").header(CONTENT_TYPE, "multipart/form-data, boundary=47");
    json_of(post.body(body)).await;
    repo.expect("two", json!({"comparison": {"patch": count(0, 0), "lost": {"lines": 1}}})).await;
}

#[test]
fn an_ignored_file_is_left_out_with_a_note_and_no_warning() {
    let work = Checkout::new();
    work.write(".coverline.toml", "ignore = [\"gen/\"]\n");
    let ran = work.write("lcov.info", &(lcov("cart.py", &[1, 0]) + &lcov("gen/api.py", &[0])));
    let ran = ran.coverline("upload --dry-run --json");
    assert_has(&ran.json(), &json!({"lines": count(1, 2), "warnings": []}));
    assert!(ran.stderr.contains("Left out 1 file") && ran.stderr.contains("gen/api.py"), "{}", ran.stderr);
}
