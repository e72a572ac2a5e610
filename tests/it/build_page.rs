//! The page of a build, its changes, and comparisons of any two builds.

use coverline_core::{FileCoverage, Function};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, TestRepo, assert_has, count, file, numbered, refusal_of, sha, visible};

#[track_caller]
fn assert_says(html: &str, facts: &[&str]) {
    let text = visible(html);
    for fact in facts {
        assert!(text.contains(fact), "no {fact:?} in {text}");
    }
}

/// Build `b` edits the end of a long file, and loses a line of a file that it does not touch.
async fn edit_and_loss(repo: &TestRepo) -> Value {
    let start: String = (1..=20).map(|line| format!("kept{line}=1 ")).collect();
    repo.upload(Job::new("a", [file("cart.txt", &format!("{start} dropped=1")), numbered("pay.txt", &[1, 1])])).await;
    let files = [file("cart.txt", &format!("{start} tested=4 untested=0")), numbered("pay.txt", &[1, 0])];
    repo.upload(Job::new("b", files).parents(&["a"])).await;
    repo.build("b").await
}

#[tokio::test]
async fn a_failed_build_says_why_and_shows_only_the_lines_that_matter() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    let id = edit_and_loss(&repo).await["id"].clone();

    let html = app.page(&format!("/builds/{id}")).await;
    let base = format!("Compared with {}, its parent", sha("a").short());
    let sentences = [
        "1 of 2 new or added lines in 1 file covered (50%)",
        "1 existing line in 1 file now uncovered",
        "22 of 24 relevant lines covered (91.67%)",
        "-8.33% from 100%",
    ];
    assert_says(&html, &sentences);
    assert_says(&html, &["Failed", "min_patch", "Change b", &base, "Uncovered Changes", "Coverage Regressions"]);
    assert_says(&html, &["kept19", "dropped", "untested", "step(pay.txt,1)"]);
    assert!(!html.contains("kept18") && !html.contains("<form"));
    assert!(html.contains(&format!("/builds/{id}/source?filename=cart.txt#L22")));

    let rows = json!([
        {"kind": "unchanged", "before": 19, "number": 19},
        {"kind": "unchanged", "before": 20, "number": 20},
        {"kind": "removed", "before": 21, "number": null, "text": "dropped"},
        {"kind": "added", "number": 21, "hits": 4, "change": "new_covered"},
        {"kind": "added", "number": 22, "hits": 0, "change": "new_missed"},
    ]);
    let cart = json!({"path": "cart.txt", "ranges": [{"first": 22, "last": 22}], "excerpt": {"hunks": [rows]}});
    assert_has(&app.get(&format!("/api/v2/builds/{id}/changes?show=uncovered")).await, &json!({"files": [cart]}));
}

#[tokio::test]
async fn lines_removed_from_the_end_and_whole_files_are_among_the_changes() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let tail: String = (1..=11).map(|line| format!("tail{line}=0 ")).collect();
    repo.upload(Job::new("a", [file("cut.txt", &format!("top=1 {tail}")), file("gone.txt", "old=1")])).await;
    repo.upload(Job::new("b", [file("cut.txt", "top=1"), file("new.txt", "fresh=1")])).await;
    let id = repo.build("b").await["id"].clone();

    let html = app.page(&format!("/builds/{id}/changes")).await;
    assert_says(&html, &["tail8", "and 3 more", "gone.txt deleted", "new.txt new", "fresh"]);
    assert!(!html.contains("filename=gone.txt"));
}

#[tokio::test]
async fn a_large_change_is_cut_short_and_paged() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1])).await;
    let added = (1..=45).map(|size| numbered(&format!("f{size:02}.txt"), &vec![0; size * 10]));
    repo.upload(Job::new("b", added.chain([numbered("a.py", &[1])]))).await;
    let id = repo.build("b").await["id"].clone();

    let html = app.page(&format!("/builds/{id}")).await;
    assert_says(&html, &["f45.txt", "Show all 45 files", "There is more in this file"]);
    assert!(html.len() < 80_000 && !html.contains("f35.txt"), "{} bytes", html.len());
    let last = app.page(&format!("/builds/{id}/changes?show=uncovered&page=3")).await;
    assert_says(&last, &["Page 3 of 3", "f05.txt", "f01.txt"]);
    assert!(!last.contains("f06.txt"));
    let past = app.get(&format!("/api/v2/builds/{id}/changes?page={}", usize::MAX)).await;
    assert_has(&past, &json!({"files": [], "pages": 3, "total": 45}));
}

