//! Links and scripts that were written for Coveralls.

use reqwest::Method;
use reqwest::header::LOCATION;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, assert_has, file, sha};

#[tokio::test]
async fn repositories_and_builds_have_their_json() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    assert_eq!(app.get("/github/acme/shop.json").await, Value::Null);
    for number in 0..10 {
        repo.upload(Job::of(&format!("old{number}"), &[1]).branch("old")).await;
    }
    repo.upload(Job::new("a", [file("a.py", "one=1 gap two=0 three=0 four=0")])).await;
    repo.upload(Job::new("b", [file("a.py", "one=7 gap two=1 three=1 four=0")]).parents(&["a"])).await;
    repo.upload(Job::of("open", &[1]).parents(&["b"]).parallel()).await;
    let build = repo.build("b").await;

    let latest = json!({"id": build["id"], "repo_name": "acme/shop", "branch": "main", "commit_sha": sha("b"),
        "commit_message": "Change b", "covered_percent": 75.0, "coverage_change": 50.0,
        "covered_lines": 3, "missed_lines": 1, "relevant_lines": 4, "relevant_branches": 0});
    let by_commit = format!("/builds/{}", sha("b"));
    for address in ["/github/acme/shop", "/r/acme/shop", &by_commit, &format!("/builds/{}", build["id"])] {
        assert_has(&app.get(&format!("{address}.json")).await, &latest);
    }
    assert_eq!(app.get("/github/acme/shop.json?branch=old").await["covered_percent"], 100.0);
    assert_eq!(app.get(&format!("/builds/{}.json", sha("open"))).await["covered_percent"], Value::Null);
    let last_three = ["old2", "old1", "old0"].map(|commit| json!({"commit_sha": sha(commit)}));
    let second_page = json!({"page": 2, "pages": 2, "total": 13, "builds": last_three});
    assert_has(&app.get("/github/acme/shop.json?page=2").await, &second_page);
    assert_has(&app.get("/github/acme/shop.json?page=2&branch=old").await, &json!({"total": 10, "builds": []}));

    assert_eq!(app.get(&format!("{by_commit}/source.json?filename=a.py")).await, json!([7, null, 1, 1, 0]));
    let files = app.get(&format!("{by_commit}/source_files.json")).await;
    let files: Value = serde_json::from_str(files["source_files"].as_str().unwrap()).unwrap();
    assert_has(&files, &json!([{"name": "a.py", "missed_line_count": 1}]));
    let job = app.get(&format!("/jobs/{}.json", build["jobs"][0]["id"])).await;
    assert_has(&job, &json!({"full_number": "b.1", "covered_percent": 75.0}));
}

#[tokio::test]
async fn page_addresses_lead_to_ours_but_only_for_those_who_may_see_them() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    repo.upload(Job::of("a", &[1])).await;
    let build = repo.build("a").await;
    let (id, job, commit) = (&build["id"], &build["jobs"][0]["id"], sha("a"));

    for (theirs, ours) in [
        (format!("/builds/{commit}"), format!("/builds/{id}")),
        (format!("/builds/{commit}/source?filename=a.py"), format!("/builds/{id}/source?filename=a.py")),
        (format!("/jobs/{job}"), format!("/builds/{id}/jobs/{job}")),
        ("/r/acme/shop?branch=main".into(), "/github/acme/shop?branch=main".into()),
    ] {
        assert_eq!(app.admin(Method::GET, &theirs).send().await.unwrap().headers()[LOCATION], ours);
        assert_eq!(app.request(Method::GET, &theirs).send().await.unwrap().status(), 404);
    }

    app.repo("acme/shop.json").await;
    let page = app.admin(Method::GET, "/github/acme/shop.json").send().await.unwrap().text().await.unwrap();
    assert!(page.contains("<h1>acme/shop.json</h1>"));
}
