//! Retries, re-runs, finish calls, awaited and carried flags, and timeouts.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, count, eventually, file, json_of, numbered, refusal_of};

fn hits(file: &Value) -> Vec<u64> {
    file["lines"].as_array().unwrap().iter().map(|line| line["hits"].as_u64().unwrap()).collect()
}

fn warnings(build: &Value) -> String {
    build["warnings"].to_string()
}

#[tokio::test]
async fn parallel_shards_make_one_build_and_a_retry_changes_nothing() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let shard =
        |index| Job::of("a", &(0..13).map(|line| u64::from(line == index)).collect::<Vec<_>>()).parallel().flag("unit");
    futures_util::future::join_all((0..12).chain(0..12).map(|index| repo.upload(shard(index)))).await;
    repo.expect("a", json!({"state": "open", "verdict": "pending"})).await;

    repo.finish("a").await;
    repo.finish("a").await;
    let build = repo.expect("a", json!({"lines": count(12, 13), "hits_per_line": 0.923, "warnings": []})).await;
    assert_eq!((build["jobs"].as_array().unwrap().len(), repo.builds("").await.len()), (12, 1));
}

#[tokio::test]
async fn what_a_later_shard_says_of_its_commit_is_heard() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("parent", &[1]).parents(&[])).await;
    let shard = |hits, min_total: u8| {
        let settings = Some(format!("min_total = {min_total}"));
        Job::of("a", &[hits, 0]).parallel().with(|job| job.commit.settings_file = settings)
    };
    for job in [shard(1, 50), shard(2, 50), shard(3, 50).parents(&["parent"]), shard(4, 50).branch("release")] {
        repo.upload(job).await;
    }
    // The last of these says what an earlier one did.
    for job in [shard(5, 90), shard(6, 50)] {
        repo.upload(job).await;
    }
    repo.finish("a").await;
    let build = repo.expect("a", json!({"verdict": "passed", "comparison": {"base": {"reason": "parent"}}})).await;
    assert_eq!(hits(&repo.file(&build, "a.py").await), [21, 0]);
    assert_eq!(repo.builds("branch=release").await[0]["id"], build["id"]);
}

#[tokio::test]
async fn a_later_shard_or_a_rerun_puts_its_build_back_on_a_deleted_branch() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("first", &[1])).await;
    let shard = |hits| Job::of("a", &[hits]).branch("topic").parallel();
    repo.upload(shard(1)).await;
    for hits in [2, 3] {
        let deletion = app.admin(Method::DELETE, &format!("/api/v2/repos/{}/branches?name=topic", repo.id));
        deletion.send().await.unwrap().error_for_status().unwrap();
        assert_eq!(repo.builds("branch=topic").await.len(), 0);
        repo.upload(shard(hits)).await;
        assert_eq!(repo.builds("branch=topic").await.len(), 1);
        repo.finish("a").await;
    }
}

#[tokio::test]
async fn a_rerun_with_no_attempt_replaces_only_its_own_job() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0]).parallel().flag("unit")).await;
    repo.upload(Job::of("a", &[0, 5, 0]).parallel().flag("e2e")).await;
    repo.finish("a").await;
    repo.expect("a", json!({"lines": count(2, 3)})).await;

    repo.upload(Job::of("a", &[0, 0, 2]).parallel().flag("e2e")).await;
    let build = repo.expect("a", json!({"jobs": [{"flag": "unit"}, {"flag": "e2e"}]})).await;
    assert_eq!(hits(&repo.file(&build, "a.py").await), [1, 0, 2]);
}

#[tokio::test]
async fn jobs_that_keep_arriving_are_added_and_get_advice() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for shard in [[1, 0, 0], [1, 2, 0], [0, 0, 4]] {
        repo.upload(Job::of("a", &shard)).await;
        app.drain().await;
    }
    let build = repo.expect("a", json!({"lines": count(3, 3)})).await;
    assert_eq!(hits(&repo.file(&build, "a.py").await), [2, 2, 4]);
    assert!(warnings(&build).contains("--parallel"), "{build}");
}

