//! Signing in through a forge, and what its permissions allow here.

use coverline_forge::Visibility;
use coverline_forge::testing::{Fault, Person, Setup};
use reqwest::Method;
use serde_json::json;

use super::{Scene, job_at};
use crate::support::{Visitor, json_of, refusal_of};

coverline_forge::on_every_forge!(
    a_private_repository_follows_the_forges_permissions,
    a_maintainer_adds_their_own_repositories
);

async fn a_private_repository_follows_the_forges_permissions(setup: Setup) {
    let scene = Scene::new(setup).await;
    let project = scene.project(Visibility::Private).await;
    let build = project.here.upload(job_at(&project.root)).await["build_id"].clone();
    scene.app.drain().await;
    let namesake = json!({"forge": "elsewhere", "path": project.there.path, "visibility": "private"});
    let namesake = scene.app.repo_with(namesake).await;
    for (person, reading, managing) in
        [(Person::Maintainer, 200, 200), (Person::Reader, 200, 403), (Person::Stranger, 404, 404)]
    {
        let mut visitor = scene.sign_in(person).await;
        visitor.open("/-/account").await.shows(200, &person.login());
        assert_eq!(visitor.open(&format!("/api/v2/builds/{build}/file?path=a.py")).await.status, reading, "{person:?}");
        assert_eq!(visitor.open(&format!("/{}/-/tokens", project.here.slug)).await.status, managing, "{person:?}");
        assert_eq!(visitor.open(&format!("/api/v2/repos/{}", namesake.id)).await.status, 404, "{person:?}");
    }
}

async fn a_maintainer_adds_their_own_repositories(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (mut maintainer, mut reader) = (scene.sign_in(Person::Maintainer).await, scene.sign_in(Person::Reader).await);
    for (on_forge, visibility) in [(Visibility::Public, "public"), (Visibility::Private, "private")] {
        let there = scene.forge.create_repo(on_forge).await;
        let form = [("forge", "work"), ("path", &there.path), ("visibility", visibility)];
        let button = format!("Add {}\"", there.path);
        let is_listed = maintainer.open("/-/new").await.text.contains(&button);
        assert_eq!(is_listed, setup != Setup::GitHub || on_forge == Visibility::Public);
        assert!(!reader.open("/-/new").await.shows(200, "Add a repository").text.contains(&button));
        reader.submit("/-/new", &form).await.shows(403, "that you administer");

        maintainer.submit("/-/new", &form).await.shows(201, "cvl_upload_");
        assert!(!maintainer.open("/-/new").await.text.contains(&button));
        maintainer.open(&format!("/work/{}/-/audit", there.path)).await.shows(200, ">maintainer</td>");
    }
}

#[tokio::test]
async fn by_default_only_the_administrator_adds_repositories() {
    let scene = Scene::with_config(Setup::GitLab, "").await;
    let there = scene.forge.create_repo(Visibility::Public).await;
    let mut maintainer = scene.sign_in(Person::Maintainer).await;
    let form = [("forge", "work"), ("path", &there.path), ("visibility", "public")];
    maintainer.open("/-/new").await.shows(403, "Only the administrator adds");
    maintainer.submit("/-/new", &form).await.shows(403, "Only the administrator adds");
}

