//! The home page and a repository's pages, as a visitor reads them.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Job, TestApp, numbered, sha};

const SHOP: &str = "/github/acme/shop";
const PAGES: [&str; 7] =
    ["", "/-/builds", "/-/branches", "/-/pulls", "/-/flaky", "/-/history?filename=a.py", "/-/badge"];

/// As a stranger.
async fn page(app: &Api, address: &str) -> String {
    let reply = app.request(Method::GET, address).send().await.unwrap();
    assert_eq!(reply.status(), 200, "{address}");
    reply.text().await.unwrap().replace("&#38;", "&")
}

fn next_page(page: &str) -> Option<&str> {
    page.split_once(r#"rel="next" href=""#)?.1.split('"').next()
}

#[tokio::test]
async fn a_new_server_and_a_new_repository_say_what_to_do() {
    let app = TestApp::start().await;
    assert!(page(&app, "/").await.contains("Sign in to see private ones"));
    app.repo("acme/shop").await;

    assert!(page(&app, "/").await.contains("No coverage yet"));
    assert!(page(&app, SHOP).await.contains("coverline upload"));
    for other in PAGES {
        assert!(page(&app, &format!("{SHOP}{other}")).await.contains("<h1>acme/shop</h1>"));
    }
}

#[tokio::test]
async fn the_overview_leads_to_builds_pull_requests_and_the_files_that_need_tests() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0, 0])).await;
    repo.upload(Job::of("b", &[1, 1, 1, 0]).parents(&["a"])).await;
    repo.upload(Job::of("p1", &[1, 1, 1, 1]).pull(7)).await;
    repo.upload(Job::of("p2", &[1, 1, 1, 1]).pull(7)).await;
    let (first, latest) = (repo.build("a").await, repo.build("b").await);

    let overview = page(&app, SHOP).await;
    for expected in [
        "3 of 4 covered".to_owned(),
        "+50%".to_owned(),
        format!(r#"<a href="/builds/{}" tabindex="-1"><title>25%"#, first["id"]),
        format!(r#"/builds/{}/source?filename=a.py">a.py"#, latest["id"]),
        format!("{SHOP}/-/pulls/7"),
    ] {
        assert!(overview.contains(&expected), "{expected} in {overview}");
    }
    assert!(!overview.contains("/-/settings"));
    assert!(page(&app, "/").await.contains("sparkline"));
    let pull = page(&app, &format!("{SHOP}/-/pulls/7")).await;
    assert!(pull.contains("Change p2") && pull.contains("Change p1") && !pull.contains("Change a"));
    assert!(page(&app, &format!("{SHOP}?branch=gone")).await.contains("has no complete build yet"));
}

#[tokio::test]
async fn builds_are_paged_and_found_by_commit() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for number in 10..41 {
        repo.upload(Job::of(&format!("c{number}"), &[1])).await;
    }

    let first = page(&app, &format!("{SHOP}/-/builds?branch=main")).await;
    let second = page(&app, next_page(&first).unwrap()).await;
    assert!(first.contains("Change c40") && first.contains("Change c11") && !first.contains("Change c10"));
    assert!(second.contains("Change c10") && !second.contains("Change c11") && next_page(&second).is_none());
    let found = page(&app, &format!("{SHOP}/-/builds?commit={}", sha("c20").short())).await;
    assert_eq!((found.matches("Change c").count(), found.contains("Change c20")), (1, true));
}

#[tokio::test]
async fn one_search_finds_commits_messages_branches_runs_and_pull_requests() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1]).run("9001").with(|job| job.commit.message = Some("Halve 100% of_it".into()))).await;
    repo.upload(Job::of("b", &[1]).branch("release/Two")).await;
    repo.upload(Job::of("c", &[1]).pull(103)).await;

    for (text, expected) in [
        (&sha("b").as_str()[..6], &["b"][..]),
        ("halve 100%25", &["a"]),
        ("%25e", &[]),
        ("se/two", &["b"]),
        ("%23103", &["c"]),
        ("%2310", &[]),
        ("9001", &["a"]),
        ("Build 9001", &["a"]),
        ("change&branch=release/Two", &["b"]),
    ] {
        let found: Vec<_> =
            repo.builds(&format!("q={text}")).await.iter().map(|it| it["commit"]["sha"].clone()).collect();
        assert_eq!(found, expected.iter().map(|name| json!(sha(name))).collect::<Vec<_>>(), "{text}");
    }
    assert!(page(&app, &format!("{SHOP}/-/builds?q=two")).await.contains(&format!("{SHOP}?branch=release/Two")));
    let elsewhere = page(&app, &format!("{SHOP}/-/builds?q=%23103&branch=main")).await;
    assert!(elsewhere.contains("Look on all branches"));
}

