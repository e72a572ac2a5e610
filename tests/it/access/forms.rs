//! Forms that are sent twice, with a mistake, or after the session has ended.

use reqwest::Method;

use crate::support::{ADMIN_TOKEN, Job, TestApp, Visit, Visitor};

fn key_in(page: &Visit) -> String {
    page.text.split_once("name=\"once\" value=\"").unwrap().1.split('"').next().unwrap().to_owned()
}

#[tokio::test]
async fn two_clicks_on_add_both_show_the_one_token() {
    let app = TestApp::start().await;
    let (mut first, path) = (Visitor::administrator(&app).await, "acme/shop");
    let (mut second, key) = (first.clone(), key_in(&first.open("/-/new").await));
    let form = [("once", &*key), ("forge", "github"), ("path", path), ("visibility", "private")];
    let (one, other) = tokio::join!(first.submit("/-/new", &form), second.submit("/-/new", &form));
    let token = one.token("cvl_upload_");
    other.shows(201, &token);

    let stored: Vec<u8> = sqlx::query_scalar("select reply from sent_forms").fetch_one(&app.database).await.unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(&token));
    Visitor::administrator(&app).await.submit("/-/new", &form).await.shows(409, "already been added");
    first.submit("/-/logout", &[]).await.location();
    assert_eq!(second.submit("/-/new", &form).await.status, 401);
}

#[tokio::test]
async fn replacing_a_token_asks_first_and_happens_once_however_late_the_form_comes_again() {
    let app = TestApp::start().await;
    let (repo, route) = (app.repo("acme/shop").await, "/github/acme/shop/-/tokens");
    let mut visitor = Visitor::administrator(&app).await;
    let key = key_in(&visitor.open(route).await);
    visitor.submit(route, &[("once", &key)]).await.shows(422, "tick the box");
    let form = [("once", &*key), ("confirmed", "true")];
    let token = visitor.submit(route, &form).await.token("cvl_upload_");
    visitor.submit(route, &form).await.shows(200, &token);

    sqlx::query("update sent_forms set sent_at = now() - interval '1 hour'").execute(&app.database).await.unwrap();
    visitor.submit(route, &form).await.shows(409, "sent before");
    let log = app.get(&format!("/api/v2/repos/{}/audit", repo.id)).await;
    assert_eq!(log["entries"].as_array().unwrap().len(), 2, "{log}");
}

#[tokio::test]
async fn signing_in_from_an_expired_form_leads_back_to_its_page() {
    let app = TestApp::start().await;
    app.repo("acme/shop").await;
    let (mut visitor, page) = (Visitor::new(&app), "/github/acme/shop/-/settings");
    let deletion =
        visitor.request(Method::POST, &format!("{page}/delete")).header("referer", format!("{}{page}", app.url));
    let refused = visitor.send(deletion).await;
    assert_eq!(refused.shows(401, "Sign in").text.matches(&format!("href=\"/-/login?next={page}\"")).count(), 2);

    visitor.submit("/-/login", &[("token", ADMIN_TOKEN)]).await.location();
    visitor.open(&format!("{page}/delete")).await.shows(405, "Go back to the page");
}

#[tokio::test]
async fn a_mistake_is_shown_at_its_field_with_what_was_typed() {
    let app = TestApp::start().await;
    app.repo("acme/shop").await.upload(Job::of("a", &[1])).await;
    app.drain().await;
    let mut visitor = Visitor::administrator(&app).await;
    let wrong_field = |page: &Visit| {
        let marked: Vec<_> = page.text.split('<').filter(|tag| tag.contains("aria-invalid")).collect();
        assert!(
            marked.len() == 1 && page.text.contains(".problem\" role") && !page.text.contains('`'),
            "{}",
            page.text
        );
        marked[0].to_owned()
    };

    for (forge, path, field) in [("api", "a/b", "api"), ("github", "a b", "a b"), ("github", "acme/shop", "acme/shop")]
    {
        let page = visitor.submit("/-/new", &[("forge", forge), ("path", path), ("visibility", "private")]).await;
        assert!(wrong_field(&page).contains(&format!("value=\"{field}\"")), "{field}");
    }
    for names in ["base=mian&head=main", "base=main&head=mian"] {
        let page = visitor.open(&format!("/github/acme/shop/-/compare?{names}")).await;
        assert!(wrong_field(&page).contains("value=\"mian\""), "{names}");
    }
    let page = Visitor::new(&app).submit("/-/login", &[("token", "mistyped")]).await;
    assert!(wrong_field(&page).contains("id=\"token\""));
}
