//! Imported builds beside uploaded ones.

use coverline_forge::Visibility;
use coverline_forge::testing::Setup;
use reqwest::Method;
use serde_json::{Value, json};

use super::services::{self, TOKEN, changed, coveralls_build};
use super::{import, trend};
use crate::access::routes;
use crate::support::forge::FORGE;
use crate::support::{Job, TestApp, TestRepo, count, sha, visible};

async fn import_builds(repo: &TestRepo, builds: Vec<Value>) {
    let source = services::coveralls(builds, None).await;
    let ran = import(repo, &format!("coveralls --from {}/github/acme/shop", source.url), TOKEN).await;
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

#[tokio::test]
async fn imported_builds_go_before_uploads_move_no_badge_and_are_nobodys_base() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let on_day_3 = |job: &mut Job| job.commit.committed_at = "2024-01-03T11:00:00Z".parse().ok();
    repo.upload(Job::of("day3", &[1, 1]).parents(&["day2"]).with(on_day_3)).await;
    let under_old_name = changed(coveralls_build(1), &json!({"branch": "master"}));
    import_builds(&repo, vec![coveralls_build(4), coveralls_build(3), coveralls_build(2), under_old_name]).await;

    assert_eq!(trend(&repo, "", "coverage").await, json!([5.0, 10.0, 100.0, 20.0]));
    assert!(app.page(&format!("/repos/{}/badge.svg", repo.slug)).await.contains("100%"));
    repo.expect("day3", json!({"comparison": null, "imported_from": null})).await;
    repo.upload(Job::of("day4", &[1, 0]).parents(&["day3"])).await;
    repo.expect("day4", json!({"lines": count(1, 2), "comparison": {"base": {"sha": sha("day3")}}})).await;
    assert_eq!(trend(&repo, "range=all", "coverage").await, json!([5.0, 10.0, 100.0, 50.0]));

    assert!(app.page("/").await.contains("Coverage of the last 4 builds"));

    let listed = repo.builds("").await;
    let messages = |builds: &[Value]| Value::from_iter(builds.iter().map(|build| build["commit"]["message"].clone()));
    assert_eq!(messages(&listed), json!(["Change day4", "Change day3", "Day 4", "Day 3", "Day 2", "Day 1"]));
    for (place, build) in listed.iter().enumerate() {
        assert_eq!(repo.builds(&format!("before={}", build["id"])).await, listed[place + 1..]);
    }
    assert_eq!(messages(&repo.builds("q=day+2&branch=main").await), json!(["Day 2"]));
}

#[tokio::test]
async fn every_route_copes_with_an_imported_build_and_the_forge_hears_nothing() {
    let (app, forge) = &TestApp::with_forge(Setup::GitHub, "").await;
    let there = forge.create_repo(Visibility::Public).await;
    let root = there.commit("main", &[("a.py", "a()\n")]).await;
    let repo = &app.repo_with(json!({"forge": FORGE, "path": there.path, "visibility": "public"})).await;
    let bare = json!({"covered_lines": null, "relevant_lines": null, "covered_percent": 87.5});
    import_builds(
        repo,
        vec![changed(coveralls_build(2), &json!({"commit_sha": root})), changed(coveralls_build(1), &bare)],
    )
    .await;

    let owner = there.path.split_once('/').unwrap().0;
    app.owner_on(FORGE, owner).await;
    app.page(&format!("/{FORGE}/{owner}")).await;
    let overview = app.page(&format!("/{}", repo.slug)).await;
    assert!(
        overview.matches("<circle").count() == 2 && visible(&overview).contains("Imported 87.5%"),
        "{}",
        visible(&overview)
    );
    for build in repo.builds("").await {
        let (id, commit) = (build["id"].to_string(), build["commit"]["sha"].as_str().unwrap());
        let page = visible(&app.page(&format!("/builds/{id}")).await);
        assert!(
            page.contains("imported from Coveralls") && !page.contains("expired") && !page.contains("Passed"),
            "{page}"
        );
        let fill = |pattern: &str| {
            let names =
                [(routes::REPO, repo.slug.clone()), ("{repo_id}", repo.id.to_string()), ("{build_id}", id.clone())];
            let address = names.iter().fold(pattern.to_owned(), |address, (name, value)| address.replace(name, value));
            let address = address
                .replace("{commit}", commit)
                .replace("{forge}/{*repo_path}", &repo.slug)
                .replace(routes::OWNER, &format!("{FORGE}/{owner}"))
                .replace(['{', '}'], "");
            format!("{address}?filename=a.py&path=a.py&number=1&line=1&base=builds/{id}&head={commit}&since=2020-01-01")
        };
        let is_about_it = |route: &routes::Route| {
            let is_of_repo = route.pattern.contains("{repo") && route.method == "GET";
            is_of_repo || route.pattern.contains("{build_id}") || route.pattern.contains("{commit}")
        };
        for route in routes::all(app, &fill).await.into_iter().filter(is_about_it) {
            let request = app.admin(route.method.parse::<Method>().unwrap(), &fill(&route.pattern));
            let reply = request.send().await.unwrap();
            let (status, text) = (reply.status(), reply.text().await.unwrap());
            assert!(
                !status.is_server_error() && (status != 410 || text.contains("imported")),
                "{route:?}: {status}: {text}"
            );
        }
    }
    app.drain().await;
    assert_eq!((app.count("deliveries").await, app.count("lookups").await), (0, 0));
}
