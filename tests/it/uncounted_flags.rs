//! Flags with `counted = false`.

use reqwest::Method;
use serde_json::json;

use crate::codecov::{call, location, payload, put};
use crate::support::{Job, TestApp, TestRepo, assert_has, count, json_of, lcov, numbered, refusal_of, sha, visible};

async fn with_production(app: &TestApp) -> TestRepo {
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"flags": {"production": {"counted": false, "min_total": 100}}, "max_lost": 0})).await;
    repo
}

#[tokio::test]
async fn it_is_in_no_total_and_its_own_lines_can_be_looked_at() {
    let app = TestApp::start().await;
    let repo = with_production(&app).await;
    let measuring = |a: &[u64]| Job::new("a", [numbered("a.py", a), numbered("b.py", &[1])]).parents(&[]);
    repo.upload(measuring(&[1, 0, 0]).flag("unit")).await;
    repo.upload(measuring(&[5, 7, 0]).flag("production").run("deploy").parallel()).await;
    let expected = json!({"lines": count(2, 4), "verdict": "passed", "jobs": [{"flag": "unit"}], "warnings": []});
    let build = repo.expect("a", expected).await;
    assert_eq!(build["flags"]["production"]["lines"], count(3, 4));

    let route = |rest: &str| format!("/builds/{}/{rest}", build["id"]);
    let api = async |rest: &str| app.get(&format!("/api/v2{}", route(rest))).await;
    assert_has(&api("jobs").await["jobs"], &json!([{"uncounted": false}, {"uncounted": true, "replaced": false}]));
    assert_has(&api("files?only=production").await["entries"], &json!([{"path": "a.py", "lines": count(1, 1)}]));
    assert_has(&api("file?path=a.py&only=production").await["lines"], &json!([{"number": 2, "hits": 7}]));
    let files = app.page(&route("files?only=production")).await;
    assert!(files.contains("selected>Lines that only production reaches") && !files.contains("b.py"), "{files}");
    let source = visible(&app.page(&route("source?filename=a.py&only=production")).await);
    assert!(source.contains("ran and no counted job did"), "{source}");

    repo.upload(Job::new("b", measuring(&[1, 0, 0]).files).parents(&["a"]).flag("unit")).await;
    repo.expect("b", json!({"verdict": "passed", "comparison": {"delta": 0.0, "lost": {"lines": 0}}})).await;
}

#[tokio::test]
async fn alone_it_gives_no_verdict_and_makes_no_head_or_base() {
    let app = TestApp::start().await;
    let repo = with_production(&app).await;
    repo.configure(json!({"timeout_minutes": 0})).await;
    repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
    repo.upload(Job::of("b", &[1, 1]).parents(&["a"]).flag("production")).await;
    let alone = repo.expect("b", json!({"state": "open", "verdict": "pending", "coverage": null})).await;
    for page in ["", "/files", "/jobs", "/source?filename=a.py&flag=production"] {
        assert!(!visible(&app.page(&format!("/builds/{}{page}", alone["id"])).await).contains("NaN"));
    }
    assert!(app.page("/repos/github/acme/shop/badge.svg").await.contains("50%"));
    repo.upload(Job::of("c", &[1, 0]).parents(&["b"])).await;
    repo.expect("c", json!({"comparison": {"base": {"sha": sha("a")}}})).await;

    json_of(repo.finish_request(Some("b"), json!({"run": "ci", "nothing_to_measure": true}))).await;
    let skipped = json!([{"state": "skipped"}, {"state": "skipped"}]);
    repo.expect("b", json!({"verdict": "passed", "coverage": null, "checks": skipped})).await;
    repo.expect("c", json!({"comparison": {"base": {"sha": sha("a")}}})).await;
}

#[tokio::test]
async fn it_satisfies_no_expected_job_even_beside_a_flag_that_counts() {
    let app = TestApp::start().await;
    let repo = with_production(&app).await;
    repo.configure(json!({"expected_jobs": 2})).await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    let said = json!({"commitid": sha("a"), "branch": "main", "flags": ["linux", "production"]});
    let location = location(call(&repo, "upload-coverage", said)).await;
    json_of(put(&app, &location).json(&payload(&[("lcov.info", &lcov("a.py", &[0, 1]))]))).await;
    repo.expect("a", json!({"state": "open"})).await;
    repo.upload(Job::of("a", &[2, 0]).flag("e2e")).await;
    assert_eq!(repo.expect("a", json!({"lines": count(1, 2)})).await["flags"].get("linux"), None);
}

#[tokio::test]
async fn a_base_that_counted_it_makes_nothing_wait_or_lost() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0, "carryforward": ["all"]})).await;
    repo.upload(Job::of("a", &[1, 0]).parents(&[]).flag("unit")).await;
    repo.upload(Job::of("a", &[0, 1]).parents(&[]).flag("production")).await;
    repo.expect("a", json!({"lines": count(2, 2)})).await;
    let file = "[flags.production]\ncounted = false\n[components.api]\npaths = ['*']\ncounted = false\n";
    let job = Job::of("b", &[1, 0]).parents(&["a"]).flag("unit");
    repo.upload(job.with(|job| job.commit.settings_file = Some(file.to_owned()))).await;
    let expected = json!({"lines": count(1, 2), "verdict": "passed", "components": {"api": {"lines": count(1, 2)}}});
    let build = repo.expect("b", expected).await;
    assert!(build["warnings"][0].as_str().unwrap().contains("line 5: only a flag"), "{build}");

    let settings = json!({"settings": {"components": {"api": {"paths": ["*"], "counted": false}}}});
    let patch = app.admin(Method::PATCH, &format!("/api/v2/repos/{}", repo.id)).json(&settings);
    assert_eq!(refusal_of(patch).await.0, 422);
}