#[tokio::test]
async fn a_finish_call_that_finds_no_run_lists_the_open_ones_and_harms_none() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let (_, early) = refusal_of(repo.finish_request(Some("a"), json!({"run": "a"}))).await;
    assert!(early.contains("No run is open") && repo.builds("").await.is_empty(), "{early}");

    repo.upload(Job::of("a", &[1]).parallel().run("17")).await;
    repo.upload(Job::of("b", &[1]).parallel().run("18")).await;
    for call in [json!({"run": "19"}), json!({})] {
        let (_, message) = refusal_of(repo.finish_request(None, call)).await;
        assert!(message.contains("17 (build") && message.contains("18 (build"), "{message}");
    }
    json_of(repo.finish_request(Some("a"), json!({}))).await;
    repo.expect("a", json!({})).await;
    repo.expect("b", json!({"state": "open"})).await;
}

#[tokio::test]
async fn there_is_no_verdict_while_a_flag_of_the_base_is_awaited() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 90})).await;
    repo.upload(Job::of("a", &[1, 0]).flag("linux")).await;
    repo.upload(Job::of("a", &[0, 1]).flag("windows")).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"]).flag("linux")).await;
    repo.expect("b", json!({"state": "open", "awaited_flags": ["windows"], "checks": [{"state": "pending"}]})).await;

    repo.upload(Job::of("b", &[0, 1]).parents(&["a"]).flag("windows")).await;
    repo.expect("b", json!({"verdict": "passed", "awaited_flags": []})).await;
}

#[tokio::test]
async fn at_the_timeout_a_missing_flag_is_excused_and_an_open_run_is_incomplete() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    repo.upload(Job::of("a", &[0, 1]).flag("retired")).await;
    app.drain().await;
    repo.configure(json!({"timeout_minutes": 0.03, "max_lost": 0, "max_drop": 0})).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"]).flag("unit")).await;
    repo.upload(Job::of("c", &[1, 1]).parents(&["b"]).flag("unit").parallel()).await;

    eventually(async || (repo.build("c").await["state"] == "incomplete").then_some(())).await;
    repo.expect("c", json!({"state": "incomplete", "verdict": "error", "lines": count(2, 2)})).await;
    repo.expect("b", json!({"verdict": "passed", "comparison": {"lost": {"lines": 1}, "excused": {"absent": 1}}}))
        .await;
    repo.finish("c").await;
    repo.expect("c", json!({"verdict": "passed", "failure": null})).await;
}

#[tokio::test]
async fn expected_jobs_are_awaited() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"expected_jobs": 2})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.expect("a", json!({"state": "open", "waiting": {"jobs": 1}})).await;
    repo.upload(Job::of("a", &[0, 1])).await;
    repo.expect("a", json!({"lines": count(2, 2), "warnings": []})).await;
}

#[tokio::test]
async fn a_carried_flag_loses_the_files_that_changed_or_went() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let api = [numbered("api/kept.py", &[1, 0]), numbered("api/edited.py", &[1]), numbered("api/gone.py", &[1])];
    let web = |commit| Job::new(commit, [numbered("web/a.js", &[1])]).flag("web");
    repo.upload(web("a").parallel()).await;
    repo.upload(Job::new("a", api.clone()).flag("api").parallel().with(|job| job.also_tracked = Some(web("a").files)))
        .await;
    repo.finish("a").await;
    let origin = repo.expect("a", json!({"files": 4})).await["id"].clone();

    let tracked = Some(vec![api[0].clone(), file("api/edited.py", "rewritten")]);
    repo.upload(web("b").parents(&["a"]).parallel().with(|job| job.also_tracked = tracked)).await;
    json_of(repo.finish_request(None, json!({"run": "b", "carryforward": "all"}))).await;
    let carried =
        json!([{"flag": "web", "carried_from": null}, {"flag": "api", "carried_from": origin, "lines": count(1, 2)}]);
    repo.expect("b", json!({"jobs": carried, "comparison": {"lost": {"lines": 0}}})).await;

    repo.configure(json!({"carryforward": ["api"]})).await;
    repo.upload(web("c").parents(&["b"])).await;
    repo.expect("c", json!({"jobs": carried})).await;
}

#[tokio::test]
async fn a_commit_with_nothing_to_measure_passes_and_is_no_base() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 50})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    json_of(repo.finish_request(Some("docs"), json!({"nothing_to_measure": true}))).await;
    repo.upload(Job::of("b", &[1, 1]).parents(&["docs"])).await;

    repo.expect("docs", json!({"verdict": "passed", "coverage": null, "checks": [{"state": "skipped"}]})).await;
    repo.expect("b", json!({"comparison": {"delta": 50.0}})).await;
}

