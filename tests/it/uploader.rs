//! The real executable, in a real git checkout.

use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Checkout, TestApp, assert_has, count, lcov, run};

#[test]
fn merge_adds_reports_up_on_the_given_tree() {
    let work = Checkout::new();
    work.write("unit.info", &lcov("/build/cart.py", &[1, 0, 0])).write("e2e.info", &lcov("cart.py", &[0, 1, 0]));
    let merged = work.coverline("merge unit.info e2e.info --root . --format json").json();
    assert_eq!(merged["files"]["cart.py"]["lines"], count(2, 3));
    let table = "\
File           Lines   Branches   Functions
cart.py   2/3 66.67%          –           –
Total     2/3 66.67%          –           –
";
    assert_eq!(work.coverline("merge unit.info e2e.info --strip-prefix /build").stdout, table);
}

#[test]
fn merge_never_loses_an_input() {
    let work = Checkout::new();
    work.write("all.info", &lcov("cart.py", &[1, 0])).write("more.info", &lcov("cart.py", &[2, 5]));
    work.write("page.info", "<html>Not found</html>");

    let unreadable = work.coverline("merge all.info page.info --format lcov --output all.info");
    assert!(unreadable.status == 2 && unreadable.stderr.contains("page.info"), "{}", unreadable.stderr);
    assert_eq!(work.coverline("merge all.info more.info --output ./all.info").status, 2);
    assert_eq!(work.read("all.info"), lcov("cart.py", &[1, 0]));

    assert_eq!(work.coverline("merge all.info more.info --format lcov --output all.info").status, 0);
    assert!(work.read("all.info").contains("DA:1,3\nDA:2,5\n"));
}

