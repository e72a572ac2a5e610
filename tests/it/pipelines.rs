//! CI as teams run it: matrices, cancelled pipelines, containers, merge queues and force-pushes.

use coverline_core::upload::{Ancestor, BranchTip};
use coverline_core::wire::JOB_ROUTE;
use coverline_core::{BranchName, Label};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Checkout, Job, TestApp, TestRepo, count, encode, eventually, file, json_of, lcov, numbered, refusal_of, run, sha,
};

async fn badge(repo: &TestRepo) -> String {
    repo.api.drain().await;
    let reply = repo.api.request(Method::GET, &format!("/repos/{}/badge.svg", repo.slug)).send().await.unwrap();
    let image = reply.text().await.unwrap();
    image.split_once("<title>coverage: ").unwrap().1.split_once('<').unwrap().0.to_owned()
}

fn test_merge(commit: &str, [target, head]: [&str; 2], job: Job) -> Job {
    let job = job.with(|job| job.commit.sha = Some(sha(commit))).run(commit).parents(&[target, head]).pull(7);
    job.with(|job| job.commit.pull_request.as_mut().unwrap().head = Some(sha(head)))
}

#[tokio::test]
async fn a_later_attempt_keeps_a_job_that_measured_other_files() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (attempt, path, hits) in [(1, "api.py", [0, 0]), (2, "web.js", [1, 0]), (3, "web.js", [0, 1])] {
        repo.upload(Job::new("a", [numbered(path, &hits)]).flag("unit").with(|job| job.facts.attempt = Some(attempt)))
            .await;
    }
    repo.expect("a", json!({"lines": count(1, 4)})).await;
}

#[tokio::test]
async fn equal_legs_of_a_matrix_each_count_as_an_expected_job() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"expected_jobs": 2})).await;
    for (leg, state) in [("linux", "open"), ("linux", "open"), ("mac", "complete")] {
        repo.upload(Job::of("a", &[1]).with(|job| job.facts.leg = Label::parse(leg))).await;
        repo.expect("a", json!({"state": state})).await;
    }
    repo.expect("a", json!({"hits_per_line": 1.0})).await;
}

#[tokio::test]
async fn equal_legs_and_other_runs_count_towards_the_limit_of_jobs() {
    let app = TestApp::with_config("[limits]\njobs_per_build = 3").await;
    let repo = app.repo("acme/shop").await;
    for leg in ["linux", "mac"] {
        repo.upload(Job::of("a", &[1, 0]).with(|job| job.facts.leg = Label::parse(leg))).await;
    }
    repo.upload(Job::of("a", &[0, 1]).run("nightly")).await;
    let (status, message) = refusal_of(repo.post(JOB_ROUTE).json(&encode(Job::of("a", &[0, 1])).1)).await;
    assert!(status == 413 && message.contains("jobs_per_build"), "{message}");
}

#[tokio::test]
async fn a_whole_new_run_closes_the_cancelled_one() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let shard = |run, flag, hits: &[u64]| Job::of("a", hits).run(run).flag(flag).parallel();
    repo.upload(shard("cancelled", "unit", &[1, 0])).await;
    repo.upload(shard("other", "e2e", &[0, 1])).await;
    repo.finish("other").await;
    repo.expect("a", json!({"state": "open"})).await;
    repo.upload(shard("again", "unit", &[1, 0])).await;
    repo.finish("again").await;
    repo.expect("a", json!({"lines": count(2, 2)})).await;
}

#[tokio::test]
async fn each_machines_own_merge_is_one_tested_commit_within_a_run() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let merge = |commit, hits: &[u64]| Job::of(commit, hits).parents(&["head", "target"]).pull(7).run("1").parallel();
    repo.upload(merge("first", &[1, 0])).await;
    repo.upload(merge("second", &[0, 1])).await;
    let finish = json!({"commit": merge("third", &[]).commit, "finish": {"run": "1"}});
    json_of(repo.post("/api/v2/uploads/finish").json(&finish)).await;
    repo.expect("first", json!({"lines": count(2, 2)})).await;
    repo.upload(merge("next", &[0, 1]).run("2")).await;
    assert_eq!(repo.builds("").await.len(), 2);
    repo.expect("next", json!({"state": "open", "commit": {"sha": sha("next")}})).await;
}

#[test]
fn only_the_ci_workspace_is_trusted_when_another_user_owns_the_checkout() {
    let (checkout, elsewhere) = (Checkout::new(), tempfile::tempdir().unwrap());
    checkout.write("lcov.info", &lcov("cart.py", &[1, 0]));
    let in_workspace = |workspace: &std::path::Path| {
        let mut upload = checkout.command(env!("CARGO_BIN_EXE_coverline"), "upload lcov.info --dry-run");
        // Git's own switch for testing this without a second user.
        upload
            .env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_WORKSPACE", workspace);
        run(upload)
    };
    let (trusted, refused) = (in_workspace(checkout.folder.path()), in_workspace(elsewhere.path()));
    assert_eq!(trusted.status, 0, "{}", trusted.stderr);
    assert!(refused.status == 2 && refused.stderr.contains("dubious ownership"), "{}", refused.stderr);
}

