//! Settings that repositories inherit, and keys that are locked.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, assert_has, json_of, refusal_of};

fn half_covered(commit: &str) -> Job {
    Job::of(commit, &[1, 0]).parents(&[])
}

fn check_states(build: &Value) -> Value {
    let checks = build["checks"].as_array().unwrap().iter();
    checks.map(|check| (check["name"].as_str().unwrap(), check["state"].clone())).collect()
}

#[tokio::test]
async fn a_locked_key_wins_over_the_file_and_the_nearest_owner_gives_the_rest() {
    let app = TestApp::start().await;
    let (outer, inner) = (app.owner("acme").await, app.owner("acme/web").await);
    let settings = json!({"min_total": 90, "ignore": ["a.py"], "timeout_minutes": 5});
    outer.change(json!({"settings": settings, "locked": ["min_total", "informational"]})).await;
    let of_inner = inner.change(json!({"settings": {"min_total": 10, "ignore": [], "max_lost": 1}})).await;
    assert_eq!(of_inner["settings"]["min_total"], 90.0);
    let repo = app.repo("Acme/Web/shop").await;
    repo.configure(json!({"max_lost": 2, "informational": true})).await;
    repo.upload(half_covered("a").with(|job| job.commit.settings_file = Some("min_total = 10\n".to_owned()))).await;

    let warnings = json!(["A setting was not applied. `min_total` is locked by acme."]);
    let build = repo.expect("a", json!({"verdict": "failed", "warnings": warnings})).await;
    assert_eq!(check_states(&build), json!({"min_total": "failed", "max_lost": "skipped"}));
    let shown = app.get(&format!("/api/v2/repos/{}", repo.id)).await;
    assert_has(&shown["settings"], &json!({"min_total": 90.0, "max_lost": 2, "informational": false}));
    let from = |owner: &str, locked: bool| json!({"owner": owner, "locked": locked});
    let expected = json!({"min_total": from("acme", true), "informational": from("acme", true),
        "ignore": from("acme/web", false), "timeout_minutes": from("acme", false)});
    assert_eq!(shown["inherited"], expected);
}

#[tokio::test]
async fn a_change_reaches_the_current_builds_of_what_the_owner_holds_and_no_others() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    let mut repos = Vec::new();
    for path in ["acme/shop", "acme/web/site", "acme-labs/shop", "acme0/shop", "other/acme/shop"] {
        repos.push(app.repo(path).await);
    }
    for repo in &repos {
        repo.upload(half_covered("a")).await;
    }
    let verdicts = async || {
        let mut verdicts = Vec::new();
        for repo in &repos {
            verdicts.push(repo.build("a").await["verdict"].as_str().unwrap().to_owned());
        }
        verdicts.join(" ")
    };
    app.drain().await;
    owner.change(json!({"settings": {"min_total": 90}})).await;
    assert_eq!(verdicts().await, "failed failed passed passed passed");

    for (repo, path) in [(&repos[1], "elsewhere/site"), (&repos[2], "acme/labs")] {
        json_of(app.admin(Method::PUT, &format!("/api/v2/repos/{}/path", repo.id)).json(&json!({"path": path}))).await;
    }
    assert_eq!(verdicts().await, "failed passed failed passed passed");

    json_of(app.admin(Method::DELETE, &owner.route)).await;
    assert_eq!(verdicts().await, "passed passed passed passed passed");
}

#[tokio::test]
async fn an_owners_token_gets_its_settings_for_a_repository_that_it_has_yet_to_add() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    owner.change(json!({"settings": {"max_lost": 0}, "locked": ["max_lost"]})).await;
    let ask = |repo: &str| {
        app.request(Method::GET, &format!("/api/v2/baseline?commits=&repo={repo}")).bearer_auth(&owner.token)
    };
    let inherited = json!([{"owner": "acme", "locked": ["max_lost"]}]);
    assert_has(&json_of(ask("github/acme/new")).await, &json!({"inherited": inherited, "build": null}));
    for outside in ["acme-labs/new", ""] {
        assert_eq!(refusal_of(ask(outside)).await.0, 404);
    }
    assert_eq!(app.count("repos").await, 0);
}

#[tokio::test]
async fn a_repository_can_choose_the_default_against_its_owner() {
    let app = TestApp::start().await;
    app.owner("acme").await.change(json!({"settings": {"min_total": 90, "informational": true}})).await;
    let repo = app.repo("acme/shop").await;
    repo.upload(half_covered("a")).await;
    repo.expect("a", json!({"verdict": "passed"})).await;
    repo.configure(json!({"informational": false})).await;
    repo.expect("a", json!({"verdict": "failed"})).await;
}

#[tokio::test]
async fn a_mistake_changes_nothing_and_a_change_is_logged() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    let wrong = json!({"settings": {"min_total": 80}, "locked": ["min_totl"]});
    let (status, message) = refusal_of(app.admin(Method::PATCH, &owner.route).json(&wrong)).await;
    assert!(status == 422 && message.contains("`min_totl`"), "{message}");
    owner.change(json!({"settings": {"max_lost": 0}, "locked": ["max_lost"]})).await;
    assert_eq!(owner.change(json!({"settings": {}})).await["locked"], json!(["max_lost"]));
    let details = [
        "github/acme: Locked max_lost.",
        "github/acme: Changed max_lost from unset to 0.",
        "Added the owner github/acme.",
    ];
    let entries = details.map(|detail| json!({"detail": detail}));
    assert_has(&app.get(&format!("{}/audit", owner.route)).await, &json!({"entries": entries}));

    app.repo("acme/shop").await;
    for (route, path) in [("owners", "ACME"), ("owners", "acme/shop"), ("repos", "acme")] {
        let mut body = json!({"forge": "github", "path": path});
        if route == "repos" {
            body["visibility"] = json!("public");
        }
        assert_eq!(refusal_of(app.admin(Method::POST, &format!("/api/v2/{route}")).json(&body)).await.0, 409);
    }
}
