//! Changing and deleting a repository in the browser.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Job, TestApp, Visitor, assert_has};

const SETTINGS: &str = "/github/acme/shop/-/settings";

async fn submit(app: &Api, address: &str, fields: &[(&str, &str)]) -> (u16, String) {
    let reply = app.admin(Method::POST, address).form(fields).send().await.unwrap();
    (reply.status().as_u16(), reply.text().await.unwrap())
}

#[tokio::test]
async fn the_form_sets_gates_and_components_but_never_visibility() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"max_lost": 3, "timeout_minutes": 5, "flags": {"old": {"min_total": 1}}})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    let fields = [
        ("min_total", "80.5"),
        ("max_lost", ""),
        ("ignore", "vendor\r\n\r\n*.{c,h}"),
        ("comment", "false"),
        ("count_branches", "false"),
        ("count_branches", "true"),
        ("components.0.name", "api"),
        ("components.0.paths", "api"),
        ("components.0.min_patch", "90"),
        ("components.1.name", ""),
        ("flags.0.name", "old"),
        ("flags.0.remove", "true"),
        ("visibility", "private"),
        ("default_branch", "trunk"),
    ];

    assert_eq!(submit(&app, SETTINGS, &fields).await.0, 303);
    let settings = json!({"min_total": 80.5, "max_lost": null, "timeout_minutes": 5.0, "ignore": ["vendor", "*.{c,h}"],
        "comment": false, "count_branches": true, "components": {"api": {"paths": ["api"], "min_patch": 90.0}}});
    let stored = app.get(&format!("/api/v2/repos/{}", repo.id)).await;
    assert_has(&stored, &json!({"settings": settings, "visibility": "public", "default_branch": "trunk"}));
    Visitor::administrator(&app).await.open(SETTINGS).await.shows(200, "“trunk”, and no branch of that name");
    assert_eq!(stored["settings"]["flags"], json!({}));
    repo.expect("a", json!({"verdict": "failed"})).await;
}

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed_and_changes_nothing() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let before = app.get(&format!("/api/v2/repos/{}", repo.id)).await;

    for (wrong, hint) in [
        (("min_total", "eighty"), "“eighty” is not a number."),
        (("min_total", "101"), "101 is not from 0 to 100."),
        (("expected_jobs", "99999999999"), "is not a whole number"),
        (("components.0.paths", ""), "Paths, of the component “api”</a>: A component needs at least one path."),
        (("components.0.min_patch", "101"), ", of the component “api”</a>: 101 is not from 0 to 100."),
        (("components.0.paths", "src/["), "“src/[” is not a pattern"),
        (("components.1.name", "api"), "Another component has this name."),
        (("ignore", "src/["), "“src/[” is not a pattern"),
        (("default_branch", "refs/tags/v1"), "not a branch"),
    ] {
        let sound = [("min_patch", "77"), ("components.0.name", "api"), ("components.0.paths", "api")];
        let (status, page) = submit(&app, SETTINGS, &[&sound[..], &[wrong]].concat()).await;
        assert!(status == 422 && page.contains(hint) && !page.contains('`'), "{hint}: {page}");
        assert!(page.contains(&format!("id=\"{}.problem\"", wrong.0)), "{hint}");
        assert!(page.contains(r#"value="77""#) && page.contains(wrong.1), "{hint}");
    }
    let stranger = app.request(Method::POST, SETTINGS).form(&[("min_patch", "77")]);
    assert_eq!(stranger.send().await.unwrap().status(), 401);
    assert_eq!(app.get(&format!("/api/v2/repos/{}", repo.id)).await, before);
}

#[tokio::test]
async fn the_form_says_what_the_settings_file_overrides() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let file = "min_patch = 80\nmin_totl = 5\nmin_total = 101\n";
    repo.upload(Job::of("a", &[1]).with(|job| job.commit.settings_file = Some(file.into()))).await;
    app.drain().await;

    let page = app.admin(Method::GET, SETTINGS).send().await.unwrap().text().await.unwrap();
    assert_eq!(page.matches("Overridden by .coverline.toml").count(), 1);
    assert!(page.contains("line 2: unknown field `min_totl`"));
    let told = &app.get(&format!("/api/v2/repos/{}", repo.id)).await["settings_file"];
    assert_eq!((&told["text"], &told["overrides"]), (&json!(file), &json!(["min_patch"])));
    assert_eq!(told["problems"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn deleting_a_repository_takes_its_name() {
    let app = TestApp::start().await;
    app.repo("acme/shop").await;
    let delete = format!("{SETTINGS}/delete");

    assert_eq!(submit(&app, &delete, &[("confirm", "shop")]).await.0, 422);
    assert_eq!(submit(&app, &delete, &[("confirm", "acme/shop")]).await.0, 303);
    assert_eq!(app.get("/api/v2/repos").await["repos"], json!([]));
}
