//! What expires, what never does, and what is left of an expired build.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Job, Site, TestRepo, Visitor, assert_has, count, encode, json_of, numbered, output_of, refusal_of,
};

/// What each commit's build has lost.
async fn expired(repo: &TestRepo, commits: &str) -> String {
    let mut lost = Vec::new();
    for commit in commits.split(' ') {
        lost.push(repo.build(commit).await["expired"].as_str().unwrap_or("-").to_owned());
    }
    lost.join(" ")
}

/// A line of commits on `main`.
async fn push(repo: &TestRepo, commits: &[&str]) {
    for (at, commit) in commits.iter().enumerate() {
        repo.upload(Job::of(commit, &[at as u64 + 1, 0]).parents(&commits[at.saturating_sub(1)..at])).await;
        repo.api.drain().await;
    }
}

fn route(build: &Value, rest: &str) -> String {
    format!("/api/v2/builds/{}/{rest}", build["id"])
}

const SUGGESTED: &str = "[retention]\njob_days = 90\npull_request_days = 180\nbranch_days = 365";

#[tokio::test]
async fn nothing_expires_unasked_and_the_storage_page_says_what_would_be_freed() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    push(&repo, &["a", "b", "c"]).await;
    let shard = |hits: &[u64]| Job::of("p", hits).parents(&["c"]).pull(1);
    repo.upload(shard(&[1, 0, 0])).await;
    repo.upload(shard(&[0, 1, 0])).await;
    server.age_builds(10_000).await;
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c p").await, "- - - -");

    let storage = async || server.get("/api/v2/admin/storage").await;
    let stored = |storage: &Value| -> u64 {
        ["coverage_bytes", "source_bytes"].iter().map(|kind| storage["repos"][0][kind].as_u64().unwrap()).sum()
    };
    let before = storage().await;
    assert_has(&before, &json!({"retention": {"is_set": false, "job_days": 90}, "repos": [{"expiring_builds": 2}]}));
    let page = Visitor::administrator(&server).await.open("/-/admin/storage").await;
    page.shows(200, "Nothing expires").shows(200, "pull_request_days = 180");

    site.configure(SUGGESTED);
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c p").await, "jobs base - lines");
    let after = storage().await;
    assert!(stored(&after) < stored(&before));
    assert_eq!(before["repos"][0]["freeable_bytes"], stored(&before) - stored(&after));
    assert_has(&after["repos"][0], &json!({"expiring_builds": 0, "freeable_bytes": 0}));
}

#[tokio::test]
async fn heads_open_pull_requests_their_bases_and_the_default_branch_stay() {
    let site = Site::configured(SUGGESTED).await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    push(&repo, &["a", "b", "c", "d", "e"]).await;
    repo.upload(Job::of("idle", &[7, 7]).parents(&["a"]).pull(1)).await;
    repo.upload(Job::of("open", &[8, 8]).parents(&["b"]).pull(2)).await;
    for (commit, parent) in [("x", "a"), ("y", "x"), ("z", "y")] {
        repo.upload(Job::of(commit, &[9, 9]).parents(&[parent]).branch("release")).await;
    }
    server.age_builds(89).await;
    assert!(site.run("gc").await.contains("0 builds"));

    server.age_builds(300).await;
    repo.upload(Job::of("newer", &[8, 9]).parents(&["open"]).pull(2)).await;
    server.drain().await;
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c d e").await, "jobs base jobs base -");
    assert_eq!(expired(&repo, "idle open newer x y z").await, "lines - - lines base -");
    let oldest = repo.expect("a", json!({"lines": count(1, 2)})).await;
    assert_has(&repo.file(&oldest, "a.py").await, &json!({"source": numbered("a.py", &[1, 0]).source()}));
    site.run("verify").await;

    repo.configure(json!({"min_total": 75})).await;
    repo.expect("e", json!({"verdict": "failed", "comparison": {"base": {"reason": "parent"}}})).await;
}