#[tokio::test]
async fn a_queue_entry_moves_the_badge_once_an_upload_shows_it_on_the_branch() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let entry = |commit, parent, tip, hits: &[u64]| {
        let job =
            Job::of(commit, hits).parents(&[parent]).branch(&format!("gh-readonly-queue/main/pr-1-{}", sha(parent)));
        let tip = BranchTip { branch: BranchName::parse("main").unwrap(), sha: sha(tip) };
        job.with(|job| job.commit.target_tip = Some(tip))
    };
    repo.upload(Job::of("a", &[1, 0, 0, 0]).parents(&[])).await;
    repo.upload(entry("q1", "a", "a", &[1, 1, 0, 0])).await;
    repo.upload(entry("q2", "q1", "a", &[1, 1, 1, 0])).await;
    assert_eq!(badge(&repo).await, "25%");
    repo.upload(entry("q3", "q2", "q2", &[1, 1, 1, 1])).await;
    assert_eq!((badge(&repo).await, repo.builds("branch=main").await.len()), ("75%".to_owned(), 3));
    repo.upload(test_merge("merge", ["q3", "head"], Job::of("merge", &[0, 0, 0, 0]))).await;
    assert_eq!(badge(&repo).await, "100%");
}

#[tokio::test]
async fn a_pull_request_shows_its_newest_head_whichever_upload_came_last() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, parent, shown) in
        [("second", "first", "second"), ("first", "a", "second"), ("amended", "first", "amended")]
    {
        repo.upload(Job::of(commit, &[1]).parents(&[parent]).pull(7)).await;
        let pulls = app.get(&format!("/api/v2/repos/{}/pulls", repo.id)).await;
        assert_eq!(pulls["pull_requests"][0]["build"]["commit"]["sha"], json!(sha(shown)), "{commit}: {pulls}");
    }
}

#[tokio::test]
async fn the_trend_leaves_out_what_a_force_push_dropped() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let trend_after = async |commit, parents: &[&str], hits: &[u64]| -> Vec<Value> {
        repo.upload(Job::of(commit, hits).parents(parents)).await;
        app.drain().await;
        let trend = app.get(&format!("/api/v2/repos/{}/trend", repo.id)).await;
        trend["points"].as_array().unwrap().iter().map(|point| point["sha"].clone()).collect()
    };
    let commits = |names: &[&str]| names.iter().map(|name| json!(sha(name))).collect::<Vec<_>>();
    trend_after("a", &[], &[0]).await;
    trend_after("c", &["b"], &[1]).await;
    assert_eq!(trend_after("b", &["a"], &[1]).await, commits(&["a", "b", "c"]));
    assert_eq!(trend_after("rewritten", &["a"], &[1]).await, commits(&["a", "rewritten"]));
    assert_eq!(trend_after("restored", &["c"], &[1]).await, commits(&["a", "b", "c", "restored"]));
}

#[tokio::test]
async fn a_flag_that_timed_out_leaves_the_badge_until_the_next_build() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0, 0]).parents(&[]).flag("unit")).await;
    // A flag that took longer than the timeout is not awaited, so this one comes first however slow the machine is.
    sqlx::query("update jobs set received_at = now() + interval '1 minute'").execute(&app.database).await.unwrap();
    repo.upload(Job::of("a", &[0, 1, 1, 1]).flag("e2e")).await;
    app.drain().await;
    repo.configure(json!({"timeout_minutes": 0.03})).await;
    repo.upload(Job::of("b", &[1, 0, 0, 0]).parents(&["a"]).flag("unit")).await;
    eventually(async || (repo.build("b").await["state"] == "complete").then_some(())).await;
    assert_eq!(badge(&repo).await, "100%");
    repo.upload(Job::of("c", &[1, 0, 0, 0]).parents(&["b"]).flag("unit")).await;
    assert_eq!(badge(&repo).await, "25%");
}

fn editing(commit: &str, words: &str) -> Job {
    Job::new(commit, [file("a.py", words)])
}

/// Every new line must be covered, and `main` has the commits `a` and `b`.
async fn gated_repo(app: &TestApp) -> TestRepo {
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    repo.upload(editing("a", "old=1").parents(&[])).await;
    repo.upload(editing("b", "top=1 old=1").parents(&["a"])).await;
    repo
}

/// Returns the waiver's route.
async fn waive(app: &TestApp, build: &Value) -> String {
    let route = format!("/api/v2/builds/{}/waiver", build["id"]);
    json_of(app.admin(Method::PUT, &route).json(&json!({"reason": "Needs hardware"}))).await;
    route
}