#[tokio::test]
async fn deleting_a_bad_job_mends_its_build_and_the_next() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::new("a", [file("a.py", "other=1 text=1")])).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
    let build = repo.expect("a", json!({"lines": count(2, 2)})).await;
    assert!(warnings(&build).contains("different texts of a.py"), "{build}");

    json_of(app.admin(Method::DELETE, &format!("/api/v2/builds/{}/jobs/{}", build["id"], build["jobs"][1]["id"])))
        .await;
    repo.expect("a", json!({"lines": count(1, 2), "warnings": []})).await;
    repo.expect("b", json!({"comparison": {"delta": 0.0}})).await;
}

#[tokio::test]
async fn a_deleted_job_stops_counting_while_its_build_awaits_another() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 1, 1, 0]).parents(&[])).await;
    repo.upload(Job::of("a", &[1, 1, 0, 0])).await;
    repo.configure(json!({"expected_jobs": 2})).await;
    repo.upload(Job::of("b", &[1, 0, 0, 0]).parents(&["a"])).await;
    repo.upload(Job::of("b", &[0, 1, 0, 0])).await;
    let build = repo.expect("b", json!({"lines": count(2, 4)})).await;
    let delete = async |job: usize| {
        let route = format!("/api/v2/builds/{}/jobs/{}", build["id"], build["jobs"][job]["id"]);
        json_of(app.admin(Method::DELETE, &route)).await;
    };

    delete(1).await;
    repo.expect("b", json!({"state": "open", "lines": count(1, 4), "comparison": null, "waiting": {"jobs": 1}})).await;
    assert!(app.page("/repos/github/acme/shop/badge.svg").await.contains(">75%<"));
    delete(0).await;
    repo.expect("b", json!({"state": "open", "coverage": null, "jobs": [], "waiting": {"jobs": 2}})).await;
}

#[tokio::test]
async fn a_running_build_stays_open_when_its_only_job_is_deleted() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[0, 0]).parallel()).await;
    let build = repo.expect("a", json!({"state": "open"})).await;
    json_of(app.admin(Method::DELETE, &format!("/api/v2/builds/{}/jobs/{}", build["id"], build["jobs"][0]["id"])))
        .await;
    repo.expect("a", json!({"state": "open", "verdict": "pending", "jobs": [], "failure": null})).await;

    repo.upload(Job::of("a", &[1, 0]).parallel()).await;
    repo.finish("a").await;
    repo.expect("a", json!({"lines": count(1, 2)})).await;
}

#[tokio::test]
async fn a_waiting_client_gets_the_finished_build() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let receipt = repo.upload(Job::of("a", &[1, 0]).parallel()).await;
    let route = format!("/api/v2/builds/{}?wait=60", receipt["build_id"]);
    let (build, ()) = tokio::join!(app.get(&route), repo.finish("a"));
    assert_eq!((&build["state"], &build["lines"]), (&json!("complete"), &count(1, 2)));
}

#[tokio::test]
async fn a_changed_file_that_a_carried_flag_shared_is_not_blamed_for_that_flags_lines() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0, "carryforward": ["api"]})).await;
    repo.upload(Job::of("a", &[1, 0, 1]).flag("web")).await;
    repo.upload(Job::of("a", &[0, 1, 1]).flag("api")).await;
    repo.upload(Job::of("edited", &[1, 0, 1, 1]).parents(&["a"]).flag("web")).await;
    repo.upload(Job::of("untested", &[1, 0, 0, 1]).parents(&["a"]).flag("web")).await;

    let outcome =
        |verdict, lost| json!({"verdict": verdict, "comparison": {"lost": {"lines": lost}, "excused": {"absent": 1}}});
    repo.expect("edited", outcome("passed", 1)).await;
    repo.expect("untested", outcome("failed", 2)).await;
}

#[tokio::test]
async fn a_job_with_no_sample_of_its_paths_is_replaced_only_by_one_of_the_same_files() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (path, lines) in [("a.py", count(1, 2)), ("b.py", count(2, 4))] {
        let measuring = |file, hits: &[u64]| Job::new(path, [crate::support::numbered(file, hits)]).flag("unit");
        repo.upload(measuring("a.py", &[1, 0])).await;
        sqlx::query("update jobs set paths = null").execute(&app.database).await.unwrap();
        repo.upload(measuring(path, &[0, 1]).with(|job| job.facts.attempt = Some(2))).await;
        repo.expect(path, json!({"lines": lines})).await;
    }
}
