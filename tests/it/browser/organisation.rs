//! An organisation's first hour.

use super::driver::ENTER;
use super::{sign_in, stranger};
use crate::support::{Checkout, TestApp, lcov};

/// Each with the team that owns it, and the hits of its two lines.
const REPOS: [(&str, &str, [u64; 2]); 3] = [
    ("acme/shop", "@acme/store", [1, 0]),
    ("acme/site", "@acme/store", [1, 1]),
    ("acme/billing/api", "@acme/payments", [0, 0]),
];

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_empty_server_gets_an_owner_three_repositories_and_two_teams() {
    let app = TestApp::start().await;
    let browser = stranger(&app).await;
    browser.open("/-/login").await;
    sign_in(&browser).await;
    browser.follow("Add an owner").await;
    browser.arrive("/-/new-owner").await;
    browser.fill("#path", &format!("acme{ENTER}")).await;
    browser.wait_until("document.querySelector('.notice.success')").await;
    let token = browser.texts(".notice.success .snippet code").await.remove(0);
    browser.follow("Settings").await;
    browser.arrive("/github/acme/-/settings").await;
    browser.fill("#min_total", "40").await;
    browser.click("[type=checkbox][name='locked.min_total']").await;
    browser.click(".save button").await;
    browser.arrive("saved=true").await;

    for (path, team, hits) in REPOS {
        let checkout = Checkout::new().with("COVERLINE_SERVER", &app.url).with("COVERLINE_TOKEN", &token);
        // The server shares this thread.
        let upload = move || {
            checkout.write("CODEOWNERS", &format!("* {team}\n")).write(".coverline.toml", "min_total = 0\n").commit();
            checkout.git(&format!("remote add origin file:///{path}.git"));
            checkout.write("lcov.info", &lcov("cart.py", &hits)).coverline("upload --wait --no-fetch")
        };
        let uploaded = tokio::task::spawn_blocking(upload).await.unwrap();
        assert_eq!(uploaded.status, i32::from(hits == [0, 0]), "{path}: {}", uploaded.stderr);
    }

    browser.follow("Overview").await;
    browser.arrive("/github/acme").await;
    assert_eq!(browser.texts("#repositories .repo-name").await, ["acme/billing/api", "acme/shop", "acme/site"]);
    assert_eq!(browser.texts("#repositories .tag").await, ["Private"; 3]);
    let totals = browser.texts(".stats").await.remove(0);
    assert!(totals.contains("3 of 6 covered") && totals.contains("1 failing"), "{totals}");
    let teams = browser.texts("#teams tbody tr").await;
    let has = |team: &str, share: &str| teams.iter().any(|row| row.contains(team) && row.contains(share));
    assert!(teams.len() == 2 && has("@acme/store", "75%") && has("@acme/payments", "0%"), "{teams:?}");
    browser.assert_faultless().await;

    browser.open("/github/acme/shop/-/settings").await;
    assert_eq!(browser.texts(".origin").await, ["Locked by acme"]);
    browser.assert_faultless().await;
}
