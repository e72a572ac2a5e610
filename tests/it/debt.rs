//! The lines added since a date that are still untested.

use coverline_core::{FileCoverage, Function};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{File, Job, TestApp, TestRepo, assert_has, count, file, json_of, refusal_of, visible};
use crate::teams::owned;

const OWNERS: &str = "/pay/ @acme/payments\n/web/ @acme/web\n";

/// A commit at noon on the tenth of a month of 2025. It is named after the month, and follows the one before.
fn in_month(month: u32, files: impl IntoIterator<Item = File>) -> Job {
    let parent = (month - 1).to_string();
    let job = Job::new(&month.to_string(), files).parents(&[parent.as_str()][..usize::from(month > 1)]);
    owned(job, OWNERS).with(|job| job.commit.committed_at = format!("2025-{month:02}-10T12:00:00Z").parse().ok())
}

async fn debt(repo: &TestRepo, query: &str) -> Value {
    repo.api.drain().await;
    repo.api.get(&format!("/api/v2/repos/{}/debt?{query}", repo.id)).await
}

#[tokio::test]
async fn new_lines_count_until_they_are_tested_and_name_the_build_that_brought_them() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let old = "one=1 two=1 three=1 four=1 five=1 old=0";
    repo.upload(in_month(1, [file("pay/card.py", old), file("a.py", "a=1")])).await;
    repo.upload(in_month(2, [file("pay/card.py", &format!("{old} later=0 never=0")), file("a.py", "a=0 b=0")])).await;
    let renamed = file("pay/visa.py", &format!("top=1 {old} later=1 never=0 newest=0"));
    repo.upload(in_month(3, [renamed, file("a.py", "a=0 b=0"), file("web/test_a.py", "t=0")])).await;
    let [first, second, third] =
        [repo.build("1").await, repo.build("2").await, repo.build("3").await].map(|it| it["id"].clone());

    let payments = json!({"lines": count(2, 4), "missed_by_age": [0, 0, 0, 2]});
    let findings = json!([
        {"path": "pay/visa.py", "first": 9, "last": 9, "added_in": second, "added_at": "2025-02-10T12:00:00Z"},
        {"first": 10, "last": 10, "kind": "new_missed", "added_in": third, "teams": ["@acme/payments"]},
    ]);
    let of_team = debt(&repo, "since=2025-02-01&team=@acme/payments").await;
    assert_has(&of_team, &json!({"base_id": first, "partial": false, "findings": findings, "next": null}));
    assert_has(&of_team, &payments);
    let whole = debt(&repo, "since=2025-02-01").await;
    assert_has(&whole, &json!({"lines": count(2, 5), "unowned": {"lines": count(0, 1)}}));
    assert_eq!(whole["teams"], json!({"@acme/payments": payments}));
    assert_has(&debt(&repo, "since=2025-03-10T12:00:00Z").await, &json!({"lines": count(1, 2)}));
    assert_has(&debt(&repo, "since=2025-03-11").await, &json!({"lines": count(0, 0), "findings": []}));
    let all = debt(&repo, "since=2024-01-01").await;
    assert_has(&all, &json!({"lines": count(7, 12), "base_id": null, "partial": false}));
    assert_has(&all["findings"][0], &json!({"path": "a.py", "first": 1, "last": 1, "added_in": first}));

    let page = visible(&app.page("/github/acme/shop/-/debt?since=2025-02-01&team=@acme/payments").await);
    assert!(page.contains("of 4 lines added since 2025-02-01 for @acme/payments"), "{page}");
    assert!(page.contains("pay/visa.py:9 @acme/payments Change 2") && !page.contains("a.py:2"), "{page}");
    let wrong = app.admin(Method::GET, &format!("/api/v2/repos/{}/debt?since=April", repo.id));
    assert!(refusal_of(wrong).await.1.contains("2026-01-31"));
}

#[tokio::test]
async fn a_history_that_starts_after_the_date_says_where_the_count_starts() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    assert_has(&debt(&repo, "").await, &json!({"build_id": null, "findings": []}));
    repo.upload(in_month(5, [file("a.py", "old=0")])).await;
    repo.upload(in_month(6, [file("a.py", "old=0 new=0")])).await;
    let expected = json!({"partial": true, "base_id": repo.build("5").await["id"], "lines": count(0, 1)});
    assert_has(&debt(&repo, "since=2025-01-01").await, &expected);
    let page = visible(&app.page("/github/acme/shop/-/debt?since=2025-01-01").await);
    assert!(page.contains("this counts from the build of 2025-05-10"), "{page}");
}

#[tokio::test]
async fn a_waiver_is_listed_for_the_team_whose_lines_it_let_through() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_untested": 0})).await;
    repo.upload(in_month(1, [file("pay/card.py", "old=1")])).await;
    repo.upload(in_month(2, [file("pay/card.py", "old=1 rushed=0")])).await;
    let id = repo.build("2").await["id"].clone();
    json_of(app.admin(Method::PUT, &format!("/api/v2/builds/{id}/waiver")).json(&json!({"reason": "An outage"}))).await;
    let listed = json!({"waivers": [{"build_id": id, "reason": "An outage"}]});
    assert_has(&debt(&repo, "since=2025-02-01&team=@acme/payments").await, &listed);
    assert_has(&debt(&repo, "since=2025-02-01&team=@acme/web").await, &json!({"waivers": []}));
    assert_has(&debt(&repo, "since=2999-01-01").await, &json!({"waivers": []}));
    let page = visible(&app.page("/github/acme/shop/-/debt?since=2025-02-01").await);
    assert!(page.contains("Change 2 Waived") && page.contains("An outage"), "{page}");
}

/// Two functions with missed lines. `busy` has a line for each edit, and `calm` never changes.
fn module(path: &str, edits: usize) -> File {
    let busy: String = (0..edits).map(|edit| format!("    step({edit})\n")).collect();
    let text = format!("def busy():\n{busy}def calm():\n    a()\n    b()\n    c()\n    d()\n");
    let hits = text.lines().map(|line| Some(u64::from(line.starts_with("def"))));
    let lines = FileCoverage::from_hits(hits).lines().collect();
    let functions = vec![Function::new("busy", 1, 0), Function::new("calm", 2 + edits as u32, 0)];
    File::new(path, text.as_bytes(), FileCoverage::from_records(lines, Vec::new(), functions))
}

#[tokio::test]
async fn functions_are_ranked_by_missed_lines_and_changes_with_or_without_a_grammar() {
    let app = TestApp::start().await;
    for (name, path) in [("acme/parsed", "pay/a.py"), ("acme/reported", "pay/a.unknown")] {
        let repo = app.repo(name).await;
        for month in 1..=3 {
            repo.upload(in_month(month, [module(path, month as usize)])).await;
        }
        let busy = |changes| json!({"name": "busy", "line": 1, "lines": count(1, 4), "changes": changes});
        assert_has(&debt(&repo, "since=2025-02-01").await, &json!({"functions": [busy(2)]}));
        let calm = json!({"name": "calm", "line": 5, "lines": count(1, 5), "changes": 1});
        assert_has(&debt(&repo, "since=2025-01-01").await, &json!({"functions": [busy(3), calm]}));
        assert_has(&debt(&repo, "since=2025-01-01&team=@acme/web").await, &json!({"functions": []}));
    }
}
