//! Test results: found or named, merged across jobs and attempts, and said first.

use std::fs::File;
use std::time::UNIX_EPOCH;

use serde_json::json;
use tokio::task::block_in_place;

use crate::codecov::{call, location, payload, put};
use crate::support::{Checkout, TestApp, assert_has, json_of, lcov, refusal_of, sha, visible};

const PYTEST: &str = include_str!("../../crates/formats/tests/fixtures/outcomes/reports/pytest.xml");

fn junit(passed: &[&str], failed: &[&str]) -> String {
    let test = |name, inner| format!(r#"<testcase classname="cart" name="{name}" time="0.25">{inner}</testcase>"#);
    let failed = failed.iter().map(|name| test(name, "<failure>hunter2</failure>"));
    format!("<testsuite>{}</testsuite>", passed.iter().map(|name| test(name, "")).chain(failed).collect::<String>())
}

#[tokio::test(flavor = "multi_thread")]
async fn failed_tests_come_first_beside_the_lost_lines_and_their_output_is_not_kept() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let upload = || block_in_place(|| work.coverline("upload --wait --json"));
    work.write("lcov.info", &lcov("cart.py", &[1, 1]));
    assert_has(&upload().json(), &json!({"tests": null, "failed_tests": []}));

    work.commit();
    work.write("lcov.info", &lcov("cart.py", &[1, 0])).write("out/junit.xml", PYTEST);
    let ran = upload();
    let failed = json!([{"name": "test_unloadable"}, {"name": "test_tariff::test_zone[b/2]", "milliseconds": 1}]);
    let tests = json!({"total": 6, "failed": 2, "skipped": 1});
    assert_has(&ran.json(), &json!({"verdict": "passed", "tests": tests, "failed_tests": failed}));
    let sentence = "2 of 6 tests failed, which may be why 1 existing line lost coverage";
    assert!(ran.stderr.starts_with("2 of 6 tests failed:\n  test_unloadable\n"), "{}", ran.stderr);
    assert!(ran.stderr.contains(&format!("{sentence}:\n  test_unloadable\n  test_tariff::test_zone[b/2]\ncart.py:2:")));

    let page = visible(&app.page(&format!("/builds/{}", ran.json()["id"])).await);
    let place = |text: &str| page.find(text).unwrap_or_else(|| panic!("{text} is not in {page}"));
    assert!(place(sentence) < place("test_zone[b/2]") && place("test_zone[b/2]") < place("relevant lines"));
    assert!(!format!("{page}{}{}", ran.stdout, ran.stderr).contains("hunter2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failure_in_any_job_counts_until_a_retry_or_a_later_attempt_passes() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let tests_after = |options: &str, hits: u64, results: String| {
        work.write("lcov.info", &lcov("cart.py", &[1, hits])).write("a.xml", &results);
        block_in_place(|| work.coverline(&format!("upload lcov.info a.xml --wait --json {options}"))).json()["tests"]
            .clone()
    };
    let counts = |total, failed| json!({"total": total, "failed": failed, "skipped": 0});
    assert_eq!(tests_after("--attempt 1", 1, junit(&["adds"], &["removes"])), counts(2, 1));
    assert_eq!(tests_after("--attempt 1 --flag windows", 2, junit(&["removes", "opens"], &["adds"])), counts(3, 2));
    // With no flag and no name the second attempt replaces no job.
    assert_eq!(tests_after("--attempt 2", 3, junit(&["removes"], &[])), counts(3, 1));
    assert_eq!(tests_after("--attempt 2 --flag windows", 2, junit(&["adds"], &[])), counts(2, 0));
    // With equal coverage these are one job, whose shards add up and whose retries replace.
    assert_eq!(tests_after("--flag linux", 4, junit(&[], &["forks"])), counts(3, 1));
    assert_eq!(tests_after("--flag linux", 4, junit(&["waits"], &[])), counts(4, 1));
    assert_eq!(tests_after("--flag linux", 4, junit(&["forks"], &[])), counts(4, 0));
}

#[test]
fn check_says_first_that_tests_failed_in_every_format() {
    let work = Checkout::new();
    work.write("lcov.info", &lcov("cart.py", &[1, 1]));
    work.write("target/surefire-reports/TEST-a.xml", &junit(&["adds"], &["@all `x`"]));
    let printed = |format: &str| work.coverline(&format!("check --format {format}"));
    assert!(printed("text").stdout.starts_with("1 of 2 tests failed:\n  cart::@all `x`\n"));
    let markdown = printed("markdown").stdout;
    assert!(markdown.starts_with("### 1 test failed. Coverage passed"), "{markdown}");
    assert!(markdown.contains("#### 1 of 2 tests failed\n\n- `` cart::@all `x` ``"), "{markdown}");
    assert!(printed("github").stdout.starts_with("::warning title=Coverline::1 of 2 tests failed:%0A"));
    assert_has(&printed("json").json(), &json!({"verdict": "passed", "tests": {"total": 2, "failed": 1}}));
}

#[test]
fn results_that_an_earlier_run_left_are_not_found() {
    let work = Checkout::new();
    work.write("junit.xml", &junit(&[], &["adds"])).write("lcov.info", &lcov("cart.py", &[1, 1]));
    let file = File::options().write(true).open(work.folder.path().join("junit.xml")).unwrap();
    file.set_modified(UNIX_EPOCH).unwrap();
    let ran = work.coverline("check --format json");
    assert!(ran.stderr.contains("Skipped junit.xml: cart.py has been edited and measured since"), "{}", ran.stderr);
    assert_has(&ran.json(), &json!({"tests": null}));
    assert_has(&work.coverline("check lcov.info junit.xml --format json").json(), &json!({"tests": {"failed": 1}}));
}

#[test]
fn what_only_looks_like_test_results_stops_nothing() {
    let work = Checkout::new();
    work.write("old/junit.xml", &junit(&[], &["committed"])).commit();
    work.write("lcov.info", &lcov("cart.py", &[1, 1])).write("junit.xml", &PYTEST[..PYTEST.len() / 2]);
    work.write("junit-empty.xml", "").write("results.trx", "<TestRun/>").write("tests.xml", "<testsuite><a></b>");
    for (arguments, warnings) in [("", 2), (" lcov.info junit.xml junit-empty.xml results.trx tests.xml", 4)] {
        let ran = work.coverline(&format!("check --format json{arguments}"));
        assert_eq!((ran.status, ran.stderr.matches("was skipped").count()), (0, warnings), "{}", ran.stderr);
        assert_has(&ran.json(), &json!({"tests": null}));
    }
    let alone = work.coverline("upload --dry-run old/junit.xml");
    assert!(alone.status == 2 && alone.stderr.contains("no coverage report"), "{}", alone.stderr);
}

#[tokio::test]
async fn other_protocols_keep_nothing_of_test_results() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let (status, message) =
        refusal_of(repo.post(&format!("/api/v2/uploads/raw?commit={}", sha("a"))).body(PYTEST)).await;
    assert!(status == 422 && message.contains("coverline upload"), "{status} {message}");
    let location = location(call(&repo, "upload-coverage", json!({"commitid": sha("a")}))).await;
    json_of(
        put(&app, &location).json(&payload(&[("junit.xml", PYTEST), ("lcov.info", lcov("src/a.c", &[1]).as_str())])),
    )
    .await;
    let build = repo.expect("a", json!({"tests": null})).await;
    assert!(build["warnings"][0].as_str().unwrap().starts_with("junit.xml was left out"));
    assert!(!build.to_string().contains("hunter2"));
}
