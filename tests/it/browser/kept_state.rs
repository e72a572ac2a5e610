//! What a reader has chosen, typed or scrolled to survives links, Back, reloading and refreshing.

use serde_json::{Value, json};

use super::driver::{Browser, DOWN};
use super::stranger;
use crate::support::{Job, TestApp, numbered};

async fn value(browser: &Browser, field: &str) -> Value {
    browser.run(&format!("return document.querySelector('[name={field}]').value")).await
}

async fn wait_for_text(browser: &Browser, selector: &str, words: &str) {
    browser
        .wait_until(&format!("document.querySelector({})?.innerText.includes({})", json!(selector), json!(words)))
        .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_drop_down_keeps_the_focus_and_agrees_with_the_figures_after_back_and_reload() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0, 0])).await;
    repo.upload(Job::of("b", &[1, 1, 1, 0]).branch("topic")).await;
    app.drain().await;
    let browser = stranger(&app).await;
    browser.open("/github/acme/shop").await;

    browser.run("document.querySelector('select[name=branch]').focus()").await;
    browser.press(DOWN).await;
    wait_for_text(&browser, ".stats", "75%").await;
    assert_eq!(browser.run("return document.activeElement.name").await, "branch");
    browser.reload().await;
    wait_for_text(&browser, ".stats", "75%").await;
    assert_eq!(value(&browser, "branch").await, "topic");

    browser.follow("Browse files").await;
    browser.arrive("/files").await;
    for (branch, coverage) in [("topic", "75%"), ("main", "25%")] {
        browser.back().await;
        wait_for_text(&browser, ".stats", coverage).await;
        assert_eq!(value(&browser, "branch").await, branch);
    }
    assert_eq!(browser.console().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_typed_filter_and_a_flag_last_through_sorting_tabs_and_up() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let unit = [numbered("src/card.py", &[1, 0]), numbered("src/cart.py", &[0, 0]), numbered("src/till.py", &[0])];
    repo.upload(Job::new("a", unit).flag("unit")).await;
    repo.upload(Job::new("a", [numbered("src/cart.py", &[1, 1]), numbered("src/e2e.py", &[1])]).flag("e2e")).await;
    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{}/files?flag=unit", repo.build("a").await["id"])).await;

    browser.fill("[name=filter]", "car").await;
    browser.follow("Missed").await;
    browser.arrive("filter=car&flag=unit&sort=missed").await;
    assert_eq!(browser.texts("tbody th a").await, ["src/cart.py", "src/card.py"]);

    browser.follow("cart.py").await;
    browser.arrive("cart.py&flag=unit").await;
    browser.follow("Functions").await;
    browser.arrive("functions?filename=src/cart.py&flag=unit").await;
    browser.follow("Source").await;
    browser.arrive("source?filename=src/cart.py&flag=unit").await;
    browser.assert_faultless().await;
    for (key, address) in [("]", "till.py&flag=unit"), ("u", "files?folder=src/&flag=unit")] {
        browser.press(key).await;
        browser.arrive(address).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_open_builds_refresh_leaves_the_focus_where_it_is() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).parallel()).await;
    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{}", repo.build("a").await["id"])).await;

    browser.run("document.querySelector('.tabs a[href$=changes]').focus()").await;
    repo.finish("a").await;
    browser.wait_until("document.querySelector('h1 .passed')").await;
    assert_eq!(browser.run("return document.activeElement.innerText").await, "Changes");
    browser.assert_faultless().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_next_miss_is_sought_from_the_screen_and_across_pages() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let hits: Vec<_> = (1..=50_300).map(|number| u64::from(![10, 900, 50_200].contains(&number))).collect();
    repo.upload(Job::new("a", [numbered("a.txt", &hits)])).await;
    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{}/source?filename=a.txt", repo.build("a").await["id"])).await;

    browser.run("document.getElementById('L500').scrollIntoView()").await;
    for (key, position, line) in [("n", 2, "900"), ("n", 3, "50200"), ("n", 1, "10")] {
        browser.press(key).await;
        wait_for_text(&browser, "#miss-position", &format!("at miss {position} of 3")).await;
        assert_eq!(browser.texts("#listing .selected > a").await, [line]);
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn copying_a_badge_just_after_typing_copies_what_was_typed() {
    let app = TestApp::start().await;
    app.repo("acme/shop").await;
    let browser = stranger(&app).await;
    browser.open("/github/acme/shop/-/badge?thresholds=90,10").await;
    browser.assert_faultless().await;

    browser.fill("[name=label]", "tested").await;
    browser.click("[data-copy]").await;
    browser.wait_until("getSelection().toString().includes('badge.svg')").await;
    assert!(browser.run("return getSelection().toString()").await.as_str().unwrap().contains("label=tested"));
}
