//! Mutation reports, and the gate `max_survived`.

use std::fs::File;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::support::{Checkout, TestApp, assert_has, lcov, visible};

const STRYKER: &str = include_str!("../../crates/formats/tests/fixtures/outcomes/reports/stryker.json");
const TARIFF: &str = include_str!("../../crates/formats/tests/fixtures/outcomes/js/tariff.js");

const BEFORE: &str = "function total(prices) {\n  let sum = 1 + 1;\n  return sum;\n}\n";
const NOW: &str = "\
function total(prices) {
  let sum = 1 + 1;
  sum += tax(
    2 + 2);
  // coverline: ignore it only logs
  log(
    3 + 3);
  return sum;
}
";
const NOW_LCOV: &str = "SF:cart.js\nDA:1,1\nDA:2,1\nDA:3,1\nDA:6,1\nDA:8,1\nend_of_record\n";

/// Each mutant is its first line, its last line, its replacement and its status.
fn report(mutants: &[(u32, u32, &str, &str)]) -> String {
    let mutant = |&(first, last, replacement, status): &(u32, u32, &str, &str)| {
        let location = json!({"start": {"line": first, "column": 3}, "end": {"line": last, "column": 9}});
        json!({"location": location, "replacement": replacement, "status": status})
    };
    let file = json!({"mutants": Value::from_iter(mutants.iter().map(mutant))});
    json!({"schemaVersion": "1.0", "files": {"cart.js": file}}).to_string()
}

fn edited(settings: &str) -> Checkout {
    let work = Checkout::new();
    work.write(".gitignore", "*.info\n*.json\n").write(".coverline.toml", settings).write("cart.js", BEFORE).commit();
    work.write("cart.js", NOW).write("lcov.info", NOW_LCOV);
    work
}

#[test]
fn only_survivors_on_judged_new_lines_count() {
    let work = edited("max_survived = 2\nmax_untested = 0\n");
    let skipped = json!({"verdict": "passed", "checks": [{"state": "passed"}, {"state": "skipped"}]});
    assert_has(&work.coverline("check --format json").json(), &skipped);

    let mutants = [
        (1, 9, "{}", "Survived"),
        (2, 2, "old line", "Survived"),
        (3, 3, "sum -= tax()", "Survived"),
        (3, 3, "killed", "Killed"),
        (3, 3, "hung", "Timeout"),
        (3, 3, "broken", "CompileError"),
        (4, 4, "2 - 2", "Survived"),
        (4, 4, "unreached", "NoCoverage"),
        (7, 7, "exempt", "Survived"),
    ];
    work.write("reports/mutation/mutation.json", &report(&mutants));
    let ran = work.coverline("check --format json");
    let findings = json!([
        {"first": 3, "last": 3, "kind": "survived", "function": "total", "replacements": ["{}", "sum -= tax()"]},
        {"first": 4, "last": 4, "kind": "survived", "replacements": ["2 - 2"]},
    ]);
    let summary = "3 of 5 mutants on new lines survived, besides 1 that no test runs; the limit is 2";
    let checks = json!([{"state": "passed"}, {"name": "max_survived", "state": "failed", "summary": summary}]);
    assert_has(&ran.json(), &json!({"findings": findings, "checks": checks}));
    assert_eq!(ran.status, 1);
    assert!(
        work.coverline("check").stdout.contains("cart.js:4: Line 4 has a mutant that survived (2 - 2), in total\n")
    );
    assert!(work.coverline("check --format markdown").stdout.contains("4 in `total`: `2 - 2`"));

    work.write("e2e.json", &report(&[(4, 4, "2 - 2", "Killed")]));
    assert_eq!(work.coverline("check . e2e.json").status, 0);
}