#[tokio::test]
async fn people_add_only_under_the_configured_owners() {
    let scene = Scene::with_config(Setup::GitLab, "accounts.add_under = ['work/others']").await;
    let there = scene.forge.create_repo(Visibility::Public).await;
    let mut maintainer = scene.sign_in(Person::Maintainer).await;
    maintainer.open("/api/v2/account/repos").await.shows(200, r#"{"repos":[]}"#);
    let form = [("forge", "work"), ("path", &there.path), ("visibility", "public")];
    maintainer.submit("/-/new", &form).await.shows(403, "under: work/others");
}

#[tokio::test]
async fn a_sign_in_works_once_and_only_in_the_browser_that_began_it() {
    let scene = Scene::new(Setup::GitLab).await;
    let (mut visitor, mut other) = (Visitor::new(&scene.app), Visitor::new(&scene.app));
    visitor.open("/-/login").await.shows(200, "href=\"/-/login/work?next=/\"");
    let back = scene.consent(&mut visitor, Person::Reader).await;
    other.open(&back).await.shows(401, "not begun in this browser");
    other.open("/-/login/work").await.location();
    other.open(&back).await.shows(401, "not begun in this browser");
    other.open("/-/login/work/callback?error=access_denied").await.shows(401, "consent");

    let mut replaying = visitor.clone();
    visitor.open(&back).await.location();
    assert_eq!(visitor.open(&back).await.location(), "/");
    replaying.open(&back).await.shows(401, "The sign-in failed");
    assert_eq!(visitor.open("/-/login/unknown").await.status, 404);
}

#[tokio::test]
async fn a_personal_token_acts_as_its_owner_until_it_is_revoked() {
    let scene = Scene::new(Setup::GitHubApp).await;
    let repo = scene.project(Visibility::Private).await.here;
    let (mut maintainer, mut reader) = (scene.sign_in(Person::Maintainer).await, scene.sign_in(Person::Reader).await);
    maintainer.submit("/-/account", &[("name", " ")]).await.shows(422, "needs a name");
    let token = maintainer.submit("/-/account", &[("name", "Weekly report")]).await.token("cvl_personal_");
    assert!(!maintainer.open("/-/account").await.shows(200, "Weekly report").text.contains(&token));

    let with_token = |method, route: &str| scene.app.request(method, route).bearer_auth(&token);
    let of_repo = format!("/api/v2/repos/{}", repo.id);
    json_of(with_token(Method::PATCH, &of_repo).json(&json!({"settings": {"min_total": 50}}))).await;
    assert_eq!(scene.app.get(&format!("{of_repo}/audit")).await["entries"][0]["actor"], "maintainer");

    let account = json_of(with_token(Method::GET, "/api/v2/account")).await;
    let revoke = format!("/-/account/tokens/{}/revoke", account["tokens"][0]["id"]);
    assert_eq!(reader.submit(&revoke, &[]).await.status, 404);
    maintainer.submit(&revoke, &[]).await.location();
    assert_eq!(refusal_of(with_token(Method::GET, &of_repo)).await.0, 401);
}

#[tokio::test]
async fn a_permission_is_remembered_and_a_forge_that_fails_grants_nothing() {
    let scene = Scene::new(Setup::GitLab).await;
    let route = format!("/api/v2/repos/{}", scene.project(Visibility::Private).await.here.id);
    let (mut reader, stand_in) = (scene.sign_in(Person::Reader).await, scene.forge.stand_in());
    scene.app.drain().await;
    stand_in.fail_once("/projects/", Fault::Status(503));
    assert_eq!(reader.open(&route).await.status, 404);
    assert_eq!(reader.open(&route).await.status, 200);
    stand_in.take_exchanges();
    assert_eq!(reader.open(&route).await.status, 200);
    assert!(stand_in.take_exchanges().is_empty());
}

#[tokio::test]
async fn a_refused_forge_token_is_renewed_and_a_withdrawn_one_ends_the_session() {
    let scene = Scene::new(Setup::GitLab).await;
    let (mut reader, stand_in) = (scene.sign_in(Person::Reader).await, scene.forge.stand_in());
    // Each renewal revokes the tokens before it, so the second shows that the first was stored.
    for _ in 0..2 {
        stand_in.fail_once("/projects", Fault::Status(401));
        assert_eq!(reader.open("/-/new").await.status, 200);
    }
    stand_in.fail_once("/projects", Fault::Status(401));
    stand_in.fail_once("/oauth/token", Fault::Status(400));
    reader.open("/-/new").await.shows(401, "Sign in again");
    assert_eq!(reader.open("/-/account").await.status, 401);
}

#[tokio::test]
async fn the_database_holds_no_token_in_the_clear() {
    let scene = Scene::new(Setup::GitLab).await;
    let mut reader = scene.sign_in(Person::Reader).await;
    reader.submit("/-/account", &[("name", "Weekly report")]).await.shows(200, "cvl_personal_");
    let exchanges = scene.forge.stand_in().take_exchanges();
    let granted = exchanges.iter().find_map(|exchange| exchange.reply["access_token"].as_str()).unwrap();
    let sql = "select forge_tokens || id_hash || token_hash
               from users u join sessions s on s.user_id = u.id join personal_tokens t on t.user_id = u.id";
    let stored: Vec<u8> = sqlx::query_scalar(sql).fetch_one(&scene.app.database).await.unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(!stored.contains(granted) && !stored.contains("cvl_"));
}

#[tokio::test]
async fn while_the_forge_is_down_a_person_is_told_so_whether_or_not_the_repository_exists() {
    let scene = Scene::new(Setup::GitHub).await;
    let (private, public) = (scene.project(Visibility::Private).await, scene.project(Visibility::Public).await);
    let mut owner = scene.sign_in(Person::Maintainer).await;
    scene.forge.stand_in().keep_failing("", Fault::Status(502));
    let (own, missing) = (format!("/{}", private.here.slug), "/work/acme/missing".to_owned());
    for route in [&own, &missing, &"/builds/999".to_owned(), &format!("/{}/-/settings", public.here.slug)] {
        owner.open(route).await.shows(503, "Your access cannot be checked");
    }
    owner.open("/").await.shows(200, "Private repositories may be missing");
    assert_eq!(Visitor::new(&scene.app).open(&own).await.status, 404);
    scene.forge.stand_in().recover();
    assert_eq!((owner.open(&own).await.status, owner.open(&missing).await.status), (200, 404));
}
