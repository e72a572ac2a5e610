//! What ends a person's sessions, tokens and rights, and the record that is kept of it.

use coverline_forge::Visibility;
use coverline_forge::testing::{Fault, Person, Setup};
use reqwest::Method;
use serde_json::{Value, json};

use super::Scene;
use crate::support::{TestApp, Visitor, json_of, refusal_of};

fn actions(log: &Value) -> Vec<&str> {
    log["entries"].as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_removed_maintainer_changes_nothing_from_that_moment() {
    let scene = Scene::new(Setup::Gitea).await;
    let project = scene.project(Visibility::Private).await;
    project.there.promote(Person::Reader).await;
    let (mut removed, of_repo) = (scene.sign_in(Person::Reader).await, format!("/api/v2/repos/{}", project.here.id));
    let token = removed.submit("/-/account", &[("name", "Script")]).await.token("cvl_personal_");
    removed.open(&format!("/{}/-/settings", project.here.slug)).await.shows(200, "Settings");

    project.there.remove_collaborator(Person::Reader).await;
    let publishing =
        scene.app.request(Method::PATCH, &of_repo).bearer_auth(token).json(&json!({"visibility": "public"}));
    assert_eq!(refusal_of(publishing).await.0, 404);
    assert_eq!(scene.app.get(&of_repo).await["visibility"], "private");
    assert_eq!(removed.open(&of_repo).await.status, 404);
}

#[tokio::test]
async fn a_change_is_refused_while_the_forge_cannot_confirm_the_permission() {
    let scene = Scene::new(Setup::GitLab).await;
    let route = format!("/{}/-/tokens", scene.project(Visibility::Private).await.here.slug);
    let mut maintainer = scene.sign_in(Person::Maintainer).await;
    maintainer.open(&route).await.shows(200, "Upload token");
    scene.forge.stand_in().fail_once("/projects/", Fault::Status(503));
    maintainer.submit(&route, &[("confirmed", "true")]).await.shows(503, "Try again");
}

/// All tests share one Gitea, and no other signs in as the bot.
#[tokio::test]
#[ignore = "needs Gitea"]
async fn what_a_revoked_grant_ended_does_not_come_back_with_the_next_sign_in() {
    let scene = Scene::new(Setup::Gitea).await;
    let status_with = async |token: &str| {
        scene.app.request(Method::GET, "/api/v2/account").bearer_auth(token).send().await.unwrap().status().as_u16()
    };
    for is_noticed_before in [true, false] {
        let mut old = scene.sign_in(Person::Bot).await;
        let token = old.submit("/-/account", &[("name", "Script")]).await.token("cvl_personal_");
        scene.sign_in(Person::Bot).await;
        assert_eq!([status_with(&token).await, old.open("/-/account").await.status], [200, 200]);

        scene.forge.revoke_grants(Person::Bot).await;
        if is_noticed_before {
            old.submit("/-/account", &[("name", "Another")]).await.shows(401, "Sign in again");
        }
        let mut new = scene.sign_in(Person::Bot).await;
        assert_eq!([status_with(&token).await, old.open("/-/account").await.status], [401, 401]);
        new.open("/-/account/audit").await.shows(200, "The forge withdrew the sign-in");
    }
}

#[tokio::test]
async fn signing_out_everywhere_ends_ones_own_sessions_and_all_of_it_is_recorded() {
    let scene = Scene::new(Setup::GitLab).await;
    let (mut laptop, mut phone) = (scene.sign_in(Person::Reader).await, scene.sign_in(Person::Reader).await);
    let (mut other, mut administrator) =
        (scene.sign_in(Person::Maintainer).await, Visitor::administrator(&scene.app).await);
    laptop.submit("/-/account", &[("name", "Weekly report")]).await.token("cvl_personal_");
    laptop.submit("/-/account/tokens/1/revoke", &[]).await.location();
    laptop.submit("/-/logout", &[("everywhere", "true")]).await.location();
    assert_eq!([phone.open("/-/account").await.status, other.open("/-/account").await.status], [401, 200]);
    other.open("/-/account/audit").await.shows(200, "Nothing is recorded");

    administrator.open("/-/admin/audit").await.shows(200, "Revoked the personal token “Weekly report”.");
    Visitor::administrator(&scene.app).await.submit("/-/logout", &[("everywhere", "true")]).await.location();
    assert_eq!([administrator.open("/-/account").await.status, other.open("/-/account").await.status], [401, 200]);
    let log = scene.app.get("/api/v2/admin/audit").await;
    let expected =
        ["signed_out_everywhere", "signed_in", "signed_out_everywhere", "token_revoked", "token_made", "signed_in"];
    assert_eq!(actions(&log), expected);
    assert_eq!(log["entries"][2]["actor"], "reader on work");
}

#[tokio::test]
async fn a_dead_token_is_refused_alike_for_what_is_public_private_or_missing() {
    let app = TestApp::start().await;
    let private = app.repo_with(json!({"forge": "github", "path": "acme/vault", "visibility": "private"})).await;
    for id in [app.repo("acme/shop").await.id.to_string(), private.id.to_string(), "999".to_owned()] {
        let refusal =
            refusal_of(app.request(Method::GET, &format!("/api/v2/repos/{id}")).bearer_auth("cvl_upload_0")).await;
        assert!(refusal.0 == 401 && refusal.1.contains("revoked"), "{refusal:?}");
    }
}

#[tokio::test]
async fn what_the_administrator_does_to_the_server_is_recorded() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    json_of(app.admin(Method::POST, "/api/v2/admin/failed-builds/retry")).await;
    json_of(app.admin(Method::DELETE, &format!("/api/v2/repos/{}", repo.id))).await;
    let log = app.get("/api/v2/admin/audit").await;
    assert_eq!(actions(&log), ["repo_deleted", "admin_request", "repo_added"]);
    assert_eq!(log["entries"][0]["detail"], "Deleted the repository github/acme/shop.");
}