#[tokio::test]
async fn every_tab_and_form_passes_the_choices_on() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit").branch("topic")).await;
    app.drain().await;

    let chosen = "branch=topic&range=year&scope=flag%3Aunit&metric=lines";
    for other in ["", "/-/builds", "/-/branches", "/-/pulls", "/-/flaky", "/-/badge"] {
        let html = page(&app, &format!("{SHOP}{other}?{chosen}")).await;
        assert!(
            html.contains(&format!("{SHOP}?{chosen}\"")) && html.contains(&format!("/-/builds?{chosen}\"")),
            "{other}"
        );
        for form in html.split("data-live>").skip(1).map(|rest| rest.split_once("</form>").unwrap().0) {
            for field in ["branch", "range", "scope", "metric"] {
                assert_eq!(form.matches(&format!("name=\"{field}\"")).count(), 1, "{field} in {form}");
            }
        }
    }
    let settings = app.admin(Method::GET, &format!("{SHOP}/-/settings?{chosen}")).send().await.unwrap();
    let settings = settings.text().await.unwrap().replace("&#38;", "&");
    assert!(["/-/builds", "/-/settings"].iter().all(|tab| settings.contains(&format!("{tab}?{chosen}\""))));
    assert!(page(&app, &format!("{SHOP}?{chosen}")).await.contains("/files?flag=unit"));
    for flag in ["flag=unit", "scope=flag:unit"] {
        let history = page(&app, &format!("{SHOP}/-/history?filename=a.py&branch=topic&{flag}")).await;
        assert!(history.contains("filename=a.py&branch=topic\">Count every job"), "{history}");
        assert!(history.contains(&format!("{SHOP}?branch=topic&scope=flag%3Aunit\"")), "{history}");
    }
}

#[tokio::test]
async fn a_branch_past_the_end_of_the_drop_down_is_found_by_name() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1])).await;
    app.drain().await;
    let many = "insert into branches (repo_id, name, latest_id) select repo_id, 'old-' || n, id from builds, generate_series(100, 350) n";
    sqlx::query(many).execute(&app.database).await.unwrap();

    let overview = page(&app, SHOP).await;
    assert!(overview.contains("old-200") && !overview.contains("old-100") && overview.contains("/-/branches\">More…"));
    let found = page(&app, &format!("{SHOP}/-/branches?q=D-100")).await;
    assert!(found.contains("?branch=old-100") && !found.contains("old-101"));
}

#[tokio::test]
async fn uploaded_names_stay_text() {
    const TAG: &str = "\"><img src=x>";
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let job = |commit| {
        let job = Job::new(commit, [numbered("a.py", &[1]), numbered(TAG, &[0])]).flag(TAG).branch(TAG);
        job.with(|job| (job.commit.message, job.commit.committer) = (Some(TAG.into()), Some(TAG.into())))
    };
    repo.upload(job("a")).await;
    repo.upload(job("p").pull(7)).await;
    app.drain().await;

    for address in PAGES.iter().chain(&["/-/pulls/7"]).map(|other| format!("{SHOP}{other}")).chain(["/".into()]) {
        let page = page(&app, &address).await;
        assert!(page.contains("img src=x") && !page.contains("<img src=x"), "{address}");
    }
}

#[tokio::test]
async fn a_private_repository_looks_like_none() {
    let app = TestApp::start().await;
    let seen = async || {
        let mut replies = Vec::new();
        for other in PAGES.iter().chain(&["/-/settings", "/-/pulls/7", ".json"]) {
            let reply = app.request(Method::GET, &format!("{SHOP}{other}")).send().await.unwrap();
            assert_eq!(reply.status(), 404, "{other}");
            replies.push(reply.text().await.unwrap());
        }
        (replies, page(&app, "/").await)
    };
    let absent = seen().await;
    let repo = app.repo_with(json!({"forge": "github", "path": "acme/shop", "visibility": "private"})).await;
    repo.upload(Job::of("p", &[1]).pull(7)).await;
    assert_eq!(seen().await, absent);
}

#[tokio::test]
async fn the_badge_page_gives_markup_for_what_was_chosen() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0]).flag("unit (fast)")).await;
    app.drain().await;

    let chosen = "branch=main&scope=flag:unit+(fast)&metric=coverage&style=flat&precision=1&label=&thresholds=";
    let image = "/repos/github/acme/shop/badge.svg?branch=main&flag=unit+%28fast%29&precision=1";
    let markdown = format!("[![Coverage]({0}{image})]({0}{SHOP}?branch=main)", app.url);
    assert!(page(&app, &format!("{SHOP}/-/badge?{chosen}")).await.contains(&markdown));
    assert!(page(&app, image).await.contains("33.3%"));
    let refused = page(&app, &format!("{SHOP}/-/badge?thresholds=90,10&style=plastic&label=tested")).await;
    assert!(refused.contains("two rising percentages") && refused.contains(r#"value="90,10""#));
    assert!(refused.contains("badge.svg?style=plastic&label=tested)"));
}

#[tokio::test]
async fn a_treemaps_tiles_of_one_name_begin_with_their_own_folder() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let files = [numbered("pay/com/example/Main.java", &[1, 0]), numbered("web/com/example/Main.java", &[1, 1])];
    repo.upload(Job::new("a", files)).await;
    app.drain().await;

    let overview = page(&app, SHOP).await;
    let captions = overview.split("<text class=\"name\"").skip(1).filter_map(|rest| rest.split(['>', '<']).nth(1));
    assert_eq!(captions.collect::<Vec<_>>(), ["pay/…/", "Main.java", "web/…/", "Main.java"]);
}