#[test]
fn merge_ends_quietly_on_a_closed_pipe() {
    let work = Checkout::new();
    work.write("lcov.info", &lcov("cart.py", &[1, 0]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut merge = work.command(env!("CARGO_BIN_EXE_coverline"), "merge lcov.info --format lcov");
    merge.stdout(Stdio::from(writer));
    let ran = run(merge);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
}

#[test]
fn a_dry_run_needs_no_server() {
    let work = Checkout::new();
    assert!(work.coverline("upload --dry-run").stderr.contains("no coverage report was found"));
    let ran = work.write("lcov.info", &lcov("cart.py", &[1, 0])).coverline("upload --dry-run --json --pr 7");
    assert_eq!(ran.json()["lines"], count(1, 2));
    assert!(ran.stderr.contains("branch main, pull request 7"), "{}", ran.stderr);
}

#[test]
fn soft_fail_forgives_an_outage_and_nothing_else() {
    // It accepts connections and hangs up, as a server that is going down does.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let work = Checkout::new().with("COVERLINE_SERVER", &format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().take(3).for_each(drop));
    work.write("lcov.info", &lcov("cart.py", &[1, 0]));
    assert_eq!(work.coverline("upload --soft-fail").status, 2, "there is no token");

    let work = work.with("COVERLINE_TOKEN", "token");
    assert_eq!(work.coverline("upload --retries 1").status, 3);
    assert_eq!(work.coverline("upload --retries 0 --soft-fail").status, 0);
    assert_eq!(work.coverline("upload absent.info --soft-fail").status, 2);
    assert_eq!(work.coverline("upload --parallel --wait --soft-fail").status, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_verdict_comes_back_from_a_private_repository_as_the_exit_status() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    let work = Checkout::new().uploading_to(&repo);
    work.write("lcov.info", &lcov("cart.py", &[1, 0]));
    assert_eq!(work.coverline("upload --wait").status, 0);

    work.write("cart.py", "add()\nremove()\nclear()\n").write(".coverline.toml", "min_patch = 100\n").commit();
    work.write("unit.info", &lcov("cart.py", &[1, 0, 0])).write("e2e.info", &lcov("cart.py", &[0, 1, 0]));
    for flag in ["unit", "e2e"] {
        assert_eq!(work.coverline(&format!("upload {flag}.info --parallel --flag {flag}")).status, 0);
    }
    let finished = work.coverline("finish --wait --json");
    let comparison = json!({"base": {"reason": "parent"}, "patch": count(0, 1), "changes": {"gained": 1}});
    assert_has(&finished.json(), &json!({"verdict": "failed", "comparison": comparison}));
    assert_eq!(finished.status, 1);
    assert_eq!(repo.file(&finished.json(), "cart.py").await["source"], "add()\nremove()\nclear()\n");
    assert_eq!(work.with("COVERLINE_TOKEN", "wrong").coverline("upload lcov.info").status, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_file_that_is_edited_as_it_enters_the_report_is_still_diffed() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    work.write("tax.py", "rate()\n").write("lcov.info", &lcov("cart.py", &[1, 1])).commit();
    assert_eq!(work.coverline("upload --wait").status, 0);

    work.write("tax.py", "rate()\nround()\n").commit();
    work.write("lcov.info", &(lcov("cart.py", &[1, 1]) + &lcov("tax.py", &[0, 1])));
    let comparison = json!({"patch": count(1, 1), "changes": {"newly_measured_missed": 1}});
    assert_has(&work.coverline("upload --wait --json").json(), &json!({"comparison": comparison}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_later_job_sends_the_earlier_text_that_the_first_had_no_use_for() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    work.write("tax.tmpl", "rate\n").write("lcov.info", &lcov("cart.py", &[1, 1])).commit();
    assert_eq!(work.coverline("upload --wait").status, 0);

    work.write("tax.tmpl", "rate\nround\n").commit();
    for report in [lcov("cart.py", &[1, 1]), lcov("tax.tmpl", &[0, 1])] {
        assert_eq!(work.write("lcov.info", &report).coverline("upload --parallel lcov.info").status, 0);
    }
    let comparison = json!({"patch": count(1, 1), "changes": {"newly_measured_missed": 1}});
    assert_has(&work.coverline("finish --wait --json").json(), &json!({"comparison": comparison}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_source_sends_no_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    let build = work.write("lcov.info", &lcov("cart.py", &[1, 0])).coverline("upload --no-source --wait --json").json();
    assert_has(&repo.file(&build, "cart.py").await, &json!({"source": null, "lines": [{"hits": 1}, {"hits": 0}]}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_pull_request_with_no_named_target_answers_only_for_its_own_commits() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    let work = Checkout::new().uploading_to(&repo);
    assert_eq!(work.write("lcov.info", &lcov("cart.py", &[1, 1])).coverline("upload --wait").status, 0);
    let unbuilt = work.write("cart.py", "add()\nremove()\nclear()\n").commit();
    work.git(&format!("update-ref refs/remotes/origin/main {unbuilt}"));
    work.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");

    work.git("switch --create topic");
    work.write("tax.py", "rate()\n").commit();
    work.write("lcov.info", &(lcov("cart.py", &[1, 1, 0]) + &lcov("tax.py", &[1])));
    let expected = json!({"verdict": "passed", "comparison": {"base": {"reason": "ancestor"}, "patch": count(1, 2)}});
    assert_has(&work.coverline("upload --pr 7 --wait --json").json(), &expected);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_pull_request_that_is_run_again_after_its_merge_stays_red() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    let work = Checkout::new().uploading_to(&repo);
    assert_eq!(work.write("lcov.info", &lcov("cart.py", &[1, 1])).coverline("upload --wait").status, 0);

    work.git("switch --create topic");
    let head = work.write("cart.py", "add()\nremove()\nclear()\n").commit();
    work.git(&format!("update-ref refs/remotes/origin/main {head}"));
    let again = work.write("lcov.info", &lcov("cart.py", &[1, 1, 0])).coverline("upload --pr 7 --target main --wait");
    assert_eq!(again.status, 1);
    assert!(again.stdout.contains(", its merge base with the target branch"), "{}", again.stdout);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn outside_ci_a_finish_call_means_the_run_of_the_commit() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let work = Checkout::new().uploading_to(&repo);
    work.write("lcov.info", &lcov("cart.py", &[1, 0]));
    for call in ["upload --parallel", "upload --parallel --run 5"] {
        assert_eq!(work.coverline(call).status, 0);
    }
    let finished = work.coverline("finish");
    assert!(finished.stdout.contains(&work.git("rev-parse HEAD")), "{}", finished.stderr);
}
