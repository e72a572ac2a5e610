//! What a forge has to say about an owner: its CI jobs, and what each person may see.

use coverline_core::wire::{MISSING_ROUTE, PULL_REQUEST_HEADER, REPOSITORY_HEADER};
use coverline_forge::Visibility;
use coverline_forge::testing::{Person, Setup};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Scene, coveralls_job};
use crate::support::{assert_has, eventually, json_of, refusal_of};

fn owner_of(path: &str) -> &str {
    path.split_once('/').unwrap().0
}

#[tokio::test]
async fn a_ci_job_under_an_owner_adds_its_repository_as_private() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { app, forge } = Scene::new(setup).await;
        let there = forge.create_repo(Visibility::Public).await;
        let head = there.commit("main", &[("README", "A demo\n")]).await;
        let token = forge.stand_in().ci_token(&there, &head, &app.url, json!({})).expose().to_owned();
        let asking = || app.request(Method::POST, MISSING_ROUTE).bearer_auth(&token).json(&json!({}));
        assert_eq!(refusal_of(asking()).await.0, 401);

        let owner = app.owner_on("work", owner_of(&there.path)).await;
        let as_fork = asking().header(REPOSITORY_HEADER, "acme/upstream").header(PULL_REQUEST_HEADER, "1");
        assert_eq!(refusal_of(as_fork).await.0, 401);
        app.request(Method::GET, "/api/v2/repos").bearer_auth(&token).send().await.unwrap();
        assert_eq!(app.count("repos").await, 0);

        json_of(coveralls_job(&app, json!({"repo_token": token}))).await;
        let added = &app.get(&owner.route).await["repos"][0];
        let repo = app.get(&format!("/api/v2/repos/{}", added["id"])).await;
        assert_has(&repo, &json!({"path": there.path, "visibility": "private"}));
        assert_eq!(app.count("repos where forge_repo_id is not null").await, 1);
    }
}

#[tokio::test]
async fn a_person_counts_what_the_forge_lets_them_read_among_many() {
    const REPOS: usize = 31;
    for setup in [Setup::GitHubApp, Setup::GitLab] {
        let scene = Scene::new(setup).await;
        let mut path = String::new();
        for _ in 0..REPOS {
            path = scene.forge.create_repo(Visibility::Private).await.path.clone();
            scene.app.repo_with(json!({"forge": "work", "path": path, "visibility": "private"})).await;
        }
        let owner = scene.app.owner_on("work", owner_of(&path)).await;
        let mut reader = scene.sign_in(Person::Reader).await;
        // The list is read in the background, so a slow machine may need a second look.
        eventually(async || {
            let seen: Value = serde_json::from_str(&reader.open(&owner.route).await.text).unwrap();
            (seen["paging"]["total"] == REPOS && seen["partial"] == false).then_some(())
        })
        .await;
        assert_eq!(scene.sign_in(Person::Stranger).await.open(&owner.route).await.status, 404);
    }
}
