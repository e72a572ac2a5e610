//! The settings form of an owner, and of a repository that inherits.

use serde_json::json;

use crate::support::{TestApp, Visitor, assert_has, visible};

const OF_OWNER: &str = "/github/acme/-/settings";
const OF_REPO: &str = "/github/acme/shop/-/settings";

#[tokio::test]
async fn an_owners_form_sets_locks_and_unlocks() {
    let app = TestApp::start().await;
    let mut admin = Visitor::administrator(&app).await;
    admin.submit("/-/new-owner", &[("forge", "github"), ("path", "a b")]).await.shows(422, "A path is");
    admin.submit("/-/new-owner", &[("forge", "github"), ("path", "acme")]).await.shows(201, "cvl_owner_");
    admin.submit(OF_OWNER, &[("min_total", "180"), ("locked.min_total", "true")]).await.shows(422, "180 is not from");
    admin
        .submit(OF_OWNER, &[("min_total", "80"), ("locked.min_total", "true"), ("locked.ignore", "true")])
        .await
        .location();
    admin.submit(OF_OWNER, &[("locked.min_total", "true"), ("locked.ignore", "false")]).await.location();
    let expected = json!({"settings": {"min_total": 80.0}, "locked": ["min_total"]});
    assert_has(&app.get("/api/v2/owners/1/settings").await, &expected);

    admin.submit(&format!("{OF_OWNER}/delete"), &[("confirmed", "true")]).await.location();
    assert_eq!(app.get("/api/v2/owners").await["owners"], json!([]));
}

#[tokio::test]
async fn a_repositorys_form_shows_where_values_come_from_and_can_give_a_choice_back() {
    let app = TestApp::start().await;
    let settings = json!({"min_total": 80, "max_lost": 0, "comment": false, "ignore": ["gen"]});
    app.owner("acme").await.change(json!({"settings": settings, "locked": ["min_total"]})).await;
    let route = format!("/api/v2/repos/{}", app.repo("acme/shop").await.id);
    let mut admin = Visitor::administrator(&app).await;
    admin.submit(OF_REPO, &[("max_lost", "")]).await.shows(422, "It is inherited from acme");
    admin.submit(OF_REPO, &[("max_lost", "0"), ("comment", "true"), ("ignore", "")]).await.location();
    assert_has(&app.get(&route).await["settings"], &json!({"comment": true, "ignore": []}));

    let page = admin.open(OF_REPO).await;
    page.shows(200, r#"name="min_total" value="80" disabled"#);
    for note in ["min_total Locked by acme", "max_lost From acme", "comment Set here Inherit from acme again"] {
        assert!(visible(&page.text).contains(note), "{note}");
    }
    admin.submit(OF_REPO, &[("comment", "true"), ("inherit.comment", "true")]).await.location();
    assert_has(
        &app.get(&route).await,
        &json!({"settings": {"comment": false}, "inherited": {"comment": {"owner": "acme"}}}),
    );
}
