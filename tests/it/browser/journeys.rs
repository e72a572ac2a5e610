//! What people come to the pages to do.

use serde_json::json;

use super::driver::{Browser, ENTER, ESCAPE, TAB};
use super::{sign_in, stranger};
use crate::functions::{CART, with_functions};
use crate::support::{Checkout, Job, TestApp, file, lcov, numbered};

const SELECTED: &str = "#listing .selected > a";

/// Presses Tab until the focus is on a match.
async fn tab_to(browser: &Browser, selector: &str) {
    for _ in 0..100 {
        browser.press(TAB).await;
        if browser.run(&format!("return document.activeElement.matches({})", json!(selector))).await == true {
            return;
        }
    }
    panic!("the keyboard does not reach {selector}");
}

async fn wait_to_see_line(browser: &Browser, number: u32) {
    let top = format!("document.getElementById('L{number}')?.getBoundingClientRect().top");
    let below_header = "document.querySelector('.source > header').getBoundingClientRect().bottom";
    browser.wait_until(&format!("{top} >= {below_header} && {top} < innerHeight")).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_administrator_adds_a_repository_and_sees_its_first_upload() {
    let app = TestApp::start().await;
    let browser = stranger(&app).await;
    browser.open("/").await;
    browser.assert_faultless().await;
    browser.follow("Sign in").await;
    browser.wait_until("document.querySelector('#token')").await;
    browser.assert_faultless().await;
    sign_in(&browser).await;

    browser.click("a[href='/-/new']").await;
    browser.arrive("/-/new").await;
    browser.fill("#forge", "github").await;
    browser.fill("#path", &format!("acme/shop{ENTER}")).await;
    browser.wait_until("document.querySelector('.notice.success')").await;
    let token = browser.texts(".notice.success .snippet code").await.remove(0);
    browser.assert_faultless().await;
    browser.follow("Go to the repository").await;
    browser.arrive("/github/acme/shop").await;
    assert!(browser.texts("main").await[0].contains("coverline upload"));
    browser.assert_faultless().await;

    let checkout = Checkout::new().with("COVERLINE_SERVER", &app.url).with("COVERLINE_TOKEN", &token);
    // The server shares this thread.
    let upload = move || checkout.write("lcov.info", &lcov("cart.py", &[3, 0])).coverline("upload --wait");
    let uploaded = tokio::task::spawn_blocking(upload).await.unwrap();
    assert_eq!(uploaded.status, 0, "{}", uploaded.stderr);

    browser.wait_until("document.querySelector('.stats')?.innerText.includes('50%')").await;
    browser.assert_faultless().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_keyboard_leads_from_a_failed_build_to_its_missed_lines() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_patch": 100})).await;
    let files = |cart: &str| [file("src/cart.py", cart), numbered("src/till.py", &[1])];
    let notes = (0..60).map(|number| format!("#{number} ")).collect::<String>();
    repo.upload(Job::new("a", files(&format!("add()=1 {notes} old()=0")))).await;
    let edited = files(&format!("add()=1 refund()=0 log()=0 total()=1 {notes} old()=0"));
    repo.upload(Job::new("b", edited).flag("unit").parents(&["a"])).await;
    let build = repo.expect("b", json!({"verdict": "failed"})).await;

    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{}", build["id"])).await;
    browser.assert_faultless().await;
    tab_to(&browser, "a[href$='cart.py#L2']").await;
    browser.press(ENTER).await;
    browser.arrive("cart.py#L2").await;
    assert_eq!(browser.texts(SELECTED).await, ["2"]);

    browser.press("n").await;
    browser.arrive("#L65").await;
    wait_to_see_line(&browser, 65).await;
    browser.press("b").await;
    browser.arrive("#L2-L3").await;
    assert_eq!(browser.texts(SELECTED).await, ["2", "3"]);
    browser.assert_faultless().await;

    for (key, dialog, words) in [("i", "#dialog[open]", "unit"), ("?", "#keys[open]", "Up to the folder")] {
        browser.press(key).await;
        assert!(browser.texts(dialog).await[0].contains(words));
        browser.assert_faultless().await;
        browser.press(ESCAPE).await;
        browser.wait_until("!document.querySelector('dialog[open]')").await;
    }
    for (key, address) in [("]", "filename=src/till.py"), ("[", "filename=src/cart.py"), ("u", "files?folder=src/")] {
        browser.press(key).await;
        browser.arrive(address).await;
    }
    assert!(browser.texts("main").await[0].contains("till.py"));
    browser.assert_faultless().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_range_in_a_long_file_can_be_linked_to() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let hits: Vec<_> = (1..=20_000).map(|number| u64::from(number % 1000 != 0)).collect();
    repo.upload(Job::new("a", [numbered("a.txt", &hits)])).await;
    let id = repo.build("a").await["id"].clone();

    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{id}/source?filename=a.txt#L15001-L15002")).await;
    wait_to_see_line(&browser, 15_001).await;
    assert_eq!(browser.texts(SELECTED).await, ["15001", "15002"]);
    browser.click("#L15004 > a").await;
    browser.shift_click("#L15006 > a").await;
    browser.arrive("#L15004-L15006").await;
    browser.press("n").await;
    wait_to_see_line(&browser, 16_000).await;
    assert_eq!(browser.texts("#miss-position").await, ["at miss 16 of 20"]);
    assert_eq!(browser.console().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_function_table_sorts_and_leads_to_a_line() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [with_functions("cart.cc", &CART)])).await;
    let id = repo.build("a").await["id"].clone();
    let browser = stranger(&app).await;
    browser.open(&format!("/builds/{id}/functions?filename=cart.cc")).await;
    let names = async || browser.texts("tbody th > a").await;
    assert_eq!(names().await, ["refund", "Cart::~Cart()", "twice<…>(…)", "Cart::add(int)"]);
    browser.click("summary").await;
    browser.assert_faultless().await;

    browser.follow("Hits").await;
    browser.arrive("sort=hits&order=desc").await;
    assert_eq!(names().await[0], "Cart::add(int)");
    browser.click("thead th:first-child a").await;
    browser.arrive("sort=name").await;
    assert_eq!(names().await, ["Cart::add(int)", "Cart::~Cart()", "refund", "twice<…>(…)"]);
    browser.follow("Show raw symbols").await;
    browser.arrive("names=raw").await;
    assert_eq!(names().await, ["_Z5twiceIdET_S0_", "_ZN4Cart3addEi", "_ZN4CartD0Ev", "refund"]);

    browser.follow("refund").await;
    browser.arrive("cart.cc#L12").await;
    assert_eq!(browser.texts(SELECTED).await, ["12"]);
    browser.assert_faultless().await;
}