#[tokio::test]
async fn moved_lines_stopped_functions_and_unmeasured_files_are_listed() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let with_function = |hits| {
        let mut measured = numbered("f.py", &[1]);
        let (lines, functions) = (measured.coverage.lines().collect(), vec![Function::new("_Z6refundv", 1, hits)]);
        let text = measured.coverage.text;
        measured.coverage = FileCoverage::from_records(lines, Vec::new(), functions);
        measured.coverage.text = text;
        measured
    };
    let (block, rest) = ("first_step()=0 second_step()=0 third_step()=0", "a=1 b=1 c=1 d=1");
    let before = Job::new("a", [file("m.py", &format!("{block} {rest}")), with_function(1)]);
    repo.upload(before.with(|job| job.also_tracked = Some(Vec::new()))).await;
    let now = Job::new("b", [file("m.py", &format!("{rest} {block}")), with_function(0)]);
    repo.upload(now.with(|job| job.also_tracked = Some(vec![file("orphan.py", "code")]))).await;

    let html = app.page(&format!("/builds/{}", repo.build("b").await["id"])).await;
    assert_says(&html, &["Excused Lines", "3 moved", "Functions Newly Uncovered", "refund()", "orphan.py"]);
    let excused = app.page(&format!("/builds/{}/changes?show=excused", repo.build("b").await["id"])).await;
    assert!(!html.contains("Uncovered Changes") && excused.contains(r#"<span class="fn">first_step</span>"#));
}

#[tokio::test]
async fn an_open_build_says_what_it_waits_for_until_it_is_complete() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit").run("77").parallel()).await;
    let route = format!("/builds/{}", repo.build("a").await["id"]);
    let open = app.page(&route).await;
    assert_says(&open, &["Pending", "The finish call of run 77", "unit"]);
    assert!(open.contains("data-refreshes"));

    repo.upload(Job::of("a", &[0, 1]).flag("e2e").run("77").parallel()).await;
    repo.finish("77").await;
    app.drain().await;
    let complete = app.page(&route).await;
    assert_says(&complete, &["Passed", "2 of 2 relevant lines covered", "Total of 1 file 100%"]);
    assert!(!complete.contains("data-refreshes"));
}

#[tokio::test]
async fn only_a_maintainer_waives_a_verdict() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 0})).await;
    let route = format!("/builds/{}", edit_and_loss(&repo).await["id"]);
    let (waiver, form) = (format!("{route}/waiver"), [("reason", "Hot <b>fix</b>")]);
    let offered = app.admin(Method::GET, &route).send().await.unwrap().text().await.unwrap();
    assert!(offered.contains(&format!("action=\"{waiver}\"")));

    assert_eq!(app.request(Method::POST, &waiver).form(&form).send().await.unwrap().status(), 401);
    repo.expect("b", json!({"verdict": "failed"})).await;
    let reply = app.admin(Method::POST, &waiver).form(&form).send().await.unwrap();
    assert_eq!(reply.headers()["location"], route);
    assert_says(&app.page(&route).await, &["Waived by the administrator", "Hot <b>fix</b>"]);

    for action in ["waiver/delete", "recompute"] {
        assert_eq!(app.admin(Method::POST, &format!("{route}/{action}")).send().await.unwrap().status(), 303);
    }
    repo.expect("b", json!({"verdict": "failed"})).await;
}

