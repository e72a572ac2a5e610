//! Every kind of page that links lead to in the demo.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::{sign_in, stranger};
use crate::support::TestApp;

const VISITS_PER_KIND: usize = 3;

/// Each is the end of some page's kind.
const EXPECTED: &str = "/-/new /-/new-owner /demo/example /example/-/settings /example/-/tokens /example/-/audit \
                        /-/account /-/admin /-/builds /-/branches /-/pulls /-/pulls/N /-/debt /-/flaky /-/history \
                        /-/settings /-/rename /-/tokens /-/audit /-/badge /-/compare /builds/N /N/files /N/source /N/functions \
                        /jobs/N";

const LINKS: &str = "return Array.from(document.links).filter(a => a.origin == location.origin).map(a => a.href)";

/// Signing out twice does no harm, and ends the session that a key would be kept in.
const FORMS_WITHOUT_KEY: &str = "return Array.from(document.forms).filter(f => f.method == 'post' && !f.once)
    .map(f => f.action).filter(action => !/log(in|out)$/.test(action))";

/// The path, with `N` for each number.
fn kind(address: &Url) -> String {
    let parts = address.path().split('/').map(|part| if part.parse::<u64>().is_ok() { "N" } else { part });
    parts.collect::<Vec<_>>().join("/")
}

/// What sets a page apart from others of its kind: another build, or another choice of options.
fn variant(address: &Url) -> String {
    match address.query() {
        None => address.path().to_owned(),
        Some(_) => address.query_pairs().map(|(key, _)| key).collect(),
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn no_page_of_the_demo_has_a_fault_or_a_broken_link() {
    let app = TestApp::start().await;
    app.server.load_demo().await.unwrap();
    app.drain().await;
    let browser = stranger(&app).await;
    browser.open("/-/login").await;
    sign_in(&browser).await;

    let mut seen = BTreeMap::<String, BTreeSet<String>>::new();
    let (mut routes, mut faults) = (VecDeque::from(["/".to_owned()]), Vec::new());
    while let Some(route) = routes.pop_front() {
        let reply = app.admin(Method::GET, &route).send().await.unwrap();
        if reply.status().is_client_error() || reply.status().is_server_error() {
            faults.push(format!("{route}: {}", reply.status()));
        }
        if !reply.headers().get(CONTENT_TYPE).is_some_and(|media| media.as_bytes().starts_with(b"text/html")) {
            continue;
        }
        browser.open(&route).await;
        for link in serde_json::from_value::<Vec<Url>>(browser.run(LINKS).await).unwrap() {
            let variants = seen.entry(kind(&link)).or_default();
            if variants.len() < VISITS_PER_KIND && variants.insert(variant(&link)) {
                routes.push_back(link[url::Position::BeforePath..url::Position::AfterQuery].to_owned());
            }
        }
        browser.run("document.querySelectorAll('details').forEach(details => details.open = true)").await;
        let unsafe_forms: Vec<String> = serde_json::from_value(browser.run(FORMS_WITHOUT_KEY).await).unwrap();
        faults.extend(unsafe_forms.iter().map(|action| format!("{route}: {action} is not safe to send twice")));
        let found = browser.faults().await;
        println!("{route}: {found:#?}");
        faults.extend(found);
    }
    let unreached = EXPECTED.split(' ').filter(|ending| !seen.keys().any(|kind| kind.ends_with(ending)));
    faults.extend(unreached.map(|ending| format!("no link leads to {ending}")));
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_page_for_a_wrong_address_has_no_fault_but_its_status() {
    let app = TestApp::start().await;
    let browser = stranger(&app).await;
    browser.open("/builds/404").await;
    let faults = browser.faults().await;
    assert!(matches!(&faults[..], [only] if only.contains("status of 404")), "{faults:#?}");
}
