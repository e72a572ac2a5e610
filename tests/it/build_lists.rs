//! A build's lists of files and of jobs.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, assert_has, count, file, numbered, refusal_of, visible};

fn paths(list: &Value) -> Vec<&str> {
    list["entries"].as_array().unwrap().iter().map(|entry| entry["path"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn files_are_listed_as_a_tree_or_flat_and_can_be_sorted_and_filtered() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"components": {"web": {"paths": ["web/**"]}}})).await;
    for (commit, hits) in [("a", 1), ("b", 0)] {
        let files = [
            numbered("main.py", &[1, 0]),
            numbered("src/shop/Cart.py", &[1, hits, 0, 0]),
            numbered("src/shop/pay/card.py", &[1]),
            numbered("web/app.py", &[0]),
        ];
        repo.upload(Job::new(commit, files)).await;
    }
    let id = repo.build("b").await["id"].clone();
    let list = async |query: &str| app.get(&format!("/api/v2/builds/{id}/files?{query}")).await;

    let root = list("").await;
    assert_eq!(paths(&root), ["src/shop/", "web/", "main.py"]);
    assert_has(&root["entries"][0], &json!({"files": 2, "lines": count(2, 5), "before": {"lines": count(3, 5)}}));
    assert_eq!(paths(&list("folder=src/shop").await), ["src/shop/pay/", "src/shop/Cart.py"]);
    assert_eq!(paths(&list("sort=lines").await), ["web/", "src/shop/", "main.py"]);
    assert_eq!(paths(&list("sort=name&order=desc").await), ["main.py", "web/", "src/shop/"]);
    assert_eq!(paths(&list("view=flat&sort=delta").await)[0], "src/shop/Cart.py");
    assert_eq!(paths(&list("component=web").await), ["web/app.py"]);
    let missing = list("view=flat&sort=missed&hide_covered=true").await;
    assert_eq!(paths(&missing), ["src/shop/Cart.py", "main.py", "web/app.py"]);
    assert_has(&missing["sum"], &json!({"files": 4, "lines": count(3, 8)}));
    assert_has(&list("filter=cAR").await["sum"], &json!({"files": 2, "lines": count(2, 5)}));

    let text = visible(&app.page(&format!("/builds/{id}/files?folder=src/shop/&component=&flag=")).await);
    assert!(text.contains("Total of 2 files 40% -20%") && text.contains("Cart.py 25% -25%"), "{text}");
    for (query, words) in [("folder=none", "no such folder"), ("flag=none", "no such flag"), ("sort=size", "`missed`")]
    {
        let (_, message) = refusal_of(app.request(Method::GET, &format!("/api/v2/builds/{id}/files?{query}"))).await;
        assert!(message.contains(words), "{message}");
    }
    let page = app.request(Method::GET, &format!("/builds/{id}/files?sort=size")).send().await.unwrap();
    let page = page.text().await.unwrap();
    assert!(page.contains("<code>missed</code>") && !page.contains("deserialize"), "{page}");
}

#[tokio::test]
async fn a_tree_opens_at_the_first_folder_that_holds_a_choice() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", ["src/shop/cart.py", "src/shop/pay/card.py"].map(|path| numbered(path, &[1])))).await;
    let route = format!("/builds/{}/files", repo.build("a").await["id"]);

    assert_eq!(paths(&app.get(&format!("/api/v2{route}")).await), ["src/shop/pay/", "src/shop/cart.py"]);
    assert!(visible(&app.page(&route).await).contains("src/shop/cart.py 100%"));
}

#[tokio::test]
async fn a_long_list_is_paged_and_its_links_keep_the_choices() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", (0..250).map(|number| numbered(&format!("src/f{number:03}.py"), &[0])))).await;
    let id = repo.build("a").await["id"].clone();

    let html = app.page(&format!("/builds/{id}/files?view=flat&page=2")).await;
    let shown = ["f099", "f100", "f199", "f200"].map(|name| html.contains(name));
    assert_eq!(shown, [false, true, true, false]);
    assert!(html.contains(&format!("/builds/{id}/files?view=flat&#38;page=3")) && html.contains("Total of 250 files"));

    let past = app.page(&format!("/builds/{id}/files?view=flat&page=99")).await;
    assert!(
        past.contains("The list ends on page 3") && past.contains("page=3\">Last page") && !past.contains("Page 99")
    );
}

