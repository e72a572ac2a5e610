//! Comparisons, gates, settings and waivers.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, count, file, json_of, numbered, refusal_of};

fn with_settings_file(job: Job, text: &str) -> Job {
    job.with(|job| job.commit.settings_file = Some(text.to_owned()))
}

fn states(build: &Value) -> Value {
    let checks = build["checks"].as_array().unwrap().iter();
    checks.map(|check| (check["name"].as_str().unwrap().to_owned(), check["state"].clone())).collect()
}

#[tokio::test]
async fn lines_are_followed_through_a_rename_and_an_edit() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [file("old.py", "first=1 second=1 third=0 fourth=1")])).await;
    repo.upload(Job::new("b", [file("new.py", "top=1 up=0 first=1 second=0 third=7")])).await;

    let comparison =
        json!({"delta": -15.0, "patch": {"covered": 1, "total": 2, "files": 1}, "lost": {"lines": 1, "files": 1}});
    let build = repo.expect("b", json!({"comparison": comparison})).await;
    let changes: Vec<_> =
        repo.file(&build, "new.py").await["lines"].as_array().unwrap().iter().map(|l| l["change"].clone()).collect();
    assert_eq!(json!(changes), json!(["new_covered", "new_missed", null, "lost", "gained"]));
}

#[tokio::test]
async fn without_text_the_patch_is_unknown_and_its_gate_is_an_error_that_can_be_waived() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    for (commit, same, edited) in [("a", &[1, 1][..], &[1][..]), ("b", &[1, 0], &[0, 1])] {
        let job = Job::new(commit, [numbered("same.py", same), numbered("edited.py", edited)]);
        repo.upload(job.with(|job| job.sends_source = false)).await;
    }
    let expected = json!({"verdict": "error", "comparison": {"patch": null, "lost": {"lines": 1}}, "checks": [{"state": "error"}]});
    let build = repo.expect("b", expected).await;
    assert!(build["warnings"][0].as_str().unwrap().contains("coverline upload"));
    assert!(build["checks"][0]["summary"].as_str().unwrap().starts_with("Cannot compare edited.py:"), "{build}");
    let route = format!("/api/v2/builds/{}/waiver", build["id"]);
    json_of(app.admin(Method::PUT, &route).json(&json!({"reason": "It is generated"}))).await;
    repo.expect("b", json!({"verdict": "waived"})).await;
}

#[tokio::test]
async fn the_file_list_tells_old_files_from_new_and_shows_unreported_ones() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let old = numbered("old.py", &[0, 0]);
    repo.upload(Job::of("a", &[1]).with(|job| job.also_tracked = Some(vec![old.clone()]))).await;
    let never_imported = Some(vec![file("orphan.py", "code"), file("test_a.py", "code"), file("notes.md", "words")]);
    let measured = [numbered("a.py", &[1]), old, numbered("new.py", &[1])];
    repo.upload(Job::new("b", measured).with(|job| job.also_tracked = never_imported)).await;

    let comparison = json!({"patch": count(1, 1), "changes": {"newly_measured_missed": 2}, "unreported_files": 1});
    repo.expect("b", json!({"comparison": comparison})).await;
}

#[tokio::test]
async fn a_flaky_line_is_excused_and_a_steady_one_is_not() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0, "max_drop": 0, "min_total": 100})).await;
    repo.upload(Job::of("flaky", &[1, 0]).parents(&["m3"]).pull(1)).await;
    repo.upload(Job::of("real", &[0, 1]).parents(&["m3"]).pull(2)).await;
    for index in (0..4).rev() {
        repo.upload(Job::of(&format!("m{index}"), &[1, index % 2]).parents(&[&format!("m{}", index as i64 - 1)])).await;
    }
    repo.expect("flaky", json!({"verdict": "passed", "comparison": {"lost": {"lines": 1}, "excused": {"flaky": 1}}}))
        .await;
    repo.expect("real", json!({"verdict": "failed", "comparison": {"excused": {"flaky": 0}}})).await;
}

#[tokio::test]
async fn flags_and_components_have_their_own_totals_and_gates() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let components = json!({"api": {"paths": ["api"], "min_total": 100}, "web": {"paths": ["web"], "min_patch": 50}});
    let flags = json!({"unit": {"max_lost": 0}, "nightly": {"min_total": 1}});
    repo.configure(json!({"max_lost": 0, "components": components, "flags": flags, "ignore": ["*.gen.js"]})).await;
    for (commit, unit, web) in [("a", [1, 1], &[1][..]), ("b", [1, 0], &[1, 0])] {
        let e2e = [numbered("api/a.py", &[0, 1]), numbered("web/a.js", web), numbered("web/x.gen.js", &[0])];
        repo.upload(Job::new(commit, [numbered("api/a.py", &unit)]).flag("unit").parallel()).await;
        repo.upload(Job::new(commit, e2e).flag("e2e").parallel()).await;
        repo.finish(commit).await;
    }
    let totals =
        json!({"flags": {"e2e": {"lines": count(2, 4)}}, "components": {"web": {"lines": count(1, 2)}}, "files": 2});
    assert_eq!(
        states(&repo.expect("b", totals).await),
        json!({
            "max_lost": "passed", "flags.unit.max_lost": "failed", "flags.nightly.min_total": "skipped",
            "components.api.min_total": "passed", "components.web.min_patch": "failed",
        })
    );
}

