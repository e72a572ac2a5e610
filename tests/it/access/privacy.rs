//! Source is public only while the forge shows the repository as public.

use coverline_forge::Visibility;
use coverline_forge::testing::{Fault, Person, Setup};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Project, Scene, job_at};
use crate::support::{Visitor, assert_has, eventually, json_of, refusal_of};

coverline_forge::on_every_forge!(
    one_that_turns_private_before_its_first_build_is_hidden,
    a_private_one_that_is_added_as_public_stays_private_until_a_maintainer_confirms,
    one_that_turns_private_is_hidden_within_minutes_with_no_build,
);

impl Scene {
    /// Uploads a build, and gives the route of its source.
    async fn source_route(&self, project: &Project) -> String {
        let build = project.here.upload(job_at(&project.root)).await["build_id"].clone();
        self.app.get(&format!("/api/v2/builds/{build}?wait=60")).await;
        self.app.drain().await;
        format!("/builds/{build}/source?filename=a.py")
    }

    async fn strangers_status(&self, route: &str) -> u16 {
        Visitor::new(&self.app).open(route).await.status
    }

    async fn let_minutes_pass(&self, minutes: i32) {
        let sql = "update repos set forge_public_at = forge_public_at - make_interval(mins => $1)";
        sqlx::query(sql).bind(minutes).execute(&self.app.database).await.unwrap();
    }

    async fn last_audit_entry(&self, project: &Project) -> Value {
        self.app.get(&format!("/api/v2/repos/{}/audit", project.here.id)).await["entries"][0].take()
    }
}

async fn one_that_turns_private_before_its_first_build_is_hidden(setup: Setup) {
    let scene = Scene::new(setup).await;
    let project = scene.project(Visibility::Public).await;
    project.there.make_private().await;
    assert_eq!(scene.strangers_status(&scene.source_route(&project).await).await, 404);
}

async fn a_private_one_that_is_added_as_public_stays_private_until_a_maintainer_confirms(setup: Setup) {
    let scene = Scene::new(setup).await;
    let there = scene.forge.create_repo(Visibility::Private).await;
    let root = there.commit("main", &[("README", "A demo\n")]).await;
    let here = scene.app.repo_with(json!({"forge": "work", "path": there.path, "visibility": "public"})).await;
    let (of_repo, project) = (format!("/api/v2/repos/{}", here.id), Project { there, here, root });
    assert_eq!(scene.app.get(&of_repo).await["visibility"], "private");
    let source = scene.source_route(&project).await;
    assert_eq!(scene.strangers_status(&source).await, 404);

    let publish = |anyway: bool| {
        scene.app.admin(Method::PATCH, &of_repo).json(&json!({"visibility": "public", "public_anyway": anyway}))
    };
    assert_eq!((refusal_of(publish(false)).await.0, scene.strangers_status(&source).await), (409, 404));
    json_of(publish(true)).await;
    let root = project.there.commit("main", &[("README", "More\n")]).await;
    let later_source = scene.source_route(&Project { root, ..project }).await;
    assert_eq!([scene.strangers_status(&source).await, scene.strangers_status(&later_source).await], [200, 200]);
}

