//! What a release promises to later ones: its API, its command line and its backups.

use std::fs;
use std::path::Path;

use coverline::config::Config;
use coverline::{MIGRATIONS, Role};
use coverline_store::backup::Backup;
use coverline_store::testing::fresh_database;
use coverline_store::verify::verify;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{TestApp, assert_has, executable, json_of, output_of};

#[tokio::test]
async fn the_api_changes_only_on_purpose() {
    let mut document = TestApp::start().await.get("/api/v2/openapi.json").await;
    document["info"]["version"] = json!("VERSION");
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}

#[tokio::test]
async fn the_command_line_changes_only_on_purpose() {
    let help = async |command: &[&str]| {
        let mut asking = executable();
        asking.args(command).arg("--help");
        output_of(asking, 0).await
    };
    let overview = help(&[]).await;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let mut all = format!("$ coverline --help\n{overview}");
    for command in listed.map_while(|line| line.split_whitespace().next()).filter(|command| *command != "help") {
        all += &format!("\n$ coverline {command} --help\n{}", help(&[command]).await);
    }
    insta::assert_snapshot!("help", all);
}

/// `scripts/record-backup` adds a version's files.
#[tokio::test]
async fn the_backup_of_every_release_restores_with_its_builds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/backups");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let backups: Vec<_> = files.filter(|file| file.extension().is_some_and(|kind| kind == "backup")).collect();
    assert!(!backups.is_empty());
    for backup in backups {
        let recorded = fs::read_to_string(backup.with_extension("jsonl")).unwrap();
        check_restored(&backup, recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect()).await;
    }
}

async fn check_restored(backup: &Path, recorded: Vec<Value>) {
    let database = fresh_database().await;
    Backup::check(backup, &MIGRATIONS).unwrap().restore(&database).await.unwrap();
    let checked = verify(&database, None, |repo, fault| panic!("{repo}: {fault}")).await.unwrap();
    assert!(checked.blobs > 0 && checked.texts > 0 && !recorded.is_empty());

    let app = TestApp::on(database, Config::default(), Role::All).await;
    let route = |build: &Value| format!("/api/v2/builds/{}", build["id"]);
    let expect_as_recorded = async |fields: &[&str]| {
        for build in &recorded {
            let expected = Value::Object(fields.iter().map(|&field| (field.into(), build[field].clone())).collect());
            assert_has(&app.get(&route(build)).await, &expected);
        }
    };
    let figures = ["state", "lines", "branches", "functions", "files", "comparison", "verdict"];
    expect_as_recorded(&figures).await;
    expect_as_recorded(&["number", "branch", "pull_request", "commit", "jobs"]).await;

    // Computing reads the stored reports and texts, which the figures alone do not.
    for build in &recorded {
        json_of(app.admin(Method::POST, &format!("{}/recompute", route(build)))).await;
    }
    app.drain().await;
    expect_as_recorded(&figures).await;
}
