//! A report sent as it is, and a build exported as one.

use reqwest::Method;
use serde_json::json;

use crate::support::{TestApp, count, gzip, json_of, refusal_of, sha};

const LCOV: &str = "SF:/ci/src/a.c\nFN:1,main\nFNDA:3,main\nBRDA:1,0,0,3\nBRDA:1,0,1,0\nDA:1,3\nDA:2,0\nend_of_record\n\
                    SF:/ci/vendor/b.c\nDA:1,0\nend_of_record\n";

fn route(commit: &str, query: &str) -> String {
    format!("/api/v2/uploads/raw?commit={}&{query}", sha(commit))
}

#[tokio::test]
async fn a_raw_report_is_a_job_like_any_other() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    json_of(repo.post(&route("a", "branch=main&pull_request=&flag=&strip_prefix=/ci")).body(LCOV)).await;
    let query = format!("parent={}&pull_request=7&run=5&flag=unit&parallel=true&strip_prefix=/ci", sha("a"));
    json_of(repo.post(&route("b", &query)).body(gzip(LCOV.replace("DA:2,0", "DA:2,1").as_bytes()))).await;
    repo.expect("b", json!({"state": "open"})).await;
    repo.finish("5").await;
    let expected = json!({"lines": count(2, 3), "functions": count(1, 1), "comparison": {"base": {"sha": sha("a")}}});
    let build = repo.expect("b", expected).await;
    assert_eq!(repo.file(&build, "src/a.c").await["functions"][0]["name"], "main");
}

#[tokio::test]
async fn a_mistake_in_a_raw_upload_is_named() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let form = reqwest::multipart::Form::new().text("file", LCOV);
    let mistakes = [
        (app.request(Method::POST, &route("a", "")).body(LCOV), "no token"),
        (repo.post("/api/v2/uploads/raw").body(LCOV), "commit"),
        (repo.post(&route("a", "brunch=main")).body(LCOV), "brunch"),
        (repo.post(&route("a", "")).multipart(form), "--data-binary"),
        (repo.post(&route("a", "")).body("All is well."), "not a coverage report"),
        (repo.post(&route("a", "")).body(&LCOV[..40]), "cut short"),
    ];
    for (request, words) in mistakes {
        let (_, message) = refusal_of(request).await;
        assert!(message.contains(words), "{words}: {message}");
    }
    assert!(repo.builds("").await.is_empty());
}

#[tokio::test]
async fn an_export_reads_back_as_the_build_without_its_ignored_files() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    repo.configure(json!({"ignore": ["vendor/**"]})).await;
    // Enough that the export does not stay in memory.
    let long: String = (1..=40_000).map(|line| format!("DA:{line},1\n")).collect();
    let report = format!("{LCOV}SF:/ci/long.c\n{long}end_of_record\n");
    json_of(repo.post(&route("a", "strip_prefix=/ci")).body(report)).await;
    let totals = json!({"files": 2, "lines": count(40_001, 40_002), "branches": count(1, 2), "functions": count(1, 1)});
    let build = repo.expect("a", totals.clone()).await;

    let other = app.repo("acme/other").await;
    for format in ["lcov", "cobertura"] {
        let export = format!("/api/v2/builds/{}/export?format={format}", build["id"]);
        assert_eq!(refusal_of(app.request(Method::GET, &export)).await.0, 404);
        let exported = app.admin(Method::GET, &export).send().await.unwrap().bytes().await.unwrap();
        json_of(other.post(&route(format, "")).body(exported)).await;
        other.expect(format, totals.clone()).await;
    }
}
