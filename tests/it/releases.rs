//! What each release stored, replied and sent, as `scripts/record-backup` recorded it in `tests/backups`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use coverline::config::Config;
use coverline::{MIGRATIONS, Role};
use coverline_core::upload::Ancestor;
use coverline_core::{FileCoverage, Sha};
use coverline_store::backup::Backup;
use coverline_store::testing::fresh_database;
use coverline_store::verify::verify;
use flate2::read::GzDecoder;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{self, Job, TestApp, TestRepo, assert_has, count, json_of, sha, visible};

/// The backup of each release.
fn backups() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/backups");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let backups: Vec<_> = files.filter(|file| file.extension().is_some_and(|kind| kind == "backup")).collect();
    assert!(!backups.is_empty());
    backups
}

/// `kind` is `replies` or `uploader`.
fn recorded(backup: &Path, kind: &str) -> Vec<Value> {
    let file = File::open(backup.with_extension(format!("{kind}.jsonl.gz"))).unwrap();
    let lines = BufReader::new(GzDecoder::new(file)).lines();
    let records: Vec<Value> = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert!(!records.is_empty());
    records
}

async fn restored(backup: &Path) -> TestApp {
    let database = fresh_database().await;
    Backup::check(backup, &MIGRATIONS).unwrap().restore(&database).await.unwrap();
    let checked = verify(&database, None, |repo, fault| panic!("{repo}: {fault}")).await.unwrap();
    assert!(checked.blobs > 0 && checked.texts > 0);
    TestApp::on(database, Config::default(), Role::All).await
}

