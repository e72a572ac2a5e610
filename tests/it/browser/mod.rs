//! The pages in a real browser.

mod accounts;
mod build;
mod driver;
mod every_page;
mod faults;
mod journeys;
mod kept_state;
mod organisation;
mod static_site;

use self::driver::{Browser, ENTER};
use crate::support::{ADMIN_TOKEN, TestApp};

async fn stranger(app: &TestApp) -> Browser {
    let browser = Browser::start(&app.url).await;
    browser.look("light", 1280).await;
    browser
}

/// From the sign-in page.
async fn sign_in(browser: &Browser) {
    browser.fill("#token", &format!("{ADMIN_TOKEN}{ENTER}")).await;
    browser.wait_until("document.querySelector(\"a[href='/-/account']\")").await;
}
