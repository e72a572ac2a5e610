//! Teams across an owner's repositories.

use chrono::{TimeDelta, Utc};
use reqwest::Method;
use serde_json::json;

use super::private_repo;
use crate::support::{Job, TestApp, assert_has, count, json_of, numbered, visible};
use crate::teams::owned;

#[tokio::test]
async fn a_team_adds_up_over_the_repositories_that_the_viewer_may_see() {
    let app = TestApp::start().await;
    let owner = app.owner("acme").await;
    let job = |hits| Job::new("a", [numbered("pay/a.py", hits), numbered("b.py", &[1])]);
    app.repo("acme/open").await.upload(owned(job(&[1, 0]), "/pay/ @acme/pay\n")).await;
    private_repo(&app, "acme/secret").await.upload(owned(job(&[0, 0, 0]), "* @acme/hidden\n/pay/ @Acme/Pay\n")).await;
    app.drain().await;

    let teams = json!({"@acme/pay": {"lines": count(1, 5), "repos": 2}, "@acme/hidden": {"lines": count(1, 1)}});
    assert_has(&app.get(&owner.route).await["teams"], &teams);
    let public = json_of(app.request(Method::GET, &owner.route)).await;
    assert_eq!((&public["teams"]["@acme/pay"]["lines"], public["teams"].get("@acme/hidden")), (&count(1, 2), None));
    for page in ["", "/-/teams", "/-/teams?team=@acme/pay"] {
        let page = visible(&app.page(&format!("/github/acme{page}")).await);
        assert!(page.contains("@acme/pay") && page.contains("50%"), "{page}");
        assert!(!page.contains("hidden") && !page.contains("secret") && !page.contains("&t="), "{page}");
    }

    let badge = "/repos/github/acme/badge.svg?team=@acme/pay";
    assert!(app.page(badge).await.contains("50%") && app.page(&format!("{badge}&t=wrong")).await.contains("50%"));
    let page =
        app.admin(Method::GET, "/github/acme/-/teams?team=@acme/pay").send().await.unwrap().text().await.unwrap();
    let token = visible(&page).split_once("&t=").unwrap().1[..24].to_owned();
    assert!(app.page(&format!("{badge}&t={token}")).await.contains("20%"));
}

#[tokio::test]
async fn a_teams_trend_starts_when_it_got_its_files() {
    let app = TestApp::start().await;
    let (owner, repo) = (app.owner("acme").await, app.repo("acme/shop").await);
    for (commit, days, hits, team) in [("a", 25, 0, "@acme/old"), ("b", 18, 0, "@acme/pay"), ("c", 1, 1, "@acme/pay")] {
        let job = Job::new(commit, [numbered("pay/a.py", &[1, hits]), numbered("b.py", &[0])]);
        let job = job.with(|job| job.commit.committed_at = Some(Utc::now() - TimeDelta::days(days)));
        repo.upload(owned(job, &format!("/pay/ {team}"))).await;
        app.drain().await;
    }
    let trend = app.get(&format!("{}/trend?team=@acme/pay", owner.route)).await;
    assert_has(&trend, &json!({"points": [count(1, 2), count(1, 2), count(2, 2)]}));
}