#[tokio::test]
async fn an_expired_build_keeps_its_verdict_whatever_happens_later() {
    let site = Site::configured("[retention]\npull_request_days = 7").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.configure(json!({"min_total": 90})).await;
    push(&repo, &["a"]).await;
    let shard = |hits: &[u64]| Job::of("p", hits).parents(&["a"]).pull(1).parallel();
    repo.upload(shard(&[1, 0, 0]).flag("unit")).await;
    repo.upload(shard(&[0, 1, 0]).flag("e2e")).await;
    repo.finish("p").await;
    server.age_builds(8).await;
    let mut before = repo.expect("p", json!({"verdict": "failed", "lines": count(2, 3), "expired": null})).await;
    let texts = server.count("texts").await;
    site.collect_all(&server).await;
    assert_eq!(server.count("texts").await, texts - 1);

    let refused = async |method, rest: &str| refusal_of(server.admin(method, &route(&before, rest))).await;
    let (status, message) = refused(Method::GET, "file?path=a.py").await;
    assert!(status == 410 && message.contains("expired"), "{status}: {message}");
    let page = server.page(&format!("/builds/{}", before["id"])).await;
    assert!(page.contains("lines have expired") && page.contains("2 of 3") && !page.contains("Export"), "{page}");
    let job = format!("jobs/{}", before["jobs"][0]["id"]);
    for rest in ["files", "changes", "export?format=lcov", &format!("{job}/files")] {
        assert_eq!(refused(Method::GET, rest).await.0, 410, "{rest}");
    }
    for rest in ["files", "changes", "functions", "source?filename=a.py", &job] {
        let reply = server.request(Method::GET, &format!("/builds/{}/{rest}", before["id"])).send().await.unwrap();
        assert_eq!(reply.status(), 410, "{rest}");
    }
    assert_eq!(refused(Method::POST, "recompute").await.0, 409);
    assert_eq!(refused(Method::DELETE, &job).await.0, 409);
    let (content, rerun) = encode(shard(&[1, 1, 1]).flag("unit").run("again"));
    json_of(repo.post("/api/v2/uploads/content").body(content.encode())).await;
    let finish = json!({"commit": shard(&[]).commit, "finish": {"run": "again"}});
    for call in [repo.post("/api/v2/uploads").json(&rerun), repo.post("/api/v2/uploads/finish").json(&finish)] {
        let (status, message) = refusal_of(call).await;
        assert!(status == 422 && message.starts_with("Nothing was stored"), "{status}: {message}");
    }
    repo.configure(json!({"min_total": 10})).await;
    repo.upload(Job::of("a", &[0, 1]).flag("late")).await;

    (before["expired"], before["comparison"]) = (json!("lines"), Value::Null);
    assert_eq!(repo.build("p").await, before);
}

#[tokio::test]
async fn flags_stay_while_they_could_be_carried_and_an_expired_base_is_said_to_be() {
    let site = Site::configured("[retention]\njob_days = 1").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.configure(json!({"carryforward": ["api"]})).await;
    let part = |commit, flag: &str, hits| Job::new(commit, [numbered(flag, &[hits])]).flag(flag);
    for (hits, (commit, parents)) in (1..).zip([("a", &[][..]), ("b", &["a"]), ("c", &["b"])]) {
        repo.upload(part(commit, "api", hits).parents(parents).parallel()).await;
        repo.upload(part(commit, "web", hits).parents(parents).parallel()).await;
        repo.finish(commit).await;
    }
    server.age_builds(20).await;
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c").await, "- - -");

    server.age_builds(20).await;
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c").await, "jobs base -");
    repo.upload(part("d", "web", 9).parents(&["c"])).await;
    repo.expect("d", json!({"lines": count(2, 2), "warnings": []})).await;
    repo.upload(part("p", "web", 9).parents(&["a"]).pull(1)).await;
    let warnings = ["Not carried forward, having expired: api."];
    repo.expect("p", json!({"lines": count(1, 1), "warnings": warnings})).await;

    site.configure("[retention]\ndefault_branch_days = 30");
    site.collect_all(&server).await;
    assert_eq!(expired(&repo, "a b c d").await, "jobs lines base -");
    repo.upload(part("q", "web", 9).parents(&["b"]).pull(2)).await;
    let head = repo.build("d").await;
    let build = repo.expect("q", json!({"comparison": {"base": {"id": head["id"], "reason": "branch"}}})).await;
    assert!(build["warnings"].to_string().contains("its lines have expired"), "{build}");
    repo.expect("b", json!({"lines": count(2, 2), "flags": {"api": {"lines": count(1, 1)}}})).await;
    site.run("verify").await;
}

#[tokio::test]
async fn a_period_that_could_be_misread_is_refused() {
    let site = Site::configured("[retention]\njob_days = 0").await;
    assert!(output_of(site.command("gc"), 2).await.contains("line 2: 0 is neither a number of days"));
}
