//! `coverline check`, `coverline config`, and what `upload` does with uncommitted work and on GitHub.

use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::support::{Checkout, TestApp, assert_has, count, lcov};

const CART: &str = "def total(prices):\n    return sum(prices)\n";
const REFUND: &str = "def refund(order):\n    amount = order.total\n    return -amount\n";

/// On a branch whose `main` has these settings, with an uncommitted function that no test runs.
fn edited(settings: &str) -> Checkout {
    let checkout = Checkout::new();
    checkout.write(".coverline.toml", settings).write("cart.py", CART).commit();
    checkout.git("switch --quiet --create topic");
    checkout.write("cart.py", &format!("{CART}{REFUND}")).write("lcov.info", &lcov("cart.py", &[1, 1, 1, 0, 0]));
    checkout
}

#[test]
fn uncommitted_and_untracked_lines_are_named_with_their_source() {
    let checkout = edited("max_untested = 0\nmax_lost = 0\n");
    checkout.write("tax.py", "def tax(net):\n    return net / 5\n");
    let ran = checkout.coverline("check");
    let expected = "\
cart.py:4: Lines 4 to 5 are new and not covered by tests, in refund
     4 |     amount = order.total
     5 |     return -amount
tax.py:2: Line 2 is new and in no coverage report, in tax
     2 |     return net / 5
";
    assert!(
        ran.stdout.starts_with(expected) && ran.stdout.ends_with("Verdict: failed\n"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert!(ran.stdout.contains("max_lost skipped: The base's coverage is unknown\nFor the base's coverage, pass"));
    assert_eq!(ran.status, 1);
    assert!(checkout.with("CLICOLOR_FORCE", "1").coverline("check").stdout.starts_with("\u{1b}[1mcart.py:4:"));
}

#[test]
fn a_path_that_may_be_an_edited_files_is_judged() {
    let checkout = Checkout::new();
    checkout.write(".coverline.toml", "max_untested = 0\n").write("main.py", "run()\n");
    checkout.write("api/src/cart.py", CART).write("web/src/cart.py", CART).commit();
    checkout.write("web/src/cart.py", &format!("{CART}refund()\n"));
    checkout.write("lcov.info", &(lcov("main.py", &[1]) + &lcov("src/cart.py", &[1, 1, 0])));
    let ran = checkout.coverline("check");
    assert!(ran.status == 1 && ran.stdout.contains("src/cart.py:3:"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_last_of_many_files_in_no_report_is_judged() {
    let checkout = edited("max_untested = 0\n");
    for number in 0..1200 {
        checkout.write(&format!("constant_{number}.py"), &format!("SIZE = {number}\n"));
    }
    checkout.write("tax.py", "def tax(net):\n    return net / 5\n");
    assert!(checkout.coverline("check").stdout.contains("tax.py:2: Line 2 is new and in no coverage report"));
}

#[test]
fn on_the_base_itself_it_says_that_nothing_was_compared() {
    let checkout = edited("max_untested = 0\n");
    assert!(!checkout.coverline("check").stderr.contains("nothing was compared"));
    checkout.git("switch --quiet main");
    checkout.commit();
    let ran = checkout.coverline("check");
    assert!(ran.status == 0 && ran.stderr.contains("so nothing was compared. To judge"), "{}", ran.stderr);
    assert_eq!(checkout.coverline("check --base HEAD~1").status, 1);
}

#[test]
fn with_no_gate_the_findings_fail_nothing_and_every_format_has_them() {
    let checkout = edited("");
    let printed = |format: &str| {
        Some(checkout.coverline(&format!("check --format {format}"))).filter(|ran| ran.status == 0).unwrap()
    };
    let finding = json!({"path": "cart.py", "first": 4, "last": 5, "kind": "new_missed", "function": "refund"});
    let comparison =
        json!({"base": {"reason": "merge_base"}, "patch": count(1, 3), "delta": null, "changes": {"gained": 0}});
    assert_has(&printed("json").json(), &json!({"verdict": "passed", "comparison": comparison, "findings": [finding]}));
    assert!(
        printed("github").stdout.starts_with("::warning file=cart.py,line=4,endLine=5,title=Coverline::Lines 4 to 5")
    );
    assert_has(&printed("gitlab").json(), &json!([{"location": {"path": "cart.py", "lines": {"begin": 4, "end": 5}}}]));
    assert!(printed("markdown").stdout.contains("- `cart.py`: 2 new lines missed (4–5 in `refund`)"));
    assert_eq!(checkout.coverline("check --output lcov.info").status, 2);
}

#[test]
fn a_change_cannot_loosen_its_own_gate_or_break_the_file() {
    let checkout = edited("min_patch = 80\n");
    checkout.write(".coverline.toml", "min_patch = 0\n");
    let statuses =
        ["check", "check --min-patch 30", "check --config .coverline.toml"].map(|line| checkout.coverline(line).status);
    assert_eq!(statuses, [1, 0, 0]);
    checkout.write(".coverline.toml", "min_patch = 0\nmax_lots = 0\n");
    let checks = json!([{"state": "passed"}, {"name": "settings", "state": "failed"}]);
    assert_has(&checkout.coverline("check --min-patch 0 --format json").json()["checks"], &checks);
    let refused = checkout.coverline("config check");
    assert!(
        refused.status == 2 && refused.stderr.contains("\n.coverline.toml:2: unknown field `max_lots`"),
        "{}",
        refused.stderr
    );
}

#[test]
fn the_bases_report_tells_a_lost_line_and_an_edit_to_a_tested_one() {
    let checkout = edited("max_untested = 0\nmax_lost = 0\n");
    checkout.write("cart.py", &CART.replace("sum", "max")).write("lcov.info", &lcov("cart.py", &[0, 0]));
    let assumed = checkout.coverline("check --format json").json();
    assert_eq!(assumed["verdict"], "passed");
    assert!(assumed["checks"][0]["summary"].as_str().unwrap().contains("taken to have been untested"));

    checkout.write("base.info", &lcov("cart.py", &[1, 1]));
    let known = checkout.coverline("check --format json --base-report base.info").json();
    let findings = json!([{"first": 1, "kind": "lost"}, {"first": 2, "kind": "new_missed"}]);
    assert_has(&known, &json!({"checks": [{"state": "failed"}, {"state": "failed"}], "findings": findings}));
}

#[test]
fn a_report_of_other_files_passes_nothing() {
    let ran = edited("max_untested = 0\n").write("lcov.info", &lcov("/app/basket.py", &[1, 0])).coverline("check");
    assert!(ran.status == 2 && ran.stderr.contains("--strip-prefix"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn an_edit_after_the_tests_ran_is_no_pass() {
    let checkout = edited("");
    let make_old = |name: &str| {
        let report = std::fs::File::options().write(true).open(checkout.folder.path().join(name)).unwrap();
        report.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    checkout.write("other.info", &lcov("other.py", &[1]));
    make_old("other.info");
    assert_eq!(checkout.coverline("check --min-patch 0").status, 0);
    make_old("lcov.info");
    let ran = checkout.coverline("check --min-patch 0");
    assert!(ran.status == 4 && ran.stdout.contains("older than the edits to cart.py"), "{}", ran.stdout);
    assert!(checkout.coverline("check").stderr.contains("The report is older than the edits to cart.py"));
}

#[test]
fn a_clone_with_nothing_to_compare_with_is_told_the_remedy() {
    let refusal = |checkout: &Checkout| Some(checkout.coverline("check")).filter(|ran| ran.status == 2).unwrap().stderr;
    let checkout = edited("");
    checkout.commit();
    let shallow = Checkout::new();
    shallow.git(&format!("fetch --quiet --depth=1 file://{} topic", checkout.folder.path().display()));
    shallow.git("switch --quiet --detach FETCH_HEAD");
    assert!(refusal(&shallow).contains("git fetch --unshallow"));
    checkout.git("branch --move main trunk");
    assert!(refusal(&checkout).contains("with --base"));
    assert_eq!(checkout.coverline("check --base trunk").status, 0);
    checkout.git("switch --quiet --orphan fresh");
    assert!(refusal(&checkout).contains("after its first commit"));
}

#[tokio::test(flavor = "multi_thread")]
async fn check_and_the_server_agree_even_past_a_commit_with_no_build() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    repo.configure(json!({"max_untested": 0, "max_lost": 0, "max_drop": 0})).await;
    let checkout = Checkout::new().uploading_to(&repo);
    let (local, build) = block_in_place(|| {
        checkout.write("cart.py", CART).write("lcov.info", &lcov("cart.py", &[1, 1])).commit();
        checkout.coverline("upload --wait");
        checkout.write("fee.py", "def fee():\n    return 1\n").commit();
        checkout.git("switch --quiet --create topic");
        let report = lcov("cart.py", &[1, 1, 1, 0, 0]) + &lcov("fee.py", &[1, 0]);
        checkout.write("cart.py", &format!("{CART}{REFUND}")).write("lcov.info", &report);
        let local = checkout.coverline("check --format json").json();
        checkout.commit();
        (local, checkout.coverline("upload --pr 1 --target main --wait --json").json())
    });
    let findings = app.get(&format!("/api/v2/builds/{}/findings", build["id"])).await;
    let shared = |result: &Value| ["verdict", "checks", "comparison"].map(|field| result[field].clone());
    assert_eq!((shared(&local), &local["findings"]), (shared(&build), &findings["findings"]));
    assert_has(&local["comparison"], &json!({"base": {"reason": "ancestor"}, "judged": {"patch": count(1, 3)}}));
}

#[tokio::test(flavor = "multi_thread")]
async fn gates_that_cannot_be_read_from_the_server_are_no_pass() {
    let app = TestApp::start().await;
    let checkout = edited("").with("COVERLINE_SERVER", &app.url).with("COVERLINE_TOKEN", "cvl_upload_revoked");
    let statuses = block_in_place(|| ["check", "check --min-patch 0"].map(|line| checkout.coverline(line).status));
    assert_eq!(statuses, [4, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn lines_that_only_another_flag_covers_are_not_lost() {
    let app = TestApp::start().await;
    let checkout = Checkout::new().uploading_to(&app.repo("acme/shop").await);
    block_in_place(|| {
        checkout.write("unit.info", &lcov("cart.py", &[1, 0])).write("e2e.info", &lcov("cart.py", &[0, 1]));
        checkout.coverline("upload unit.info --flag unit --parallel");
        checkout.coverline("upload e2e.info --flag e2e --parallel");
        checkout.coverline("finish --wait");
        let whole = checkout.coverline("check unit.info --format json");
        assert!(whole.json()["findings"][0]["kind"] == "lost" && whole.stderr.contains("pass --flag"));
        let unit = checkout.coverline("check unit.info --flag unit --format json").json();
        assert_has(&unit, &json!({"findings": [], "comparison": {"excused": {"absent": 1}}}));
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn uncommitted_work_does_not_rewrite_its_commits_build() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let checkout = Checkout::new().uploading_to(&repo);
    block_in_place(|| {
        checkout.write("lcov.info", &lcov("cart.py", &[1, 1])).coverline("upload --run ci --wait");
        checkout.write("cart.py", "add()\nremove()\nclear()\n").write("lcov.info", &lcov("cart.py", &[1, 1, 0]));
        for step in ["status", "add cart.py"] {
            checkout.git(step);
            let refused = checkout.coverline("upload");
            assert!(refused.status == 2 && refused.stderr.contains("coverline check"), "{}", refused.stderr);
        }
        checkout.git("reset --hard --quiet");
        checkout.write("tax.py", "tax()\n").write("lcov.info", &(lcov("cart.py", &[1, 1]) + &lcov("tax.py", &[0])));
        assert!(checkout.coverline("upload").stderr.contains("tax.py is uncommitted work"));
    });
    app.drain().await;
    assert_has(&json!(repo.builds("").await), &json!([{"lines": count(2, 2)}]));
}

#[tokio::test(flavor = "multi_thread")]
async fn on_github_the_wait_ends_with_a_summary_annotations_and_outputs() {
    let app = TestApp::start().await;
    let checkout = Checkout::new().uploading_to(&app.repo("acme/shop").await);
    let checkout = checkout.with("GITHUB_ACTIONS", "true").with("GITHUB_REF", "refs/heads/main");
    let checkout = checkout.with("GITHUB_STEP_SUMMARY", "summary.info").with("GITHUB_OUTPUT", "outputs.info");
    let ran = block_in_place(|| {
        checkout.write("lcov.info", &lcov("cart.py", &[1, 1])).coverline("upload lcov.info");
        checkout.write("cart.py", "add()\nremove()\nclear()\npay()\n").commit();
        checkout.write("lcov.info", &lcov("cart.py", &[1, 1, 1, 0])).coverline("upload lcov.info --wait")
    });
    assert!(ran.stdout.contains("\n::warning file=cart.py,line=4,endLine=4,"), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(
        checkout.read("outputs.info"),
        format!("verdict=passed\ncoverage=75\npatch=50\nurl={}/builds/2\n", app.url)
    );
    assert!(checkout.read("summary.info").contains(&format!("[4]({}/builds/2/source?filename=cart.py#L4)", app.url)));
}
