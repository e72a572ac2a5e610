//! Which tests ran a line, from real tools' reports.

use serde_json::{Value, json};

use crate::codecov::{call, location, payload, put};
use crate::support::{Api, Checkout, TestApp, assert_has, json_of, sha, visible};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../crates/formats/tests/fixtures/named_tests/", $name))
    };
}

const BASKET: &str = fixture!("basket.py");
const WHOLE: &str = fixture!("reports/whole.json");

fn basket() -> Checkout {
    let checkout = Checkout::new();
    checkout.write(".gitignore", "*.info\n*.json\n*.xml\n").write("basket.py", BASKET).commit();
    checkout
}

async fn tests_on(app: &Api, build: &Value, path: &str, line: u32) -> Value {
    app.get(&format!("/api/v2/builds/{}/line?path={path}&number={line}", build["id"])).await["tests"].clone()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_line_lists_its_tests_also_where_the_search_prefers_lcov() {
    let app = TestApp::start().await;
    let checkout = basket().uploading_to(&app.repo("acme/shop").await);
    checkout.write("coverage.json", WHOLE).write("lcov.info", fixture!("reports/whole.info"));
    let ran = checkout.coverline("upload --wait --json");
    assert!(ran.stderr.contains("coverage.json: it holds the same run as"), "{}", ran.stderr);
    let build = ran.json();
    let both = json!(["test_basket.py::test_refund", "test_basket.py::test_total"]);
    assert_eq!(tests_on(&app, &build, "basket.py", 5).await, both);
    assert_eq!(tests_on(&app, &build, "basket.py", 4).await, json!([]));
    let page = app.page(&format!("/builds/{}/line?filename=basket.py&number=5", build["id"])).await;
    assert!(page.contains("Run by 2 tests") && page.contains("test_basket.py::test_total"), "{page}");
}

#[tokio::test]
async fn tests_follow_their_file_through_the_path_matching_of_codecovs_protocol() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let location = location(call(&repo, "upload-coverage", json!({"commitid": sha("a"), "branch": "main"}))).await;
    let mut body = payload(&[("door.info", fixture!("reports/door.info"))]);
    body["network_files"] = json!(["door.c"]);
    json_of(put(&app, &location).json(&body)).await;
    assert_eq!(tests_on(&app, &repo.build("a").await, "door.c", 3).await, json!(["opens"]));
}

/// The tests of line 9 are gone, those of 13 fail, and those of 18 are skipped.
fn break_tests(checkout: &Checkout) {
    checkout.write("coverage.json", fixture!("reports/broken.json")).write("junit.xml", fixture!("reports/broken.xml"));
}