/// The status, and the body as it is recorded: without the server's address, and as a string unless it is JSON.
async fn answer(app: &TestApp, request: RequestBuilder) -> (u16, Value) {
    let reply = request.send().await.unwrap();
    let (status, text) = (reply.status().as_u16(), reply.text().await.unwrap().replace(&app.url, ""));
    (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
}

fn only(reply: &Value, fields: &[&str]) -> Value {
    Value::Object(fields.iter().map(|&field| (field.into(), reply[field].clone())).collect())
}

/// 0.1.0 listed excused lines twice: in their own section, and among the uncovered or lost ones.
fn without_excused(files: &Value) -> Value {
    let is_judged = |file: &&Value| file["excused"].as_object().unwrap().values().all(|lines| *lines != file["count"]);
    files.as_array().unwrap().iter().filter(is_judged).cloned().collect()
}

#[tokio::test]
async fn every_page_and_reply_of_a_release_survives_its_backup() {
    for backup in backups() {
        let (app, lists_excused_twice) = (restored(&backup).await, backup.ends_with("0.1.0.backup"));
        for record in recorded(&backup, "replies") {
            let route = record["route"].as_str().unwrap();
            println!("{route}");
            let (status, reply) = answer(&app, app.admin(Method::GET, route)).await;
            assert_eq!(status, 200, "{reply}");
            match record["shows"].as_str() {
                Some(words) => assert!(visible(reply.as_str().unwrap()).contains(words), "no {words:?} in {reply}"),
                None if lists_excused_twice && (route.ends_with("show=lost") || route.ends_with("show=uncovered")) => {
                    assert_has(&reply["files"], &without_excused(&record["reply"]["files"]));
                }
                None => assert_has(&reply, &record["reply"]),
            }
        }
    }
}

/// Computing reads the stored reports and texts, which the figures alone do not.
#[tokio::test]
async fn the_builds_of_a_release_compute_to_the_same_figures() {
    for backup in backups() {
        let app = restored(&backup).await;
        let mut builds = recorded(&backup, "replies");
        builds.retain(|record| record["reply"]["checks"].is_array());
        assert!(!builds.is_empty());
        for build in &builds {
            json_of(app.admin(Method::POST, &format!("{}/recompute", build["route"].as_str().unwrap()))).await;
        }
        app.drain().await;
        for build in &builds {
            let figures = ["state", "lines", "branches", "functions", "files", "comparison", "verdict"];
            assert_has(&app.get(build["route"].as_str().unwrap()).await, &only(&build["reply"], &figures));
        }
    }
}

#[tokio::test]
async fn a_build_of_a_release_serves_as_a_base() {
    for backup in backups() {
        let app = restored(&backup).await;
        let rotated = json_of(app.admin(Method::POST, "/api/v2/repos/1/upload-token")).await;
        let token = rotated["upload_token"].as_str().unwrap().to_owned();
        let repo = TestRepo { api: app.api.clone(), id: 1, slug: "demo/example/shop".to_owned(), token };
        repo.configure(json!({"carryforward": ["e2e"], "carryforward_max_days": 3650})).await;
        app.drain().await;
        let old = app.get(&format!("/api/v2/builds/{}", repo.builds("branch=main").await[0]["id"])).await;

        // One covered file gains a line at its end, and none of its lines is run any more.
        let before = repo.file(&old, "src/stock.rs").await;
        let lines = before["lines"].as_array().unwrap();
        let text = format!("{}fn restock() {{}}\n", before["source"].as_str().unwrap());
        let last = text.lines().count();
        let is_relevant = |number| number == last || lines.iter().any(|line| line["number"] == number);
        let coverage = FileCoverage::from_hits((1..=last).map(|number| is_relevant(number).then_some(0)));
        let parents = vec![Sha::parse(old["commit"]["sha"].as_str().unwrap()).unwrap()];
        let job = Job::new("next", [support::File::new("src/stock.rs", text.as_bytes(), coverage)]).flag("unit");
        repo.upload(job.with(|job| job.commit.ancestry.push(Ancestor { sha: sha("next"), parents }))).await;

        let comparison = json!({"base": {"id": old["id"], "reason": "parent"}, "patch": count(0, 1)});
        let jobs = json!([{"flag": "unit"}, {"flag": "e2e", "carried_from": old["id"]}]);
        let new = repo.expect("next", json!({"comparison": comparison, "jobs": jobs, "verdict": "failed"})).await;
        let causes = lines.iter().map(|line| if line["hits"] == 0 { Value::Null } else { json!("lost") });
        let changes: Vec<_> = causes.chain([json!("new_missed")]).map(|cause| json!({"change": cause})).collect();
        assert_has(&repo.file(&new, "src/stock.rs").await, &json!({"lines": changes}));
        assert!(visible(&app.page(&format!("/builds/{}/changes", new["id"])).await).contains("restock"));
    }
}

/// Sends the very bytes that the release's uploader sent, and checks whatever it reads of the replies.
#[tokio::test]
async fn the_uploader_of_a_release_goes_on_working() {
    for backup in backups() {
        let app = TestApp::start().await;
        let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
        let (mut latest_build, mut recorded_build) = (Value::Null, Value::Null);
        for record in recorded(&backup, "uploader") {
            let (mut route, expected) = (record["route"].as_str().unwrap().to_owned(), &record["reply"]);
            if record["method"] == "GET" {
                app.drain().await;
                route = route.replacen(&format!("/{recorded_build}"), &format!("/{latest_build}"), 1);
            }
            let mut request = app.request(record["method"].as_str().unwrap().parse().unwrap(), &route);
            for (name, value) in record["headers"].as_object().unwrap() {
                request = request.header(name, value.as_str().unwrap());
            }
            let body = BASE64_STANDARD.decode(record["body"].as_str().unwrap()).unwrap();
            let (status, reply) = answer(&app, request.bearer_auth(&repo.token).body(body)).await;
            assert_eq!(status, record["status"], "{route}: {reply}");
            if let Some(findings) = expected["findings"].as_array() {
                let places = findings.iter().map(|finding| only(finding, &["path", "first", "last", "kind"]));
                assert_has(&reply["findings"], &places.collect());
            } else if record["method"] == "GET" {
                assert_same_outcome(&reply, expected);
            } else if expected["build_id"].is_i64() {
                assert!(reply["build_id"].is_i64() && reply["url"].is_string() && reply["message"].is_string());
                assert_eq!(reply["warnings"], expected["warnings"]);
                (latest_build, recorded_build) = (reply["build_id"].clone(), expected["build_id"].clone());
            } else {
                assert_has(&reply, expected);
            }
        }
    }
}

/// Ids and wording may differ, but they must be there.
fn assert_same_outcome(build: &Value, recorded: &Value) {
    let outcome = ["state", "verdict", "awaited_flags", "warnings", "failure", "lines", "branches", "functions"];
    assert_has(build, &only(recorded, &outcome));
    let checks = recorded["checks"].as_array().unwrap().iter().map(|check| only(check, &["name", "state"]));
    assert_has(&build["checks"], &checks.collect());
    assert!(build["checks"][0]["summary"].is_string());
    let (comparison, recorded) = (&build["comparison"], &recorded["comparison"]);
    assert_eq!(comparison["base"]["id"].is_i64(), recorded.is_object());
    if recorded.is_object() {
        assert_has(comparison, &only(recorded, &["delta", "patch", "lost"]));
        assert_has(&comparison["base"], &only(&recorded["base"], &["sha", "reason", "commits_back"]));
    }
}
