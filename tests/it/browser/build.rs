//! A build's pages in use.

use serde_json::json;

use super::driver::ENTER;
use super::{sign_in, stranger};
use crate::support::{Job, TestApp, numbered};

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_open_build_shows_its_verdict_by_itself_and_can_then_be_waived() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 100, "max_lost": 0})).await;
    repo.upload(Job::new("a", [numbered("a.py", &[1, 1]), numbered("b/c.py", &[1])]).flag("unit")).await;
    let job = Job::new("b", [numbered("a.py", &[1, 0, 1, 0]), numbered("b/c.py", &[1])]);
    repo.upload(job.flag("unit").parents(&["a"]).parallel()).await;
    let route = format!("/builds/{}", repo.build("b").await["id"]);
    let browser = stranger(&app).await;
    browser.open("/-/login").await;
    sign_in(&browser).await;

    browser.open(&route).await;
    assert_eq!(browser.texts("h1 .pill").await, ["Pending"]);
    repo.finish("b").await;
    browser.wait_until("document.querySelector('h1 .failed')").await;
    browser.assert_faultless().await;
    browser.fill("#reason", &format!("A hot fix{ENTER}")).await;
    browser.wait_until("document.querySelector('h1 .waived')").await;
    browser.assert_faultless().await;

    let compare = format!("/{}/-/compare?base=main&head=main", repo.slug);
    for route in ["changes", "files", "jobs"].map(|page| format!("{route}/{page}")).into_iter().chain([compare]) {
        browser.open(&route).await;
        browser.assert_faultless().await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn fully_covered_files_are_hidden_at_a_click() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [numbered("done.py", &[1]), numbered("open.py", &[0])])).await;
    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{}/files", repo.build("a").await["id"])).await;

    browser.click("[name=hide_covered]").await;
    browser.arrive("hide_covered=true").await;
    assert_eq!(browser.texts("tbody th a").await, ["open.py"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_badge_is_chosen_in_a_dialog_without_leaving_the_build() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [numbered("a.py", &[1, 0])])).await;
    let route = format!("/builds/{}", repo.build("a").await["id"]);
    let browser = stranger(&app).await;
    browser.open(&route).await;

    browser.follow("Embed the badge").await;
    assert_eq!(browser.texts("#dialog[open] h3").await[..4], ["Markdown", "HTML", "reStructuredText", "AsciiDoc"]);
    browser.assert_faultless().await;
    browser.click("#dialog option[value=flat-square]").await;
    browser.wait_until("document.querySelector('#dialog .snippet').innerText.includes('style=flat-square')").await;
    assert_eq!(browser.run("return document.activeElement.name").await, "style");

    browser.click("#dialog > button").await;
    browser.wait_until("!document.querySelector('dialog[open]')").await;
    assert_eq!(browser.run("return location.pathname").await, route);
}