fn lost_lines(gone: &str, failed: &str, skipped: &str) -> Value {
    let lost = |line: u32, test: &str, fate: &str| {
        let test = format!("test_basket.py::{test}");
        json!({"first": line, "kind": "lost", "tests": [test], "test_fates": {test: fate}})
    };
    json!({"findings": [lost(9, "test_refund", gone), lost(13, "TestCharges::test_tax", failed), lost(18, "TestCharges::test_heavy", skipped)]})
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_lost_line_names_its_tests_and_their_fates_everywhere() {
    let app = TestApp::start().await;
    let checkout = basket().uploading_to(&app.repo("acme/shop").await);
    assert_eq!(checkout.write("coverage.json", WHOLE).coverline("upload --wait").status, 0);
    checkout.git("switch --create topic");
    checkout.commit();
    break_tests(&checkout);
    let (expected, phrase) =
        (lost_lines("gone", "failed", "skipped"), "previously run by test_basket.py::test_refund (now gone)");
    assert_has(&checkout.coverline("check --format json").json(), &expected);
    let markdown = checkout.coverline("check --format markdown").stdout;
    assert!(
        markdown.contains("\n  - Line 9: previously run by `test_basket.py::test_refund` (now gone)\n"),
        "{markdown}"
    );

    let ran = checkout.coverline("upload --wait");
    assert!([&ran.stdout, &ran.stderr].iter().any(|log| log.contains(phrase)), "{}{}", ran.stdout, ran.stderr);
    assert_has(&app.get("/api/v2/builds/2/findings").await, &expected);
    for route in ["/builds/2", "/builds/2/line?filename=basket.py&number=9"] {
        assert!(visible(&app.page(route).await).contains(phrase), "{route}");
    }
}

#[test]
fn a_file_that_a_failed_run_may_not_have_reached_is_not_called_gone() {
    let checkout = basket();
    let test = "test_refunds.py::test_refund";
    break_tests(checkout.write("base.json", &WHOLE.replace("test_basket.py::test_refund", test)));
    let result = checkout.coverline("check coverage.json junit.xml --base-report base.json --format json").json();
    assert_eq!(result["findings"][0]["test_fates"], json!({test: "not_run"}));
}

#[test]
fn without_results_a_test_is_only_known_not_to_have_run() {
    let checkout = basket();
    break_tests(checkout.write("base.json", WHOLE));
    let ran = checkout.coverline("check coverage.json --base-report base.json --format json");
    assert_has(&ran.json(), &lost_lines("not_run", "not_run", "not_run"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn findings_follow_moved_lines_and_a_missed_line_names_only_the_tests_of_its_function() {
    let app = TestApp::start().await;
    let checkout = Checkout::new().uploading_to(&app.repo("acme/shop").await);
    let report = |path: &str, tests: &[(&str, &[u32])], all: &[u32]| -> String {
        let section = |(test, ran): &(&str, &[u32])| {
            let rows: String = all.iter().map(|line| format!("DA:{line},{}\n", u8::from(ran.contains(line)))).collect();
            format!("TN:{test}\nSF:{path}\n{rows}end_of_record\n")
        };
        tests.iter().map(section).collect()
    };
    let (start, end) = ("def add(a):\n    look(a)\n", "    keep(a)\ndef drop(a):\n    forget(a)\n");
    checkout.write("cart.py", &[start, end].concat()).commit();
    checkout.write("lcov.info", &report("cart.py", &[("adds", &[1, 2, 3, 4]), ("drops", &[5])], &[1, 2, 3, 4, 5]));
    assert_eq!(checkout.coverline("upload --wait").status, 0);

    checkout.git("switch --create topic");
    checkout
        .write("cart.py", &[start, "    if a:\n        warn(a)\n", end, "def fresh():\n    begin()\n"].concat())
        .commit();
    let tests: [(&str, &[u32]); 2] = [("adds", &[1, 2, 3, 5, 6, 8]), ("drops", &[2])];
    checkout.write("lcov.info", &report("cart.py", &tests, &[1, 2, 3, 4, 5, 6, 7, 8, 9]));
    let local = checkout.coverline("check --format json").json();
    checkout.coverline("upload --wait");
    for result in [local, app.get("/api/v2/builds/2/findings").await] {
        let findings = result["findings"].as_array().unwrap().iter();
        let named: Value = findings.map(|it| json!([it["first"], it["tests"], it["test_fates"]])).collect();
        assert_eq!(named, json!([[4, ["adds"], null], [7, ["drops"], null], [9, null, null]]));
    }
}

#[test]
fn the_static_site_lists_each_set_of_tests_once() {
    let checkout = basket();
    checkout.write("coverage.json", &WHOLE.replace("test_total", "test_total[<b>]"));
    assert_eq!(checkout.coverline("merge coverage.json --format html").status, 0);
    let page = checkout.read(&format!("coverline-html/{}", coverline_html::site::Page::Source("basket.py").location()));
    assert_eq!((page.matches("popovertarget=").count(), page.matches("<div popover ").count()), (6, 6));
    assert!(visible(&page).contains("test_basket.py::test_total[<b>]") && !page.contains("[<b>]"));
}
