//! What Compare takes as a build's name, and the figures of a comparison's lists.

use reqwest::Method;
use serde_json::json;

use crate::functions::with_functions;
use crate::support::{Job, TestApp, file, json_of, numbered, refusal_of, sha, visible};

#[tokio::test]
async fn a_build_is_named_as_the_pages_name_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    // The runs' numbers are the other builds' ids.
    repo.upload(Job::of("a", &[1, 0]).run("2")).await;
    repo.upload(Job::of("b", &[1, 1]).run("1").parents(&["a"])).await;
    repo.upload(Job::of("p", &[0, 0]).run("30733363943").pull(3)).await;
    app.drain().await;
    let compare = |head: &str| {
        app.admin(Method::GET, &format!("/api/v2/repos/{}/compare", repo.id)).query(&[("base", "main"), ("head", head)])
    };

    for (name, commit) in [
        ("2", "a"),
        ("Build 1", "b"),
        ("builds/1", "a"),
        ("30733363943", "p"),
        ("#3", "p"),
        ("Pull request #3", "p"),
        ("topic", "p"),
        ("https://github.com/acme/shop/tree/main", "b"),
        ("https://git.example.com/acme/shop/-/tree/topic?ref_type=heads", "p"),
        ("https://git.example.com/acme/shop/src/branch/topic/", "p"),
        ("/github/acme/shop", "b"),
        (&format!("{}/builds/1/source?filename=a.py#L2", app.url), "a"),
        (&format!("{}/github/acme/shop/-/pulls/3", app.url), "p"),
        ("/github/acme/shop?branch=main", "b"),
        (&format!("https://git.example.com/acme/shop/commit/{}", sha("a")), "a"),
    ] {
        assert_eq!(json_of(compare(name)).await["head"]["commit"]["sha"], json!(sha(commit)), "{name}");
    }
    for name in ["3", "#4"] {
        assert!(refusal_of(compare(name)).await.1.contains("has no build for"), "{name}");
    }
}

#[tokio::test]
async fn a_comparisons_links_into_the_source_keep_its_base() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 1])).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
    repo.upload(Job::of("c", &[1, 0]).parents(&["b"])).await;
    app.drain().await;

    let compared = app.page("/github/acme/shop/-/compare?base=builds/1&head=main").await;
    assert!(compared.contains("/builds/3/source?filename=a.py&#38;base=builds/1#L2"), "{compared}");
    let source = visible(&app.page("/builds/3/source?filename=a.py&base=builds/1").await);
    assert!(source.contains("2 UNCOV 0 ✕") && source.contains("1 of 2 hit -50%"), "{source}");
    assert!(!app.page("/builds/3/source?filename=a.py").await.contains("UNCOV"));
}

#[tokio::test]
async fn deleted_lines_count_as_changed_and_an_edited_line_counts_once() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [numbered("gone.py", &[1, 0, 1]), file("kept.py", "one=1 two=1 three=1 four=1")])).await;
    repo.upload(Job::new("b", [file("kept.py", "one=1 deux=1 four=1")]).parents(&["a"])).await;

    let text = visible(&app.page(&format!("/builds/{}/changes", repo.build("b").await["id"])).await);
    assert!(text.contains("gone.py deleted 3 ") && text.contains("kept.py 2 100%"), "{text}");
}

#[tokio::test]
async fn a_destructors_symbols_that_stop_running_are_told_apart() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, hits) in [("a", 1), ("b", 0)] {
        let cart = with_functions("cart.cc", &[("_ZN4CartD0Ev", 8, hits), ("_ZN4CartD1Ev", 8, hits)]);
        repo.upload(Job::new(commit, [cart])).await;
    }
    let text = visible(&app.page(&format!("/builds/{}/changes?show=functions", repo.build("b").await["id"])).await);
    assert!(text.contains("Cart::~Cart() [deleting] Cart::~Cart() [complete object]"), "{text}");
}

#[tokio::test]
async fn a_waived_build_that_later_passes_shows_no_waiver() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 100})).await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    let route = format!("/builds/{}", repo.build("a").await["id"]);
    json_of(app.admin(Method::PUT, &format!("/api/v2{route}/waiver")).json(&json!({"reason": "A hot fix"}))).await;
    assert!(app.page(&route).await.contains("A hot fix"));

    repo.upload(Job::of("a", &[0, 1]).flag("e2e")).await;
    repo.expect("a", json!({"verdict": "passed", "waiver": null})).await;
    assert!(!app.page(&route).await.contains("Waived"));
}