async fn one_that_turns_private_is_hidden_within_minutes_with_no_build(setup: Setup) {
    let scene = Scene::new(setup).await;
    let project = scene.project(Visibility::Public).await;
    let source = scene.source_route(&project).await;
    assert_eq!(scene.strangers_status(&source).await, 200);
    project.there.make_private().await;
    scene.let_minutes_pass(3).await;
    assert_eq!(scene.strangers_status(&source).await, 404);
    assert_has(&scene.last_audit_entry(&project).await, &json!({"actor": "the forge", "action": "visibility_changed"}));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn one_that_the_posting_account_cannot_see_is_hidden() {
    let scene = Scene::new(Setup::Gitea).await;
    let project = scene.project(Visibility::Public).await;
    project.there.make_private().await;
    project.there.remove_collaborator(Person::Bot).await;
    assert_eq!(scene.strangers_status(&scene.source_route(&project).await).await, 404);
    let entry = scene.last_audit_entry(&project).await;
    assert_eq!(entry["detail"], "Made the repository private, because the forge does not show it.");
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn readers_of_the_badge_alone_also_have_the_forge_asked() {
    let scene = Scene::new(Setup::Gitea).await;
    let project = scene.project(Visibility::Public).await;
    let badge = format!("/repos/{}/badge.svg", project.here.slug);
    assert_eq!(scene.strangers_status(&badge).await, 200);
    project.there.make_private().await;
    scene.let_minutes_pass(11).await;
    eventually(async || (scene.strangers_status(&badge).await == 404).then_some(())).await;
}

#[tokio::test]
async fn many_readers_cause_one_question_and_a_silent_forge_is_believed_for_an_hour() {
    let scene = Scene::new(Setup::GitLab).await;
    let (project, stand_in) = (scene.project(Visibility::Public).await, scene.forge.stand_in());
    let page = format!("/{}", project.here.slug);
    scene.let_minutes_pass(30).await;
    stand_in.take_exchanges();
    stand_in.fail_once("/projects/", Fault::Status(503));
    assert_eq!(join_all((0..8).map(|_| scene.strangers_status(&page))).await, [200; 8]);
    assert!(stand_in.take_exchanges().len() <= 1);

    let unconfirmed = scene.project(Visibility::Public).await;
    scene.let_minutes_pass(61).await;
    stand_in.fail_once("/projects/", Fault::Status(503));
    assert_eq!(scene.strangers_status(&format!("/{}", unconfirmed.here.slug)).await, 404);
    assert_eq!(scene.app.get(&format!("/api/v2/repos/{}", unconfirmed.here.id)).await["visibility"], "public");
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_settings_page_that_was_opened_earlier_neither_publishes_nor_erases() {
    let scene = Scene::new(Setup::Gitea).await;
    let project = scene.project(Visibility::Public).await;
    project.here.configure(json!({"components": {"api": {"paths": ["api"]}}})).await;
    let (mut maintainer, route) =
        (scene.sign_in(Person::Maintainer).await, format!("/{}/-/settings", project.here.slug));
    let page = maintainer.open(&route).await.text;
    let shown = page.split_once("name=\"shown\" value=\"").unwrap().1.split('"').next().unwrap().replace("&#34;", "\"");

    project.there.make_private().await;
    let source = scene.source_route(&project).await;
    let components = json!({"a-new": {"paths": ["new"]}, "api": {"paths": ["api"], "max_lost": 2}});
    project.here.configure(json!({"min_patch": 90, "components": components})).await;
    let form = [
        ("shown", &*shown),
        ("min_total", "50"),
        ("min_patch", ""),
        ("components.0.name", "api"),
        ("components.0.paths", "api"),
        ("components.0.max_lost", ""),
        ("components.0.min_total", "60"),
    ];
    maintainer.submit(&route, &form).await.location();
    let components = json!({"a-new": {"paths": ["new"]}, "api": {"paths": ["api"], "max_lost": 2, "min_total": 60.0}});
    let expected =
        json!({"visibility": "private", "settings": {"min_total": 50.0, "min_patch": 90.0, "components": components}});
    assert_has(&scene.app.get(&format!("/api/v2/repos/{}", project.here.id)).await, &expected);

    let visibility = format!("{route}/visibility");
    maintainer.submit(&visibility, &[("visibility", "public")]).await.shows(422, "Publish it anyway");
    assert_eq!(scene.strangers_status(&source).await, 404);
    maintainer.submit(&visibility, &[("visibility", "public"), ("anyway", "true")]).await.location();
    assert_eq!(scene.strangers_status(&source).await, 200);
    maintainer.submit(&visibility, &[("visibility", "private")]).await.location();
    assert_eq!(scene.strangers_status(&source).await, 404);
}

#[tokio::test]
async fn one_that_the_forge_has_never_shown_as_public_has_no_badge_and_is_not_listed() {
    let scene = Scene::new(Setup::GitLab).await;
    let project = scene.project(Visibility::Private).await;
    // As when it was added as public while the forge was silent.
    let sql = "update repos set visibility = 'public', forge_is_private = null";
    sqlx::query(sql).execute(&scene.app.database).await.unwrap();
    scene.forge.stand_in().fail_once("/projects/", Fault::Status(503));
    assert_eq!(scene.strangers_status(&format!("/repos/{}/badge.svg", project.here.slug)).await, 404);
    assert_eq!(json_of(scene.app.request(Method::GET, "/api/v2/repos")).await["repos"], json!([]));
}
