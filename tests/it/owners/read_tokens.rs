//! Tokens that only read, and the export that they fetch.

use reqwest::Method;
use serde_json::json;

use super::{paths, private_repo};
use crate::support::{Api, Job, TestApp, Visitor, assert_has, json_of, refusal_of};

/// Gives the token and the route that revokes it.
async fn read_token(api: &Api, of: &str) -> (String, String) {
    let made = json_of(api.admin(Method::POST, &format!("{of}/read-tokens")).json(&json!({"name": "Editor"}))).await;
    (made["token"].as_str().unwrap().to_owned(), format!("{of}/read-tokens/{}", made["id"]))
}

#[tokio::test]
async fn a_repositorys_token_reads_it_until_it_is_revoked_and_changes_nothing() {
    let app = TestApp::start().await;
    let (repo, other) = (private_repo(&app, "acme/shop").await, private_repo(&app, "acme/other").await);
    let (route, of_other) = (format!("/api/v2/repos/{}", repo.id), format!("/api/v2/repos/{}", other.id));
    let (token, revoking) = read_token(&app, &route).await;
    let call = |method, route: &str| app.request(method, route).bearer_auth(&token);
    let export = format!("{route}/export?branch=main&format=lcov");
    assert_eq!(refusal_of(call(Method::GET, &export)).await.0, 404);
    for (job, line) in
        [(Job::of("a", &[1, 0]).parents(&[]), "DA:2,0"), (Job::of("b", &[1, 7]).parents(&["a"]), "DA:2,7")]
    {
        repo.upload(job).await;
        app.drain().await;
        assert!(call(Method::GET, &export).send().await.unwrap().text().await.unwrap().contains(line));
    }

    assert_eq!(refusal_of(call(Method::PATCH, &route).json(&json!({"visibility": "public"}))).await.0, 403);
    assert_eq!(refusal_of(call(Method::GET, &format!("{route}/read-tokens"))).await.0, 403);
    assert_eq!(refusal_of(call(Method::POST, "/api/v2/uploads/missing").json(&json!({}))).await.0, 401);
    assert_eq!(refusal_of(call(Method::GET, &of_other)).await.0, 404);
    assert_eq!(paths(&json_of(call(Method::GET, "/api/v2/repos")).await), ["acme/shop"]);

    assert_eq!(refusal_of(app.admin(Method::DELETE, &revoking.replace(&route, &of_other))).await.0, 404);
    assert_has(&app.get(&format!("{route}/read-tokens")).await, &json!({"tokens": [{"name": "Editor"}]}));
    json_of(app.admin(Method::DELETE, &revoking)).await;
    assert_eq!(refusal_of(call(Method::GET, &route)).await.0, 401);
    let actions = ["token_revoked", "token_made", "repo_added"].map(|action| json!({"action": action}));
    assert_has(&app.get(&format!("{route}/audit")).await, &json!({"entries": actions}));
}

#[tokio::test]
async fn an_owners_token_reads_what_the_owner_holds() {
    let app = TestApp::start().await;
    let (outer, inner) = (app.owner("acme").await, app.owner("acme/web").await);
    let (site, shop) = (private_repo(&app, "acme/web/site").await, private_repo(&app, "acme/shop").await);
    let (token, _) = read_token(&app, &inner.route).await;
    let call = |method, route: &str| app.request(method, route).bearer_auth(&token);
    json_of(call(Method::GET, &format!("/api/v2/repos/{}", site.id))).await;
    assert_eq!(refusal_of(call(Method::GET, &format!("/api/v2/repos/{}", shop.id))).await.0, 404);
    assert_eq!(paths(&json_of(call(Method::GET, &outer.route)).await), ["acme/web/site"]);
    assert_eq!(refusal_of(call(Method::PATCH, &inner.route).json(&json!({}))).await.0, 403);
    json_of(app.admin(Method::DELETE, &inner.route)).await;
    assert_eq!(refusal_of(call(Method::GET, &outer.route)).await.0, 401);
}

#[tokio::test]
async fn the_forms_make_and_revoke_them() {
    let app = TestApp::start().await;
    app.owner("acme").await;
    let route = format!("/api/v2/repos/{}", private_repo(&app, "acme/shop").await.id);
    let mut admin = Visitor::administrator(&app).await;
    for (id, page) in [(1, "/github/acme/shop/-/tokens"), (2, "/github/acme/-/tokens")] {
        admin.submit(&format!("{page}/read"), &[("name", " ")]).await.shows(422, "needs a name");
        let made = admin.submit(&format!("{page}/read"), &[("name", "<Editor>")]).await;
        let token = made.shows(201, "Revoke &#60;Editor&#62;").token("cvl_read_");
        json_of(app.request(Method::GET, &route).bearer_auth(&token)).await;
        assert_eq!(admin.submit(&format!("{page}/read/{id}/revoke"), &[]).await.location(), page);
        assert_eq!(refusal_of(app.request(Method::GET, &route).bearer_auth(&token)).await.0, 401);
    }
}
