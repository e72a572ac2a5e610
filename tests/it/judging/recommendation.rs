//! The gates that a new repository is offered.

use serde_json::json;

use crate::support::{TestApp, Visitor, assert_has};

#[tokio::test]
async fn one_click_sets_the_recommended_gates_and_leaves_the_rest() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 50})).await;
    let (mut visitor, pages) =
        (Visitor::administrator(&app).await, ["/github/acme/shop", "/github/acme/shop/-/settings"]);
    for page in pages {
        visitor.open(page).await.shows(200, "Use these gates");
    }
    visitor.submit(pages[1], &[("max_untested", "0"), ("max_lost", "0")]).await;

    let settings = json!({"max_untested": 0, "max_lost": 0, "min_total": 50.0});
    assert_has(&app.get(&format!("/api/v2/repos/{}", repo.id)).await["settings"], &settings);
    for page in pages {
        let html = app.admin(reqwest::Method::GET, page).send().await.unwrap().text().await.unwrap();
        assert!(html.contains("acme/shop") && !html.contains("Use these gates"), "{page}");
    }
}
