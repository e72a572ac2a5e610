//! The administrator in a browser.

use coverline::config::Config;
use coverline::{Options, Role, Server};
use coverline_core::wire::MISSING_ROUTE;
use coverline_store::testing;
use reqwest::Method;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;

use crate::support::{ADMIN_TOKEN, Api, Site, TestApp, Visitor, eventually, output_of};

async fn takes_uploads(api: &Api, token: &str) -> bool {
    let asking = api.request(Method::POST, MISSING_ROUTE).bearer_auth(token).json(&json!({}));
    asking.send().await.unwrap().status().is_success()
}

#[tokio::test]
async fn the_administrator_signs_in_adds_a_repository_and_sees_its_token_once() {
    let app = TestApp::start().await;
    let mut visitor = Visitor::new(&app);
    visitor.open("/-/new").await.shows(401, "Sign in");
    visitor.submit("/-/login", &[("token", "a guess")]).await.shows(401, "not the administrator");
    let signed_in = visitor.submit("/-/login", &[("token", ADMIN_TOKEN), ("next", "/-/new")]).await;
    assert_eq!(signed_in.location(), "/-/new");

    let form = |path| [("forge", "github"), ("path", path), ("visibility", "private")];
    visitor.submit("/-/new", &form("acme/<b>")).await.shows(422, "value=\"acme/&#60;b&#62;\"");
    let added = visitor.submit("/-/new", &form("acme/shop")).await;
    added.shows(201, &format!("COVERLINE_SERVER={}", app.url));
    assert_eq!(added.headers["cache-control"], "no-store");
    let token = added.token("cvl_upload_");
    assert!(takes_uploads(&app, &token).await);
    visitor.submit("/-/new", &form("ACME/shop")).await.shows(409, "already been added");
    let tokens_page = visitor.open("/github/acme/shop/-/tokens").await;
    assert!(!tokens_page.shows(200, "Upload token").text.contains(&token));

    let replaced = visitor.submit("/github/acme/shop/-/tokens", &[("confirmed", "true")]).await.token("cvl_upload_");
    assert!(takes_uploads(&app, &replaced).await && !takes_uploads(&app, &token).await);

    let mut kept_the_cookie = visitor.clone();
    visitor.submit("/-/logout", &[]).await.location();
    kept_the_cookie.open("/github/acme/shop/-/tokens").await.shows(404, "Not found");
}

#[tokio::test]
async fn signing_in_leads_back_to_the_page_but_never_off_the_server() {
    let app = TestApp::start().await;
    let mut visitor = Visitor::new(&app);
    let from_a_build = visitor.request(Method::GET, "/-/login").header("referer", format!("{}/builds/7", app.url));
    visitor.send(from_a_build).await.shows(200, "name=\"next\" value=\"/builds/7\"");
    assert_eq!(visitor.submit("/-/login", &[("token", ADMIN_TOKEN), ("next", "//example.com")]).await.location(), "/");
}

#[tokio::test]
async fn a_cookie_changes_nothing_from_another_site_or_through_the_api() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let mut visitor = Visitor::administrator(&app).await;
    for (name, value) in [("origin", "https://example.com"), ("sec-fetch-site", "same-site")] {
        let forged = visitor.request(Method::POST, "/github/acme/shop/-/tokens").header(name, value);
        visitor.send(forged).await.shows(403, "another site");
    }
    let rotation = visitor.request(Method::POST, &format!("/api/v2/repos/{}/upload-token", repo.id));
    visitor.send(rotation).await.shows(401, "Authorization");
    assert!(takes_uploads(&app, &repo.token).await);
    visitor.open(&format!("/api/v2/repos/{}/audit", repo.id)).await.shows(200, "repo_added");
}

async fn start_with(database: &PgConnectOptions, token: &str, public_url: Option<&str>) -> (Server, Api) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = Api::new(&format!("http://{}", listener.local_addr().unwrap()), database.clone());
    let options = Options {
        database: database.clone(),
        public_url: public_url.map(|url| url.parse().unwrap()),
        admin_token: Some(token.to_owned()),
        role: Role::Web,
        config: Config::default(),
    };
    (Server::start(listener, options).await.unwrap(), api)
}

#[tokio::test]
async fn a_session_works_on_every_server_until_the_token_changes() {
    let database = testing::fresh_database().await;
    let (_first, api) = start_with(&database, ADMIN_TOKEN, None).await;
    let mut visitor = Visitor::administrator(&api).await;
    for (token, status) in [(ADMIN_TOKEN, 200), ("the token that replaces it", 401)] {
        let (_other, api) = start_with(&database, token, None).await;
        visitor.api = api;
        assert_eq!(visitor.open("/-/account").await.status, status);
    }
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure() {
    let database = testing::fresh_database().await;
    for (public_url, is_secure) in [(None, false), (Some("https://coverage.example.com"), true)] {
        let (_server, api) = start_with(&database, ADMIN_TOKEN, public_url).await;
        let signed_in = Visitor::new(&api).submit("/-/login", &[("token", ADMIN_TOKEN)]).await;
        let cookie = signed_in.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax"), "{cookie}");
        assert_eq!([cookie.contains("; Secure"), cookie.starts_with("__Host-")], [is_secure; 2], "{cookie}");
    }
}

#[tokio::test]
async fn a_token_that_could_be_a_password_cannot_be_guessed_without_limit() {
    const CHOSEN: &str = "twenty-one-characters";
    let (_server, api) = start_with(&testing::fresh_database().await, CHOSEN, None).await;
    let status = async |address: &str, token: &str| {
        let request = api.request(Method::GET, "/api/v2/admin/queue").header("x-forwarded-for", address);
        request.bearer_auth(token).send().await.unwrap().status().as_u16()
    };
    eventually(async || (status("198.51.100.7", "a guess").await == 429).then_some(())).await;
    assert!(matches!(status("198.51.100.7", CHOSEN).await, 401 | 429));
    assert_eq!(status("198.51.100.8", CHOSEN).await, 200);
}

#[tokio::test]
async fn a_short_token_stops_the_start() {
    let mut serve = Site::managed().command("serve");
    serve.current_dir("/").env("COVERLINE_ADMIN_TOKEN", format!("{:20}", "abc"));
    assert!(output_of(serve, 2).await.contains("COVERLINE_ADMIN_TOKEN has fewer than 20 characters"));
}
