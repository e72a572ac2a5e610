//! OAuth and permissions.

use coverline_forge::testing::{Person, Setup};
use coverline_forge::{ForgeError, ForgeRepoId, Login, Permission, RepoRef, UserTokens, Visibility};

use crate::scene::{Scene, redirect};

coverline_forge::on_every_forge!(a_sign_in_works_once_and_only_where_it_began, permissions_are_the_forges);

/// Gives the sign-in, and the state and code that came back.
async fn consent(scene: &Scene, person: Person) -> (Login, String, String) {
    let (url, login) = scene.forge.oauth().unwrap().begin(&redirect()).unwrap();
    let back = scene.site.authorize(&url, person).await;
    let value = |name| back.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    (login, value("state"), value("code"))
}

async fn sign_in(scene: &Scene, person: Person) -> UserTokens {
    let (login, state, code) = consent(scene, person).await;
    scene.forge.oauth().unwrap().exchange(&login, &state, &code, &redirect()).await.unwrap()
}

async fn a_sign_in_works_once_and_only_where_it_began(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (oauth, redirect) = (scene.forge.oauth().unwrap(), redirect());
    let is_refused = |outcome| matches!(outcome, Err(ForgeError::Unauthorized(_)));
    let (login, state, code) = consent(&scene, Person::Reader).await;
    assert!(is_refused(oauth.exchange(&login, "another state", &code, &redirect).await));
    let tokens = oauth.exchange(&login, &state, &code, &redirect).await.unwrap();
    assert!(is_refused(oauth.exchange(&login, &state, &code, &redirect).await));
    assert!(tokens.expires_in.is_some() && !format!("{tokens:?}").contains(tokens.access.expose()));

    let refreshed = oauth.refresh(&tokens.refresh.unwrap()).await.unwrap();
    assert_eq!(scene.forge.user(&refreshed.access).await.unwrap().login, "reader");

    let (begun, state, code) = consent(&scene, Person::Reader).await;
    assert!(is_refused(oauth.exchange(&Login { verifier: login.verifier, ..begun }, &state, &code, &redirect).await));
    let wrong = "0123456789".repeat(4);
    let error = scene.forge.user(&wrong.as_str().into()).await.unwrap_err();
    assert!(matches!(&error, ForgeError::Unauthorized(message) if !message.contains(&wrong)), "{error}");
}

async fn permissions_are_the_forges(setup: Setup) {
    let scene = Scene::new(setup).await;
    let public = scene.site.create_repo(Visibility::Public).await.to_ref();
    let taken_over = RepoRef { id: Some(ForgeRepoId(999_999)), ..scene.name.clone() };
    for (person, on_private, on_public) in [
        (Person::Maintainer, Permission::Admin, Permission::Admin),
        (Person::Reader, Permission::Read, Permission::Read),
        (Person::Stranger, Permission::None, Permission::Read),
    ] {
        let token = sign_in(&scene, person).await.access;
        for (repo, expected) in [(&scene.name, on_private), (&public, on_public), (&taken_over, Permission::None)] {
            assert_eq!(scene.forge.permission(&token, repo).await.unwrap(), expected, "{person:?} on {repo:?}");
        }
        let readable = scene.forge.readable_repositories(&token).await.unwrap();
        // An OAuth app's token has no scope, so GitHub lists no private repository for it.
        let is_listed = on_private != Permission::None && setup != Setup::GitHub;
        assert_eq!(readable.iter().any(|repo| repo.path == scene.name.path), is_listed);
        let own = scene.forge.administered_repositories(&token).await.unwrap();
        assert_eq!(own.iter().any(|repo| repo.to_ref() == public), person == Person::Maintainer);
    }
}