#[tokio::test]
async fn any_two_builds_commits_or_branches_can_be_compared() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 1])).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
    repo.upload(Job::of("c", &[1, 0, 0]).parents(&["b"]).branch("topic")).await;
    let first = repo.build("a").await["id"].clone();
    let api = |base: &str, head: &str| format!("/api/v2/repos/{}/compare?base={base}&head={head}", repo.id);

    for base in [format!("builds/{first}"), "Build a".to_owned(), sha("a").short().to_owned()] {
        let comparison = json!({"patch": count(0, 1), "lost": {"lines": 1}, "delta": -66.667, "base_coverage": 100.0});
        assert_has(&app.get(&api(&base, "topic")).await, &json!({"base": {"id": first}, "comparison": comparison}));
    }
    let backwards = json!({"comparison": {"changes": {"deleted_missed": 1, "lost": 0}}, "files": [{"path": "a.py"}]});
    assert_has(&app.get(&api("topic", "main")).await, &backwards);
    let html = app.page(&format!("/{}/-/compare?base={}&head=topic&show=lost", repo.slug, sha("a"))).await;
    assert_says(&html, &["1 existing line in 1 file now uncovered", "Coverage Regressions", "Change a", "Change c"]);

    let other = app.repo("acme/other").await;
    other.upload(Job::of("a", &[1])).await;
    let foreign = format!("builds/{}", other.build("a").await["id"]);
    assert!(refusal_of(app.admin(Method::GET, &api(&foreign, "main"))).await.1.contains("has no build for"));
    let mistyped = app.request(Method::GET, &format!("/{}/-/compare?base=mian&head=topic", repo.slug)).send().await;
    let html = mistyped.unwrap().text().await.unwrap();
    assert!(html.contains("value=\"mian\"") && html.contains("has no build for"));
}

#[tokio::test]
async fn a_stranger_cannot_ask_for_a_large_new_comparison() {
    let app = TestApp::with_config("limits.compare_lines = 1").await;
    let repo = app.repo("acme/shop").await;
    edit_and_loss(&repo).await;
    let route = |base, head| format!("/api/v2/repos/{}/compare?base={}&head={}", repo.id, sha(base), sha(head));

    assert!(refusal_of(app.request(Method::GET, &route("b", "a"))).await.1.contains("limits.compare_lines"));
    assert_has(&app.get(&route("b", "a")).await, &json!({"comparison": {"changes": {"gained": 1}}}));
    assert!(app.request(Method::GET, &route("a", "b")).send().await.unwrap().status().is_success());
}

/// Every page and API route about `build`.
fn routes(repo: &TestRepo, build: &Value) -> Vec<String> {
    let (id, job) = (&build["id"], &build["jobs"][0]["id"]);
    let pair = format!("compare?base={}&head={}", sha("a"), sha("b"));
    let under = ["", "/changes", "/files", "/jobs", &format!("/jobs/{job}")].map(|page| format!("/builds/{id}{page}"));
    let pages = under.iter().cloned().chain([format!("/{}/-/{pair}", repo.slug)]);
    let api = under.iter().map(|page| format!("/api/v2{page}"));
    let others = [format!("/api/v2/builds/{id}/jobs/{job}/files"), format!("/api/v2/repos/{}/{pair}", repo.id)];
    pages.chain(api).chain(others).collect()
}

#[tokio::test]
async fn users_text_stays_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let tag = "\"><img/src=x>";
    repo.upload(Job::of("a", &[1])).await;
    let job = Job::new("b", [file(&format!("{tag}.txt"), &format!("{tag}=0"))]).flag(tag).run(tag).branch(tag);
    repo.upload(job.parents(&["a"]).with(|job| {
        (job.commit.message, job.commit.committer) = (Some(tag.to_owned()), Some(tag.to_owned()));
        (job.facts.url, job.facts.warnings) = (Some("javascript:alert(1)".to_owned()), vec![tag.to_owned()]);
    }))
    .await;

    for route in routes(&repo, &repo.build("b").await).iter().filter(|route| !route.starts_with("/api/")) {
        let html = app.page(route).await;
        assert!(visible(&html).contains(tag) && !html.contains("<img/") && !html.contains("javascript:"), "{route}");
    }
}

#[tokio::test]
async fn a_private_build_is_hidden_even_once_its_pages_are_cached() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/secret", "visibility": "private"})).await;
    let build = edit_and_loss(&repo).await;

    for route in routes(&repo, &build).into_iter().chain([format!("/jobs/{}", build["jobs"][0]["id"])]) {
        assert!(app.admin(Method::GET, &route).send().await.unwrap().status().as_u16() < 400, "{route}");
        assert_eq!(app.request(Method::GET, &route).send().await.unwrap().status(), 404, "{route}");
    }
}
