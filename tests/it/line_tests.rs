//! Which tests ran a line, from real tools' reports.

use serde_json::{Value, json};

use crate::codecov::{call, location, payload, put};
use crate::support::{Api, Checkout, TestApp, json_of, sha};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../crates/formats/tests/fixtures/named_tests/", $name))
    };
}

const BASKET: &str = fixture!("basket.py");
const WHOLE: &str = fixture!("reports/whole.json");

fn basket() -> Checkout {
    let checkout = Checkout::new();
    checkout.write(".gitignore", "*.info\n*.json\n*.xml\n").write("basket.py", BASKET).commit();
    checkout
}

async fn tests_on(app: &Api, build: &Value, path: &str, line: u32) -> Value {
    app.get(&format!("/api/v2/builds/{}/line?path={path}&number={line}", build["id"])).await["tests"].clone()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_line_lists_its_tests_also_where_the_search_prefers_lcov() {
    let app = TestApp::start().await;
    let checkout = basket().uploading_to(&app.repo("acme/shop").await);
    checkout.write("coverage.json", WHOLE).write("lcov.info", fixture!("reports/whole.info"));
    let ran = checkout.coverline("upload --wait --json");
    assert!(ran.stderr.contains("coverage.json: it holds the same run as"), "{}", ran.stderr);
    let build = ran.json();
    let both = json!(["test_basket.py::test_refund", "test_basket.py::test_total"]);
    assert_eq!(tests_on(&app, &build, "basket.py", 5).await, both);
    assert_eq!(tests_on(&app, &build, "basket.py", 4).await, json!([]));
    let page = app.page(&format!("/builds/{}/line?filename=basket.py&number=5", build["id"])).await;
    assert!(page.contains("Run by 2 tests") && page.contains("test_basket.py::test_total"), "{page}");
}

#[tokio::test]
async fn tests_follow_their_file_through_the_path_matching_of_codecovs_protocol() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let location = location(call(&repo, "upload-coverage", json!({"commitid": sha("a"), "branch": "main"}))).await;
    let mut body = payload(&[("door.info", fixture!("reports/door.info"))]);
    body["network_files"] = json!(["door.c"]);
    json_of(put(&app, &location).json(&body)).await;
    assert_eq!(tests_on(&app, &repo.build("a").await, "door.c", 3).await, json!(["opens"]));
}