#[tokio::test]
async fn a_waiver_holds_for_merges_of_its_head_that_have_no_other_findings() {
    let app = TestApp::start().await;
    let repo = gated_repo(&app).await;
    repo.upload(test_merge("waived", ["a", "head"], editing("", "old=1 new=0"))).await;
    let (same, more) = ("top=1 old=1 new=0", "top=1 old=1 new=0 new=0");
    repo.upload(test_merge("earlier", ["b", "head"], editing("", same))).await;
    let route = waive(&app, &repo.build("waived").await).await;
    repo.expect("earlier", json!({"verdict": "waived"})).await;

    let on_b = |commit, words| editing(commit, words).parents(&["b"]);
    let subject = |job: Job, subject: &str| job.with(|job| job.commit.message = Some(subject.to_owned()));
    for (commit, job, verdict) in [
        ("worse", test_merge("worse", ["b", "head"], editing("", more)), "failed"),
        ("queued", on_b("queued", same).branch("gh-readonly-queue/main/pr-7-abcdef0"), "waived"),
        ("merged", editing("merged", same).parents(&["b", "head"]), "waived"),
        ("squashed", subject(on_b("squashed", same), "Add it (#7)"), "waived"),
        ("edited", subject(on_b("edited", "top=1 old=1 other=0"), "Add it (#7)"), "failed"),
        ("unrelated", subject(on_b("unrelated", same), "Add it (#8)"), "failed"),
        ("pushed", test_merge("pushed", ["b", "next head"], editing("", same)), "failed"),
    ] {
        repo.upload(job).await;
        repo.expect(commit, json!({"verdict": verdict})).await;
    }
    json_of(app.admin(Method::DELETE, &route)).await;
    repo.expect("merged", json!({"verdict": "failed", "waiver": null})).await;
}

#[tokio::test]
async fn a_waiver_holds_for_a_rebased_or_squashed_merge_that_names_no_number() {
    let app = TestApp::start().await;
    let repo = gated_repo(&app).await;
    repo.upload(editing("head", "old=1 new=0").parents(&["a"]).pull(7)).await;
    waive(&app, &repo.expect("head", json!({"verdict": "failed"})).await).await;
    for (commit, subject, verdict) in [
        ("rebased", "Change head", "waived"),
        ("squashed", "Merge branch 'topic' into 'main'", "waived"),
        ("unrelated", "Merge branch 'topical' into 'main'", "failed"),
    ] {
        let job = editing(commit, "top=1 old=1 new=0").parents(&["b"]);
        repo.upload(job.with(|job| job.commit.message = Some(subject.to_owned()))).await;
        repo.expect(commit, json!({"verdict": verdict})).await;
    }
}

#[tokio::test]
async fn a_waiver_of_a_gate_without_findings_does_not_reach_another_change_with_its_subject() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 90})).await;
    let with = |commit, words| Job::new(commit, [file("a.py", words)]);
    repo.upload(with("a", "old=0").parents(&[])).await;
    repo.upload(with("b", "top=1 old=0").parents(&["a"])).await;
    repo.upload(with("head", "old=0 new=1").parents(&["a"]).pull(7)).await;
    let route = format!("/api/v2/builds/{}/waiver", repo.build("head").await["id"]);
    json_of(app.admin(Method::PUT, &route).json(&json!({"reason": "It is no worse"}))).await;
    for (commit, subject, words, verdict) in [
        ("squashed", "Add it (#7)", "top=1 old=0 new=1", "waived"),
        ("follow-up", "Mend it (#7)", "top=1 old=0 other=1", "failed"),
        ("namesake", "Change head", "top=1 old=0", "failed"),
    ] {
        let job = with(commit, words).parents(&["b"]);
        repo.upload(job.with(|job| job.commit.message = Some(subject.to_owned()))).await;
        repo.expect(commit, json!({"verdict": verdict})).await;
    }
}

#[tokio::test]
async fn a_pull_requests_head_is_the_newest_by_ancestry_in_any_order_of_upload() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, parent) in [("h3", "h2"), ("h1", "a"), ("h2", "h1")] {
        repo.upload(Job::of(commit, &[1]).parents(&[parent]).pull(7)).await;
    }
    let newest = repo.build("h3").await;
    let pulls = app.get(&format!("/api/v2/repos/{}/pulls", repo.id)).await;
    assert_eq!(pulls["pull_requests"][0]["build"]["id"], newest["id"], "{pulls}");
}

