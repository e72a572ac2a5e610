//! Lines that a file's outline excuses or adds.

use serde_json::{Value, json};

use super::Project;
use crate::support::{assert_has, count};

/// The findings and the build of one file's change.
async fn change(path: &str, before: &str, now: &str) -> (Vec<String>, Value) {
    let project = Project::new().await;
    project.push(&project.write(path, before));
    let build = project.push(&project.write(path, now));
    (project.findings(&build).await, build)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_reformatted_line_is_excused_and_pays_for_no_other() {
    let before = "function pay() { @1\n  if (late) return fine() @1\n  send('a') @0\n}";
    let now = "function pay() { @1\n  if (late) { @1\n    return fine(); @0\n  }\n  send(\"a\"); @0\n  more(); @0\n}";
    let (findings, build) = change("a.js", before, now).await;
    assert_eq!(findings, ["a.js:6 new_missed pay"]);
    assert_has(&build, &json!({"verdict": "failed", "comparison": {"excused": {"reformatted": 2}}}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_copy_and_a_statement_that_stopped_running_are_not_reformatted() {
    let before = "def pay(): @1\n  one('a') @1\n  two() @0";
    let (findings, _) = change("a.py", before, "def pay(): @1\n  one(\"a\") @0\n  two() @0\n  two() @0").await;
    assert_eq!(findings, ["a.py:2 new_missed pay", "a.py:3 new_missed pay"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_edit_to_later_lines_counts_once_and_one_to_a_signature_not_at_all() {
    let text =
        |more: &str| format!("def pay( @1\n  a,\n{more}): \n  ran( @1\n  a,\n{more}  )\n  missed( @0\n  a,\n{more}  )");
    let (findings, build) = change("a.py", &text(""), &text("  b,\n  c,\n")).await;
    assert_eq!(findings, ["a.py:13 edited pay"]);
    assert_has(&build, &json!({"verdict": "passed", "comparison": {"judged": {"patch": count(1, 2)}}}));
    let (findings, _) = change("a.py", &text("  b,\n"), &text("")).await;
    assert_eq!(findings, ["a.py:7 edited pay"]);
    let (_, build) = change("a.py", &text(""), &text("  # Why.\n")).await;
    assert_eq!(build["comparison"]["judged"]["patch"], count(0, 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_exemption_reaches_its_statement_block_or_function_and_needs_a_reason() {
    let now = "def pay(): @1
  first()  # coverline: ignore needs a bank @0
  second() @0
  if late: @1
    third() @0
  else:  # coverline: ignore cannot happen
    fourth() @0
  fifth()  # coverline: ignore @0
# coverline: ignore only for debugging,
# and never shipped.
@traced @1
def dump(): @1
  sixth() @0
# See `coverline: ignore REASON`.
seventh() @0";
    let (findings, build) = change("a.py", "start() @1", now).await;
    assert_eq!(
        findings,
        ["a.py:3 new_missed pay", "a.py:5 new_missed pay", "a.py:8 new_missed pay", "a.py:15 new_missed null"]
    );
    assert_has(&build["comparison"]["escapes"], &json!([{"line": 2}, {"line": 6}, {"line": 9}]));
    assert!(build["warnings"][0].as_str().unwrap().contains("without a reason (a.py:8)"), "{}", build["warnings"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_lost_line_in_an_unchanged_file_has_its_function_and_a_brace_is_not_lost() {
    let text = |hits| format!("fn pay() {{ @1\n  if late {{ @1\n    fine(); @{hits}\n  }} @{hits}\n}} @1");
    let (findings, build) = change("a.rs", &text(1), &text(0)).await;
    assert_eq!(findings, ["a.rs:3 lost pay"]);
    assert_has(&build["comparison"], &json!({"lost": {"lines": 2}, "excused": {"not_code": 1}}));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_report_with_no_record_of_a_new_function_is_stale_unless_the_text_explains_it() {
    let now = "start() @1
def pay():
  send()
def later():
  raise NotImplementedError
class Debug:  # pragma: no cover
  def dump(self):
    show()
if sys.platform == 'win32':
  def beep():
    ring()";
    let (findings, build) = change("a.py", "start() @1", now).await;
    assert_eq!(findings, ["a.py:3 unreported pay"]);
    assert_eq!(build["comparison"]["escapes"], json!([{"path": "a.py", "line": 6, "kind": "excluded"}]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_report_is_stale_too_if_the_new_function_has_no_name() {
    let (findings, _) = change("a.js", "start() @1", "start() @1\napp.get('/pay', () => {\n  send()\n})").await;
    assert_eq!(findings, ["a.js:3 unreported null"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_run_that_a_tool_excludes_ends_where_it_says_and_is_listed_once() {
    let now = "start @1\n# :nocov:\ndef dump\n  show\nend\n# :nocov:\ndef pay\n  send\nend";
    let (findings, build) = change("a.rb", "start @1", now).await;
    assert_eq!(findings, ["a.rb:8 unreported pay"]);
    assert_has(&build["comparison"]["escapes"], &json!([{"line": 2, "kind": "excluded"}]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_reports_lines_stand_in_a_text_that_does_not_parse() {
    let (findings, _) = change("a.go", "package a @1", "package a @1\n// Why. @0\nfunc ( @1").await;
    assert_eq!(findings, ["a.go:2 new_missed null"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_stale_report_whose_hits_fall_on_the_new_lines_does_not_pass_them() {
    let project = Project::new().await;
    let report = project.write("a.py", "def pay(): @1\n    charge() @1\n    send() @1\n    log() @1");
    project.push(&report);
    project.write("a.py", "def pay():\n    charge()\n    refund()\n    send()\n    log()");
    let build = project.push(&report);
    assert_eq!(project.findings(&build).await, ["a.py:3 unreported pay"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_edit_among_untouched_functions_is_followed() {
    let around = |call: &str| {
        format!(
            "int one() {{ @1\n  return 1; @1\n}}\nvoid two() {{ @1\n  a(); @1\n  if (x) {{ @1\n{call}\n  }}\n  b(); @1\n}}\n\
             int three() {{ @1\n  return 3; @1\n}}"
        )
    };
    let (findings, _) =
        change("a.c", &around("    send(1, @0\n         2);"), &around("    send(1, @0\n         3);")).await;
    assert_eq!(findings, ["a.c:8 edited two"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_return_that_takes_the_record_of_a_closing_brace_makes_no_report_stale() {
    let now = "int pay() { @1\n  send(); @1\n  return 0; @1\n}";
    let (findings, build) = change("a.c", "void pay() { @1\n  send(); @1\n} @1", now).await;
    assert!(findings.is_empty(), "{findings:?}");
    assert_eq!(build["comparison"]["judged"]["patch"], count(2, 2));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_statement_that_changes_places_in_its_function_is_not_new_and_pays_for_no_other() {
    let before = "void pay() { @1\n  a(); @0\n  b(); @1\n  c(); @1\n}";
    let (findings, _) = change("a.c", before, "void pay() { @1\n  b(); @1\n  c(); @1\n  a(); @0\n}").await;
    assert!(findings.is_empty(), "{findings:?}");
    let now = "void pay() { @1\n  b(); @1\n  c(); @1\n  a(); @1\n  if (x) @1\n    n(); @0\n}";
    let (findings, build) = change("a.c", before, now).await;
    assert_eq!(findings, ["a.c:6 new_missed pay"]);
    assert_eq!(build["verdict"], "failed");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_lost_line_in_a_lambda_with_no_braces_has_its_name() {
    let text = |hits| format!("class A {{ @1\n  int x;\n  Runnable r = () -> go(); @{hits}\n}}");
    let (findings, _) = change("A.java", &text(1), &text(0)).await;
    assert_eq!(findings, ["A.java:3 lost A.r"]);
}
