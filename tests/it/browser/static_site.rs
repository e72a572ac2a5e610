//! The static site, opened from disk.

use std::fs;

use super::driver::{Browser, ESCAPE};
use crate::support::{Checkout, lcov};

const TWICE: &str = "/* Doubles\n   a number. */\nint twice(int n) {\n  if (n < 0)\n    return puts(\"<b>\");\n  \
                     return 2 * n;\n}\nint zero() { return 0; }\n";
const TWICE_REPORT: &str = "SF:src/math/twice.cc\nFN:3,_Z5twicei\nFNDA:7,_Z5twicei\nFN:8,_Z4zerov\nFNDA:0,_Z4zerov\n\
                            DA:3,7\nDA:4,7\nDA:5,0\nDA:6,7\nDA:8,0\nBRDA:4,0,0,0\nBRDA:4,0,1,7\nend_of_record\n";
const NAMES: &str = "tbody tr:not([hidden]) a";

async fn open_site(checkout: &Checkout, options: &str) -> Browser {
    let ran = checkout.coverline(&format!("merge a.info --format html {options}"));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    let browser = Browser::start(&format!("file://{}", checkout.folder.path().display())).await;
    browser.open("/site/index.html").await;
    browser.assert_faultless().await;
    browser
}

async fn arrive_at(browser: &Browser, heading: &str) {
    browser.wait_until(&format!("document.querySelector('h1').textContent == '{heading}'")).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_reader_sorts_filters_and_steps_through_the_misses() {
    let checkout = Checkout::new();
    fs::create_dir_all(checkout.folder.path().join("src/math")).unwrap();
    checkout.write("src/math/twice.cc", TWICE).write("tax.py", "rate()\n");
    checkout.write("a.info", &[TWICE_REPORT, &lcov("cart.py", &[1, 0]), &lcov("tax.py", &[1])].concat());
    let browser = open_site(&checkout, "--output site").await;

    assert_eq!(browser.texts(NAMES).await, ["src/math/", "cart.py", "tax.py"]);
    browser.click("thead th:nth-child(2) button").await;
    assert_eq!(browser.texts(NAMES).await, ["cart.py", "src/math/", "tax.py"]);
    browser.click("thead th:nth-child(2) button").await;
    assert_eq!(browser.texts(NAMES).await, ["tax.py", "src/math/", "cart.py"]);
    browser.click("[name=hide_covered]").await;
    browser.fill("[type=search]", ".PY").await;
    assert_eq!(browser.texts(NAMES).await, ["cart.py"]);

    browser.follow("All files").await;
    browser.follow("twice.cc").await;
    arrive_at(&browser, "src/math/twice.cc").await;
    assert_eq!(
        browser.run("return [...document.querySelectorAll('#listing code')].map(e => e.textContent).join('')").await,
        TWICE
    );
    assert_eq!(browser.texts("#L2 .com, #L5 .kw, #L5 .str").await, ["   a number. */", "return", "\"<b>\""]);
    assert_eq!(browser.texts("#L4 small").await[0].trim(), "1 of 2 branches taken (0, 7)");
    for (key, line) in [("n", "#L5"), ("n", "#L8"), ("b", "#L5")] {
        browser.press(key).await;
        browser.arrive(line).await;
    }
    browser.press("i").await;
    browser.press("?").await;
    browser.wait_until("document.querySelector('#keys').open").await;
    browser.press(ESCAPE).await;
    browser.assert_faultless().await;

    browser.follow("Functions").await;
    browser.wait_until("document.querySelector('#switch-names')").await;
    assert_eq!(browser.texts(NAMES).await, ["zero()", "twice(int)"]);
    browser.click("thead th:first-child button").await;
    assert_eq!(browser.texts(NAMES).await, ["twice(int)", "zero()"]);
    browser.click("#switch-names").await;
    assert_eq!(browser.texts(NAMES).await, ["_Z4zerov", "_Z5twicei"]);
    browser.assert_faultless().await;

    browser.follow("_Z4zerov").await;
    browser.arrive("#L8").await;
    for (key, heading) in [("]", "tax.py"), ("[", "src/math/twice.cc"), ("u", "src/math")] {
        browser.press(key).await;
        arrive_at(&browser, heading).await;
    }
    browser.assert_faultless().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn with_a_base_it_leads_with_the_findings() {
    let checkout = Checkout::new();
    checkout.write(".coverline.toml", "min_patch = 80\n").commit();
    checkout.write("cart.py", "add()\nremove()\nclear()\n").write("tax.py", "def tax(net):\n    return net / 5\n");
    checkout.write("a.info", &lcov("cart.py", &[1, 0, 0])).write("base.info", &lcov("cart.py", &[1, 1]));
    assert_eq!(checkout.coverline("merge a.info --base main").status, 2);
    let browser = open_site(&checkout, "--output site --base main --base-report base.info").await;

    assert_eq!(browser.texts("#verdict h2 .pill").await, ["Failed"]);
    assert_eq!(browser.texts("#findings a").await, ["cart.py:2", "cart.py:3", "tax.py:2"]);
    assert_eq!(browser.texts(".sum .delta").await, ["-66.67%"]);
    browser.follow("cart.py:3").await;
    browser.arrive("#L3").await;
    assert_eq!(browser.texts("#listing .marker").await, ["UNCOV", "NEW"]);
    browser.assert_faultless().await;
    browser.press("]").await;
    arrive_at(&browser, "tax.py").await;
    assert_eq!(browser.texts("#L2 small").await[0].trim(), "in no report");
    assert_eq!(browser.texts("#listing [data-state=missed] > a").await, ["2"]);

    assert_eq!(checkout.coverline("merge a.info --format html --output site --base main").status, 0);
    browser.open("/site/index.html").await;
    assert_eq!(browser.texts("#findings a").await, ["cart.py:3", "tax.py:2"]);
    assert_eq!(browser.run("return document.querySelectorAll('.delta').length").await, 0);
}