#[tokio::test]
async fn each_job_has_its_own_files_and_a_maintainer_can_delete_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    repo.upload(Job::new("a", [numbered("a.py", &[0, 1]), numbered("bad.py", &[0])]).flag("e2e")).await;
    let build = repo.build("a").await;
    let (id, job) = (&build["id"], &build["jobs"][1]["id"]);
    let route = format!("/builds/{id}/jobs/{job}");

    let short = app.request(Method::GET, &format!("/jobs/{job}")).send().await.unwrap();
    assert_eq!(short.headers()["location"], route);
    let text = visible(&app.page(&route).await);
    assert!(text.contains("a.py 50%") && text.contains("bad.py 0%") && !text.contains("Delete"), "{text}");
    assert_has(&app.get(&format!("/api/v2{route}/files")).await["sum"], &json!({"lines": count(1, 3)}));
    assert_eq!(paths(&app.get(&format!("/api/v2/builds/{id}/files?flag=unit")).await), ["a.py"]);
    assert!(app.page(&format!("/builds/{id}")).await.contains("bad.py"));

    assert_eq!(app.admin(Method::POST, &format!("{route}/delete")).send().await.unwrap().status(), 303);
    repo.expect("a", json!({"lines": count(1, 2)})).await;
    assert!(!app.page(&format!("/builds/{id}")).await.contains("bad.py"));
    assert_eq!(app.request(Method::GET, &route).send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn carried_and_replaced_jobs_are_marked() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"carryforward": ["nightly"]})).await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    repo.upload(Job::of("a", &[0, 1]).flag("nightly")).await;
    let origin = repo.build("a").await["id"].clone();
    repo.upload(Job::of("b", &[0, 0]).flag("unit").parents(&["a"])).await;
    repo.upload(Job::of("b", &[1, 0]).flag("unit").with(|job| job.facts.attempt = Some(2))).await;
    let id = repo.build("b").await["id"].clone();

    let listed = app.get(&format!("/api/v2/builds/{id}/jobs")).await;
    let jobs = json!([{"replaced": true}, {"replaced": false, "attempt": 2}, {"carried_from": origin}]);
    assert_has(&listed["jobs"], &jobs);
    let text = visible(&app.page(&format!("/builds/{id}/jobs")).await);
    assert!(text.contains("replaced by a re-run") && text.contains(&format!("carried from builds/{origin}")), "{text}");
    assert!(app.page(&format!("/builds/{id}/jobs/{}", listed["jobs"][2]["id"])).await.contains("carried forward"));
}

#[tokio::test]
async fn a_folder_is_compared_with_what_the_base_had_in_it_when_a_file_moves() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, path) in [("a", "old/moved.py"), ("b", "new/moved.py")] {
        let moved = file(path, "one=0 two=0 three=0 four=0 five=0");
        repo.upload(Job::new(commit, [numbered("new/a.py", &[1]), numbered("old/b.py", &[1, 1, 0]), moved])).await;
    }
    let route = format!("/builds/{}/files", repo.build("b").await["id"]);

    let text = visible(&app.page(&route).await);
    // `old` goes from 2 of 8 to 2 of 3, and `new` from 1 of 1 to 1 of 6.
    for words in ["old/ 1 file 66.67% +41.67%", "new/ 2 files 16.67% -83.33%", "Total of 3 files 33.33% 0%"] {
        assert!(text.contains(words), "{words} in {text}");
    }
    let inside = app.get(&format!("/api/v2{route}?folder=new")).await;
    assert_has(&inside["sum"], &json!({"before": {"lines": count(1, 1)}}));
    assert_has(&inside["entries"][1], &json!({"path": "new/moved.py", "before": {"lines": count(0, 5)}}));
}

#[tokio::test]
async fn a_jobs_and_a_flags_figures_leave_out_the_files_that_do_not_count() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"ignore": ["vendor"], "flags": {"unit": {"paths": ["src"]}}})).await;
    let files = [numbered("src/a.py", &[1, 0]), numbered("tool.py", &[1]), numbered("vendor/b.py", &[0; 7])];
    repo.upload(Job::new("a", files).flag("unit")).await;
    let build = repo.expect("a", json!({"flags": {"unit": {"lines": count(1, 2)}}})).await;
    let (id, job) = (&build["id"], &build["jobs"][0]["id"]);

    assert_eq!(build["jobs"][0]["lines"], count(2, 3));
    assert!(!visible(&app.page(&format!("/builds/{id}")).await).contains("20%"));
    assert_has(
        &app.get(&format!("/api/v2/builds/{id}/jobs")).await["jobs"][0],
        &json!({"files": 2, "lines": count(2, 3)}),
    );
    let text = visible(&app.page(&format!("/builds/{id}/jobs/{job}")).await);
    assert!(text.contains("2 of 3 lines covered") && !text.contains("20%"), "{text}");
    assert_has(&app.get(&format!("/api/v2/builds/{id}/files?flag=unit")).await["sum"], &json!({"lines": count(1, 2)}));
}

#[tokio::test]
async fn deleting_a_job_leaves_the_run_time_alone() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    repo.upload(Job::of("a", &[0, 1]).flag("e2e")).await;
    let build = repo.build("a").await;

    let route = format!("/builds/{}/jobs/{}/delete", build["id"], build["jobs"][0]["id"]);
    assert_eq!(app.admin(Method::POST, &route).send().await.unwrap().status(), 303);
    repo.expect("a", json!({"lines": count(1, 2), "updated_at": build["updated_at"]})).await;
}

#[tokio::test]
async fn a_tab_that_shows_the_whole_build_says_so_and_passes_the_part_on() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit")).await;
    let build = repo.build("a").await;
    let (route, job) = (format!("/builds/{}", build["id"]), &build["jobs"][0]["id"]);

    for tab in ["", "/changes", "/jobs", "/files"] {
        let html = app.page(&format!("{route}{tab}?flag=unit")).await;
        for other in ["", "/changes", "/jobs", "/files"] {
            assert!(html.contains(&format!("\"{route}{other}?flag=unit\"")), "{other} from {tab}");
        }
        assert_eq!(html.contains("This tab shows the whole build"), tab != "/files", "{tab}");
    }
    assert!(!app.page(&route).await.contains("This tab shows"));
    assert!(app.page(&format!("{route}/jobs/{job}")).await.contains(&format!("{route}/changes?job={job}")));
}