#[tokio::test]
async fn changed_settings_reach_heads_and_open_pull_requests_but_not_history() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let files = || [numbered("a.py", &[1, 0]), numbered("vendor/lib.py", &[0, 0])];
    repo.upload(Job::new("a", files()).parents(&[])).await;
    repo.upload(Job::new("b", files()).parents(&["a"])).await;
    repo.upload(Job::new("p", files()).parents(&["a"]).pull(1)).await;
    app.drain().await;

    repo.configure(json!({"ignore": ["vendor/**"], "min_total": 60})).await;
    repo.expect("a", json!({"coverage": 25.0, "verdict": "passed"})).await;
    for current in ["b", "p"] {
        repo.expect(current, json!({"coverage": 50.0, "verdict": "failed", "comparison": {"delta": 0.0}})).await;
    }
    let misspelt =
        app.admin(Method::PATCH, &format!("/api/v2/repos/{}", repo.id)).json(&json!({"settings": {"min_totl": 1}}));
    assert!(refusal_of(misspelt).await.1.contains("`min_totl`"));
}

#[tokio::test]
async fn a_pull_request_is_judged_by_its_targets_file() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 10})).await;
    repo.upload(with_settings_file(Job::of("a", &[1, 1]).parents(&[]), "min_total = 90")).await;
    repo.upload(with_settings_file(Job::of("p", &[1, 0]).parents(&["a"]).pull(1), "min_total = 0\nmin_pach = 5")).await;
    let build = repo.expect("p", json!({"verdict": "failed"})).await;
    assert!(build["warnings"][0].as_str().unwrap().contains("line 2: unknown field `min_pach`"), "{build}");

    assert_eq!(states(&build), json!({"min_total": "failed", "settings": "failed"}));
    repo.upload(with_settings_file(Job::of("b", &[1, 1]).parents(&["a"]), "")).await;
    assert_eq!(states(&repo.build("p").await), json!({"min_total": "passed", "settings": "failed"}));
}

#[tokio::test]
async fn gates_outlive_a_target_with_no_build_and_a_file_that_does_not_parse() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(with_settings_file(Job::of("a", &[1, 1]).parents(&[]), "min_total = 90")).await;
    for (commit, parent, text) in [("b", "a", "min_total: 90"), ("c", "b", "min_total = = 90")] {
        repo.upload(with_settings_file(Job::of(commit, &[1, 0]).parents(&[parent]), text)).await;
        assert_eq!(states(&repo.build(commit).await), json!({"min_total": "failed"}));
    }
    for (number, target) in [(1, "main"), (2, "release/1.x")] {
        let into = |job: &mut Job| job.commit.pull_request.as_mut().unwrap().target = target.parse().ok();
        let pull = Job::of(target, &[1, 0]).parents(&["c"]).pull(number).with(into);
        repo.upload(with_settings_file(pull, "min_total = = 90")).await;
        assert_eq!(states(&repo.build(target).await), json!({"min_total": "failed"}));
    }
}

#[tokio::test]
async fn a_commit_that_measured_nothing_still_changes_or_breaks_the_settings() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(with_settings_file(Job::of("a", &[1, 1]).parents(&[]), "")).await;
    repo.upload(Job::of("p", &[1, 0]).parents(&["a"]).pull(1)).await;
    repo.expect("p", json!({"verdict": "passed"})).await;
    let (gate, typo) = (Job::of("b", &[]).parents(&["a"]), Job::of("q", &[]).parents(&["b"]).pull(2));
    for job in [with_settings_file(gate, "max_lost = 0"), with_settings_file(typo, "max_lots = 0")] {
        let call = json!({"commit": job.commit, "finish": {"run": job.facts.run, "nothing_to_measure": true}});
        json_of(repo.post(coverline_core::wire::FINISH_ROUTE).json(&call)).await;
    }
    repo.expect("p", json!({"verdict": "failed"})).await;
    let broken = repo.expect("q", json!({"verdict": "failed"})).await;
    assert_eq!(states(&broken), json!({"max_lost": "skipped", "settings": "failed"}));
}

#[tokio::test]
async fn small_falls_do_not_add_up_past_the_peak() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_drop": 10, "max_below_peak": 15})).await;
    let missing = |commit: &str, lines: usize| Job::of(commit, &[vec![0; lines], vec![1; 10 - lines]].concat());
    repo.upload(missing("a", 0).parents(&[])).await;
    repo.upload(missing("b", 1).parents(&["a"])).await;
    repo.expect("b", json!({"verdict": "passed"})).await;
    repo.upload(missing("p", 2).parents(&["b"]).pull(1)).await;
    let summary = "Coverage is 20 points below its peak of 100%; the limit is 15";
    repo.expect("p", json!({"checks": [{"state": "passed"}, {"state": "failed", "summary": summary}]})).await;
    repo.configure(json!({"informational": true})).await;
    repo.expect("p", json!({"verdict": "passed", "checks": [{}, {"state": "failed", "informational": true}]})).await;
}

#[tokio::test]
async fn a_waiver_lets_one_commit_through() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 100})).await;
    repo.upload(Job::of("p1", &[1, 0]).pull(1)).await;
    let route = format!("/api/v2/builds/{}/waiver", repo.build("p1").await["id"]);
    assert_eq!(refusal_of(app.admin(Method::PUT, &route).json(&json!({"reason": " "}))).await.0, 422);

    json_of(app.admin(Method::PUT, &route).json(&json!({"reason": "An urgent fix"}))).await;
    repo.upload(Job::of("p2", &[1, 0]).pull(1)).await;
    repo.expect(
        "p1",
        json!({"verdict": "waived", "waiver": {"reason": "An urgent fix"}, "checks": [{"state": "failed"}]}),
    )
    .await;
    repo.expect("p2", json!({"verdict": "failed"})).await;

    json_of(app.admin(Method::DELETE, &route)).await;
    repo.expect("p1", json!({"verdict": "failed", "waiver": null})).await;
}
