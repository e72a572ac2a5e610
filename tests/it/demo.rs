//! `serve --demo`

use serde_json::{Value, json};

use crate::support::{TestApp, assert_has};

async fn builds(app: &TestApp, query: &str) -> Vec<Value> {
    app.get(&format!("/api/v2/repos/1/builds?{query}")).await["builds"].as_array().unwrap().clone()
}

async fn newest(app: &TestApp, query: &str) -> Value {
    app.get(&format!("/api/v2/builds/{}", builds(app, query).await[0]["id"])).await
}

#[tokio::test]
async fn the_demo_shows_a_passing_and_a_failing_pull_request_and_loads_once() {
    let app = TestApp::start().await;
    assert_eq!(app.server.load_demo().await.unwrap(), format!("{}/demo/example/shop", app.url));

    let head = newest(&app, "branch=main").await;
    assert_has(&head, &json!({"verdict": "passed", "warnings": [], "jobs": [{"flag": "unit"}, {"flag": "e2e"}]}));
    assert_eq!(head["checks"].as_array().unwrap().len(), 5);
    assert_eq!(head["teams"].as_object().unwrap().len(), 3);
    assert_has(&newest(&app, "pull_request=41").await, &json!({"verdict": "passed"}));
    assert_has(&builds(&app, "pull_request=41").await[1], &json!({"verdict": "failed"}));
    let payments = app.get(&format!("/api/v2/builds/{}/files?component=payments", head["id"])).await;
    assert_eq!(payments["sum"]["files"], 2);
    let comparison =
        json!({"excused": {"moved": 5, "flaky": 1, "exempt": 3}, "lost": {"files": 2}, "unreported_files": 1});
    assert_has(&newest(&app, "pull_request=42").await, &json!({"verdict": "failed", "comparison": comparison}));
    let page = app.page(&format!("/builds/{}", newest(&app, "pull_request=42").await["id"])).await;
    assert!(page.contains("previously run by unit::coupon::three_for_two") && page.contains("nearest test"));
    let build = &newest(&app, "pull_request=42").await["id"];
    let survivors = app.get(&format!("/api/v2/builds/{build}/findings?check=max_survived")).await;
    assert_has(&survivors["findings"], &json!([{"replacements": ["replace || with && in Coupon::saving"]}]));
    let old = "select count(*) from builds where created_at < now() - interval '4 weeks'";
    assert!(sqlx::query_scalar::<_, i64>(old).fetch_one(&app.database).await.unwrap() > 0);

    let owner = app.get("/api/v2/owners/1").await;
    assert_eq!((&owner["path"], &owner["paging"]["total"]), (&json!("example"), &json!(3)));
    assert!(app.get("/api/v2/owners/1/trend").await["points"].as_array().unwrap().len() > 4);

    let before = builds(&app, "").await;
    app.server.load_demo().await.unwrap();
    app.drain().await;
    assert_eq!(builds(&app, "").await, before);
}
