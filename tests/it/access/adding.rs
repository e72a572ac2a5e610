//! Adding a repository that the posting account cannot write to, that was renamed, or that took another's path.

use coverline_forge::Visibility;
use coverline_forge::testing::{Person, Setup};
use reqwest::Method;
use serde_json::{Value, json};

use super::Scene;
use crate::support::{Job, Visit, Visitor, json_of, refusal_of};

coverline_forge::on_every_forge!(
    a_renamed_repository_is_not_added_twice,
    one_that_was_deleted_and_made_again_starts_afresh,
    adding_warns_only_if_statuses_cannot_be_posted,
);

async fn add(visitor: &mut Visitor, path: &str) -> Visit {
    visitor.submit("/-/new", &[("forge", "work"), ("path", path), ("visibility", "private")]).await
}

fn new_repo(path: &str) -> Value {
    json!({"forge": "work", "path": path, "visibility": "private"})
}

async fn a_renamed_repository_is_not_added_twice(setup: Setup) {
    let scene = Scene::new(setup).await;
    let mut project = scene.project(Visibility::Private).await;
    let before = project.there.path.clone();
    project.there.rename().await;
    for path in [&project.there.path, &before] {
        let (status, message) = refusal_of(scene.app.admin(Method::POST, "/api/v2/repos").json(&new_repo(path))).await;
        assert!(status == 409 && message.contains("already been added"), "{message}");
    }
    assert_eq!(scene.app.get(&format!("/api/v2/repos/{}", project.here.id)).await["path"], project.there.path);
}

async fn one_that_was_deleted_and_made_again_starts_afresh(setup: Setup) {
    let scene = Scene::new(setup).await;
    let old = scene.project(Visibility::Public).await;
    let receipt = old.here.upload(Job::of("one", &[1]).with(|job| job.commit.sha = Some(old.root.clone()))).await;
    let mut again = scene.forge.create_repo(Visibility::Public).await;
    again.replace(&old.there).await;

    let mut owner = scene.sign_in(Person::Maintainer).await;
    let own = json_of(owner.request(Method::GET, "/api/v2/account/repos")).await;
    let listed = own["repos"].as_array().unwrap().iter().find(|repo| repo["path"] == again.path).unwrap();
    assert_eq!(listed["id"], Value::Null);
    add(&mut owner, &again.path).await.shows(201, "is added");
    assert_eq!(owner.open(&format!("/work/{}/-/settings", again.path)).await.status, 200);

    assert_eq!(owner.open(&format!("/builds/{}", receipt["build_id"])).await.status, 404);
    let aside = format!("/work/{}~{}/-/builds", again.path, old.here.id);
    assert_eq!(Visitor::administrator(&scene.app).await.open(&aside).await.status, 200);
}

async fn adding_warns_only_if_statuses_cannot_be_posted(setup: Setup) {
    let scene = Scene::new(setup).await;
    let there = scene.forge.create_repo(Visibility::Private).await;
    let add = async |path: &str| json_of(scene.app.admin(Method::POST, "/api/v2/repos").json(&new_repo(path))).await;
    assert_eq!(add(&there.path).await["warnings"], json!([]));
    let account = if setup == Setup::GitHubApp { "the GitHub App 77" } else { "the account bot" };
    let warning =
        format!("No status or comment can be posted until {account} has write access to acme/hidden on the forge.");
    assert_eq!(add("acme/hidden").await["warnings"], json!([warning]));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn an_owner_is_told_which_account_needs_access() {
    let scene = Scene::new(Setup::Gitea).await;
    let there = scene.forge.create_repo(Visibility::Public).await;
    there.remove_collaborator(Person::Bot).await;
    add(&mut scene.sign_in(Person::Maintainer).await, &there.path)
        .await
        .shows(201, "until the account bot has write access");
}