#[tokio::test]
async fn testing_only_the_affected_package_is_no_drop() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_drop": 0})).await;
    let testing = |commit, tested, other| Job::new(commit, [tested]).with(|job| job.also_tracked = Some(vec![other]));
    let (cart, refund) = (file("cart.py", "add=1 sum=1"), file("refund.py", "fee=1 net=0 tax=0"));
    repo.upload(testing("a", refund.clone(), cart.clone()).parents(&[])).await;
    repo.upload(testing("b", cart.clone(), refund).parents(&["a"])).await;
    repo.upload(testing("c", file("refund.py", "fee=1 net=0 tax=0 size=1"), cart).parents(&["b"]).pull(7)).await;
    repo.expect("c", json!({"verdict": "passed", "checks": [{"state": "passed"}], "lines": count(2, 4)})).await;
}

#[tokio::test]
async fn a_push_that_merges_main_answers_only_for_its_own_lines() {
    let app = TestApp::start().await;
    for (name, lists_files) in [("acme/listed", true), ("acme/unlisted", false)] {
        let repo = app.repo(name).await;
        repo.configure(json!({"min_patch": 100})).await;
        let with = |commit, files: &[(&str, &str)]| {
            let job = Job::new(commit, files.iter().map(|(path, words)| file(path, words)));
            job.with(|job| job.also_tracked = lists_files.then(Vec::new))
        };
        let added = ("b.py", "untested=0");
        repo.upload(with("a", &[("a.py", "old=1")]).parents(&[])).await;
        repo.upload(with("main", &[("a.py", "theirs=0 old=1"), added]).parents(&["a"])).await;
        repo.upload(with("topic", &[("a.py", "old=1 ours=1")]).parents(&["a"]).branch("topic")).await;
        for (commit, words, verdict) in
            [("clean", "theirs=0 old=1 ours=1", "passed"), ("edited", "theirs=0 old=1 ours=1 slipped=0", "failed")]
        {
            repo.upload(with(commit, &[("a.py", words), added]).parents(&["topic", "main"]).branch("topic")).await;
            let comparison = json!({"base": {"sha": sha("topic")}, "excused": {"others": 2}});
            repo.expect(commit, json!({"verdict": verdict, "comparison": comparison})).await;
        }
    }
}

#[tokio::test]
async fn a_push_that_merges_main_answers_for_the_lines_that_main_still_covers() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0})).await;
    let with = |commit, [a, b]: [&str; 2]| Job::new(commit, [file("a.py", a), file("b.py", b)]);
    repo.upload(with("a", ["one=1 two=1", "three=1 four=1"]).parents(&[])).await;
    repo.upload(with("main", ["one=0 two=1", "three=0 four=1"]).parents(&["a"])).await;
    repo.upload(with("topic", ["ours=1 one=1 two=1", "three=1 four=1"]).parents(&["a"]).branch("topic")).await;
    for (commit, files, lost) in [
        ("clean", ["ours=1 one=0 two=1", "three=0 four=1"], 0),
        ("drops tests", ["ours=1 one=0 two=0", "three=0 four=0"], 2),
    ] {
        repo.upload(with(commit, files).parents(&["topic", "main"]).branch("topic")).await;
        repo.expect(commit, json!({"comparison": {"judged": {"lost": lost}, "excused": {"others": 2}}})).await;
    }
}

#[tokio::test]
async fn a_merge_of_main_is_excused_though_neither_it_nor_mains_last_commit_has_a_build() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    let with = |commit, words| Job::new(commit, [file("a.py", words)]);
    repo.upload(with("a", "old=1").parents(&[])).await;
    repo.upload(with("main", "theirs=0 old=1").parents(&["a"])).await;
    repo.upload(with("topic", "old=1 ours=1").parents(&["a"]).branch("topic")).await;
    let unbuilt = [
        Ancestor { sha: sha("merge"), parents: vec![sha("topic"), sha("docs")] },
        Ancestor { sha: sha("docs"), parents: vec![sha("main")] },
    ];
    let pushed = with("polish", "theirs=0 old=1 ours=1 more=1").parents(&["merge"]).branch("topic");
    repo.upload(pushed.with(|job| job.commit.ancestry.extend(unbuilt))).await;
    let comparison = json!({"base": {"sha": sha("topic")}, "judged": {"patch": count(1, 1)}, "excused": {"others": 1}});
    repo.expect("polish", json!({"verdict": "passed", "comparison": comparison})).await;
}

#[tokio::test]
async fn a_renamed_flag_is_retired_by_no_longer_carrying_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"carryforward": ["all"]})).await;
    repo.upload(Job::of("a", &[1, 1]).parents(&[]).flag("python")).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"]).flag("py")).await;
    repo.expect("b", json!({"lines": count(2, 2)})).await;
    repo.configure(json!({"carryforward": ["py"]})).await;
    repo.upload(Job::of("c", &[1, 0]).parents(&["b"]).flag("py")).await;
    repo.expect("c", json!({"lines": count(1, 2), "awaited_flags": []})).await;
}
