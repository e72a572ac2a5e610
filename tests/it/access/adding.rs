//! Adding a repository that the posting account cannot write to, that was renamed, or that took another's path.

use coverline_forge::Visibility;
use coverline_forge::testing::{Person, Setup};

use super::Scene;
use crate::support::{Visit, Visitor};

async fn add(visitor: &mut Visitor, path: &str) -> Visit {
    visitor.submit("/-/new", &[("forge", "work"), ("path", path), ("visibility", "private")]).await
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
