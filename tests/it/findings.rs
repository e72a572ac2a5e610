//! Each check has its own lines, the same wherever they are shown.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, count, file, json_of, numbered, refusal_of, visible};

/// Each as `path first-last kind`.
async fn findings(app: &TestApp, build: &Value, check: &str) -> Vec<String> {
    let list = app.get(&format!("/api/v2/builds/{}/findings?check={check}", build["id"])).await;
    let brief = |it: &Value| format!("{} {}-{} {}", it["path"], it["first"], it["last"], it["kind"]).replace('"', "");
    list["findings"].as_array().unwrap().iter().map(brief).collect()
}

#[tokio::test]
async fn a_flags_and_a_components_check_lead_to_their_own_lines() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let components = json!({"web": {"paths": ["web"], "max_lost": 0}});
    repo.configure(json!({"flags": {"unit": {"max_lost": 0}}, "components": components})).await;
    for (commit, hits) in [("a", 1), ("b", 0)] {
        let e2e = [numbered("api/a.py", &[1, 1]), numbered("web/a.js", &[hits]), numbered("cli/a.rs", &[hits])];
        repo.upload(Job::new(commit, [numbered("api/a.py", &[1, hits])]).flag("unit").parallel()).await;
        repo.upload(Job::new(commit, e2e).flag("e2e").parallel()).await;
        repo.finish(commit).await;
    }
    let build = repo.expect("b", json!({"verdict": "failed"})).await;
    assert_eq!(findings(&app, &build, "flags.unit.max_lost").await, ["api/a.py 2-2 lost"]);
    assert_eq!(findings(&app, &build, "components.web.max_lost").await, ["web/a.js 1-1 lost"]);
    assert_eq!(findings(&app, &build, "").await, ["api/a.py 2-2 lost", "cli/a.rs 1-1 lost", "web/a.js 1-1 lost"]);

    let summary = app.page(&format!("/builds/{}", build["id"])).await;
    for (check, own, other) in [("flags.unit.max_lost", "api/", "web/"), ("components.web.max_lost", "web/", "api/")] {
        let link = format!("/builds/{}/changes?check={check}", build["id"]);
        let page = visible(&app.page(&link).await);
        assert!(summary.contains(&link) && page.contains(&format!("step({own}")) && !page.contains(other), "{page}");
    }
    let unknown = app.admin(Method::GET, &format!("/api/v2/builds/{}/findings?check=min_patch", build["id"]));
    assert_eq!(refusal_of(unknown).await.0, 404);
}

#[tokio::test]
async fn a_colleagues_lines_are_excused_and_the_judged_patch_is_the_headline() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [file("mine.py", "old=1")]).parents(&[])).await;
    let pull =
        Job::new("p", [file("mine.py", "old=1 good=1 bad=0"), file("theirs.py", "x=0 y=0")]).parents(&["skipped"]);
    let own = |job: &mut Job| job.commit.pull_request.as_mut().unwrap().changed_paths = Some(vec!["mine.py".into()]);
    repo.upload(pull.pull(1).with(own)).await;
    let comparison = json!({"patch": count(1, 4), "judged": {"patch": count(1, 2)}, "excused": {"others": 2}});
    let build = repo.expect("p", json!({"verdict": "passed", "comparison": comparison})).await;
    assert_eq!(findings(&app, &build, "").await, ["mine.py 3-3 new_missed"]);
    let page = visible(&app.page(&format!("/builds/{}", build["id"])).await);
    assert!(page.contains("Patch 50% 1 of 2 new or added lines in 1 file"), "{page}");
}

#[tokio::test]
async fn findings_come_in_pages_to_the_upload_token() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    repo.upload(Job::of("a", &[1; 1200])).await;
    repo.upload(Job::of("b", &[1, 0].repeat(600))).await;
    let route = format!("/api/v2/builds/{}/findings", repo.build("b").await["id"]);
    let page = async |after: &Value| {
        json_of(app.request(Method::GET, &format!("{route}?after={after}")).bearer_auth(&repo.token)).await
    };
    let second = page(&page(&json!(0)).await["next"]).await;
    let found = second["findings"].as_array().unwrap();
    assert_eq!((found.len(), &found[0]["first"], &second["next"]), (100, &json!(1002), &Value::Null));
}

#[tokio::test]
async fn a_fall_in_branches_is_explained() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"count_branches": true, "max_drop": 1})).await;
    for (commit, taken) in [("a", 2), ("b", 1)] {
        let lines = numbered("a.js", &[1, 1]).coverage.lines().collect();
        let branches = coverline_core::Branch::counted(2, taken, 2).collect();
        let coverage = coverline_core::FileCoverage::from_records(lines, branches, Vec::new());
        repo.upload(Job::new(commit, [crate::support::File::new("a.js", b"open()\npay()\n", coverage)])).await;
    }
    let build = repo.expect("b", json!({"verdict": "failed", "delta": -25.0})).await;
    assert_eq!(findings(&app, &build, "max_drop").await, ["a.js 2-2 branch_lost"]);
    let page = visible(&app.page(&format!("/builds/{}", build["id"])).await);
    assert!(
        page.contains("Branches taken went from 2 of 2 to 1 of 2") && page.contains("Branches Not Taken"),
        "{page}"
    );
}
