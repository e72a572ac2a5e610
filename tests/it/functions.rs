//! Function tables, as pages and in the API.

use coverline_core::{FileCoverage, Function, Line};
use serde_json::{Value, json};

use crate::support::{File, Job, TestApp, assert_has, count, visible};

/// Each function is its symbol, line and hits.
pub fn with_functions(path: &str, functions: &[(&str, u32, u64)]) -> File {
    let lines = functions.iter().map(|&(_, number, hits)| Line { number, hits }).collect();
    let functions = functions.iter().map(|&(symbol, line, hits)| Function::new(symbol, line, hits)).collect();
    File::new(path, "step();\n".repeat(20).as_bytes(), FileCoverage::from_records(lines, Vec::new(), functions))
}

/// A method, a template with two instances, a destructor with two variants, and a C function.
pub const CART: [(&str, u32, u64); 6] = [
    ("_ZN4Cart3addEi", 2, 9),
    ("_Z5twiceIiET_S0_", 5, 3),
    ("_Z5twiceIdET_S0_", 5, 0),
    ("_ZN4CartD0Ev", 8, 1),
    ("_ZN4CartD2Ev", 8, 1),
    ("refund", 12, 0),
];

fn column(list: &Value, key: &str) -> Value {
    list["functions"].as_array().unwrap().iter().map(|function| function[key].clone()).collect()
}

#[tokio::test]
async fn a_files_functions_are_folded_demangled_and_least_hit_first() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [with_functions("cart.cc", &CART)])).await;
    let id = repo.build("a").await["id"].clone();
    let list = async |query: &str| app.get(&format!("/api/v2/builds/{id}/functions?path=cart.cc&{query}")).await;

    let by_hits = list("").await;
    assert_has(&by_hits, &json!({"totals": {"functions": count(4, 6)}, "total": 4, "pages": 1}));
    assert_eq!(column(&by_hits, "name"), json!(["refund", "Cart::~Cart()", "twice<…>(…)", "Cart::add(int)"]));
    assert_eq!(column(&list("sort=name").await, "line"), json!([2, 8, 12, 5]));
    assert_eq!(column(&list("order=desc").await, "hits"), json!([9, 3, 2, 0]));

    let html = app.page(&format!("/builds/{id}/functions?filename=cart.cc")).await;
    for words in
        ["Functions 66.67% 4 of 6 hit", "refund 12 0 ✕ Cart::~Cart() 2 of 2", "double twice<double>(double) 0 ✕"]
    {
        assert!(visible(&html).contains(words), "{words} in {}", visible(&html));
    }
    assert!(visible(&html).contains("Cart::~Cart() [deleting] 1 ✓ Cart::~Cart() [base object] 1 ✓"));
    assert!(html.contains(&format!("/builds/{id}/source?filename=cart.cc#L12")) && !html.contains("_ZN4Cart3addEi"));
    let raw = visible(&app.page(&format!("/builds/{id}/functions?filename=cart.cc&names=raw")).await);
    assert!(CART.iter().all(|(symbol, ..)| raw.contains(symbol)) && !raw.contains("Cart::"), "{raw}");
}

#[tokio::test]
async fn a_long_name_is_shortened_and_kept_in_full_beside() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let name = format!("Cart::total({})::{{lambda()#1}}::operator()() const", ["shop::Item const&"; 30].join(", "));
    repo.upload(Job::new("a", [with_functions("cart.cc", &[(&name, 1, 1)])])).await;

    let page = visible(&app.page(&format!("/builds/{}/functions?filename=cart.cc", repo.build("a").await["id"])).await);
    assert!(page.contains(&format!("Cart::total(…)::{{lambda()#1}}::operator()() const Full name {name}")), "{page}");
}

#[tokio::test]
async fn a_builds_functions_are_sorted_across_files_and_paged() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"ignore": ["vendor/**"]})).await;
    let own = (0..75).map(|at| with_functions(&format!("src/{at}.c"), &[("open", 1, at), ("close", 2, 149 - at)]));
    repo.upload(Job::new("a", own.chain([with_functions("vendor/lib.c", &[("hidden", 1, 0)])]))).await;
    let id = repo.build("a").await["id"].clone();
    let list = async |query: &str| app.get(&format!("/api/v2/builds/{id}/functions?{query}")).await;

    let (first, second) = (list("").await, list("page=2").await);
    assert_has(&first, &json!({"total": 150, "pages": 2, "totals": {"functions": count(149, 150)}}));
    assert_eq!([column(&first, "hits"), column(&second, "hits")], [0..100, 100..150].map(Value::from_iter));
    assert_has(&list("sort=name").await["functions"][0], &json!({"name": "close", "path": "src/0.c", "line": 2}));
    assert_eq!(list(&format!("page={}", u64::MAX)).await["functions"], json!([]));

    let page = visible(&app.page(&format!("/builds/{id}/functions?page=2")).await);
    assert!(page.contains("src/0.c:2 149 ✓") && page.contains("Page 2 of 2"), "{page}");
}

#[tokio::test]
async fn a_function_that_no_longer_runs_is_marked() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [with_functions("a.java", &[("get", 1, 0), ("get", 5, 1)])])).await;
    repo.upload(Job::new("b", [with_functions("a.java", &[("get", 1, 0), ("get", 5, 0)])]).parents(&["a"])).await;
    let id = repo.build("b").await["id"].clone();

    assert_eq!(column(&app.get(&format!("/api/v2/builds/{id}/functions")).await, "lost"), json!([false, true]));
    assert!(visible(&app.page(&format!("/builds/{id}/functions?filename=a.java")).await).contains("get UNCOV 5 0 ✕"));
}

#[tokio::test]
async fn a_report_without_functions_says_where_they_come_from() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1])).await;
    let id = repo.build("a").await["id"].clone();
    for query in ["", "filename=a.py"] {
        assert!(app.page(&format!("/builds/{id}/functions?{query}")).await.contains("No functions were reported"));
    }
}

#[tokio::test]
async fn a_flag_a_job_or_a_component_has_its_own_functions() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"components": {"web": {"paths": ["web"]}}})).await;
    let unit = [with_functions("a.c", &[("open", 1, 2)]), with_functions("web/b.c", &[("serve", 1, 0)])];
    repo.upload(Job::new("a", unit).flag("unit")).await;
    repo.upload(Job::new("a", [with_functions("web/b.c", &[("serve", 1, 5)])]).flag("e2e")).await;
    let build = repo.build("a").await;
    let list = async |query: &str| app.get(&format!("/api/v2/builds/{}/functions?{query}", build["id"])).await;

    let of_job = format!("job={}", build["jobs"][1]["id"]);
    for (query, hits) in
        [("", json!([2, 5])), ("flag=unit", json!([0, 2])), (&of_job, json!([5])), ("component=web", json!([5]))]
    {
        assert_eq!(column(&list(query).await, "hits"), hits, "{query}");
    }
    assert_eq!(list("flag=unit&component=web").await["totals"]["functions"], count(0, 1));
    assert_eq!(list("flag=e2e&path=a.c").await["functions"], json!([]));
}
