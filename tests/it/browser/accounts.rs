//! Back, reloading and double clicks on the pages that sign in and show tokens.

use serde_json::json;

use super::{sign_in, stranger};
use crate::support::{Job, TestApp, file};

const SHOWN_TOKEN: &str = ".notice.success .snippet code";

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_double_click_or_a_reload_shows_the_same_token() {
    let app = TestApp::start().await;
    let browser = stranger(&app).await;
    browser.open("/-/login").await;
    sign_in(&browser).await;
    browser.open("/-/new").await;
    browser.fill("#path", "acme/shop").await;
    // The first click's reply is never shown.
    let first_click = "const form = document.querySelector('main form');
        return fetch(form.action, {method: 'POST', body: new URLSearchParams(new FormData(form))}).then(r => r.text())";
    let unseen = browser.run(first_click).await;
    browser.click("main form button").await;
    let first = browser.texts(SHOWN_TOKEN).await.remove(0);
    assert!(unseen.as_str().unwrap().contains(&first));

    browser.open("/github/acme/shop/-/tokens").await;
    browser.click("[name=confirmed]").await;
    browser.click("button.danger").await;
    let second = browser.texts(SHOWN_TOKEN).await.remove(0);
    browser.reload().await;
    assert_eq!(browser.texts(SHOWN_TOKEN).await, [second.as_str()]);
    assert_ne!(first, second);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn signing_in_keeps_the_line_and_back_after_signing_out_shows_no_source() {
    let app = TestApp::start().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/vault", "visibility": "private"})).await;
    let build = repo.upload(Job::new("a", vec![file("a.py", "confidential=1 other=0")])).await["build_id"].clone();
    app.drain().await;
    let (browser, source) = (stranger(&app).await, format!("/builds/{build}/source?filename=a.py#L2"));
    browser.open(&source).await;
    browser.follow("Sign in").await;
    sign_in(&browser).await;
    browser.arrive(&source).await;
    assert!(browser.texts("main").await[0].contains("confidential"));

    browser.follow("Account").await;
    browser.click("form[action='/-/logout'] button").await;
    browser.wait_until("location.pathname == '/'").await;
    browser.back().await;
    browser.wait_until("document.querySelector('h1')?.textContent == 'Sign in first'").await;
    browser.back().await;
    browser.arrive(&source).await;
    browser.wait_until("document.querySelector('h1')").await;
    assert_eq!(browser.texts("h1").await, ["Not found"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_settings_form_saves_only_its_edits_and_shows_a_mistake_at_its_field() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"ignore": ["gen", "vendor"], "components": {"api": {"paths": ["api", "proto"]}}})).await;
    let browser = stranger(&app).await;
    browser.open("/-/login?next=/github/acme/shop/-/settings").await;
    sign_in(&browser).await;
    repo.configure(
        json!({"max_lost": 2, "comment": false, "ignore": ["gen"], "components": {"web": {"paths": ["web"]}}}),
    )
    .await;
    let route = format!("/api/v2/repos/{}", repo.id);
    let mut expected = app.get(&route).await["settings"].take();

    browser.fill("#min_total", "180").await;
    browser.click(".save button").await;
    assert_eq!(browser.texts("[id='min_total.problem']").await, ["180 is not from 0 to 100."]);
    browser.fill("#min_total", "80").await;
    browser.click(".save button").await;
    browser.arrive("saved=true").await;
    expected["min_total"] = json!(80.0);
    assert_eq!(app.get(&route).await["settings"], expected);
}