#[test]
fn a_report_that_cannot_be_judged_says_why() {
    let work = edited("");
    work.write("mutation.json", &report(&[(3, 3, "0", "Survived")]));
    let ran = work.coverline("check --format json");
    assert!(ran.stderr.contains("`max_survived` is not set") && ran.json()["findings"] == json!([]), "{}", ran.stderr);

    let age = |name: &str| {
        let file = File::options().write(true).open(work.folder.path().join(name)).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
    };
    age("mutation.json");
    assert!(work.coverline("check").stderr.contains("Skipped mutation.json: cart.js has been edited and measured"));
    age("lcov.info");
    assert!(
        work.coverline("check").stderr.contains("mutation.json was skipped: it is older than the edits to cart.js")
    );

    for cut_or_of_other_files in [&STRYKER[..STRYKER.len() / 2], STRYKER] {
        work.write("lcov.info", NOW_LCOV).write("mutation.json", cut_or_of_other_files);
        assert_eq!(["check", "check lcov.info mutation.json"].map(|line| work.coverline(line).status), [0, 2]);
    }
}

async fn with_a_base_and_the_gate(app: &TestApp) -> Checkout {
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_survived": 0})).await;
    let work = Checkout::new().uploading_to(&repo);
    work.write("lcov.info", &lcov("cart.py", &[1, 1]));
    block_in_place(|| work.coverline("upload --wait --json lcov.info"));
    work
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mutation_job_can_come_alone() {
    let app = TestApp::start().await;
    let work = with_a_base_and_the_gate(&app).await;
    let upload = |arguments: &str| block_in_place(|| work.coverline(&format!("upload --wait --json {arguments}")));
    work.write("js/tariff.js", TARIFF).commit();
    work.write("js/mutation.json", STRYKER);
    work.write("lcov.info", &(lcov("cart.py", &[1, 1]) + &lcov("js/tariff.js", &[1; 5])));

    let alone = upload("js/mutation.json --flag mutation");
    assert_has(&alone.json(), &json!({"state": "failed", "verdict": "error"}));
    let build = upload("lcov.info").json();
    assert_has(&build, &json!({"verdict": "failed", "lines": {"total": 7}, "checks": [{"name": "max_survived"}]}));
    let findings = app.get(&format!("/api/v2/builds/{}/findings?check=max_survived", build["id"])).await;
    let survivor = json!({"path": "js/tariff.js", "first": 2, "function": "fare", "replacements": ["age <= 16"]});
    assert_has(&findings["findings"], &json!([survivor]));
    for route in ["", "/changes?show=mutants", "/source?filename=js/tariff.js"] {
        let page = app.page(&format!("/builds/{}{route}", build["id"])).await;
        assert!(visible(&page).contains("survived: age") && !page.contains("age <= 16"), "{route}");
    }

    let hidden = upload("js/mutation.json --flag mutation --attempt 2 --no-source");
    assert!(hidden.stderr.contains("a mutant that survived (code not sent") && !hidden.stderr.contains("age <= 16"));
}

#[tokio::test(flavor = "multi_thread")]
async fn mutation_jobs_of_one_flag_add_up() {
    let app = TestApp::start().await;
    let work = with_a_base_and_the_gate(&app).await;
    let upload = |arguments: &str| block_in_place(|| work.coverline(&format!("upload --wait --json {arguments}")));
    work.write("cart.js", BEFORE).commit();
    work.write("lcov.info", &(lcov("cart.py", &[1, 1]) + &lcov("cart.js", &[1; 3])));
    upload("lcov.info");

    work.write("first.json", &report(&[(2, 2, "1 - 1", "Survived")]));
    work.write("second.json", &report(&[(3, 3, "0", "Killed")]));
    upload("first.json --flag mutation");
    upload("second.json --flag mutation");
    let repeat = upload("first.json --flag mutation");
    assert!(repeat.stderr.contains("already received"), "{}", repeat.stderr);
    let summary = "1 of 2 mutants on new lines survived; the limit is 0";
    assert_has(&repeat.json(), &json!({"verdict": "failed", "checks": [{"summary": summary}]}));
}
