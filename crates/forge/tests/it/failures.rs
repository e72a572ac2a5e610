//! What the caller learns when a forge misbehaves.

use coverline_forge::testing::{Fault, Person, Setup, TestForge};
use coverline_forge::{ForgeError, StatusState};

use crate::scene::{Scene, redirect, status};

#[tokio::test]
async fn an_error_says_whether_to_try_again() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { forge, name, root, site, repo: _repo } = Scene::new(setup).await;
        let fail = async |code| {
            site.stand_in().fail_once("statuses", Fault::Status(code));
            forge.set_status(&name, &root, &status(StatusState::Success, "")).await.unwrap_err()
        };
        assert!(matches!(fail(503).await, ForgeError::Transient(_)));
        assert!(matches!(fail(409).await, ForgeError::Transient(_)));
        assert!(matches!(fail(404).await, ForgeError::NotFound(_)));
        assert!(matches!(fail(401).await, ForgeError::Unauthorized(_)));
        assert!(matches!(fail(403).await, ForgeError::Forbidden(why) if why.ends_with("403 Forbidden: Demo fault")));
        assert!(matches!(fail(422).await, ForgeError::Permanent(_)));
    }
}

#[tokio::test]
async fn a_rate_limited_token_makes_no_more_calls() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { forge, name, site, .. } = Scene::new(setup).await;
        site.stand_in().fail_once("GET", Fault::RateLimit(900));
        for _ in 0..3 {
            let Err(ForgeError::RateLimited { retry_after }) = forge.repository(&name).await else { panic!() };
            assert!((800..=900).contains(&retry_after.as_secs()));
        }
        assert_eq!(site.stand_in().take_exchanges().len(), 1);
        assert_eq!(forge.user(&site.token(Person::Reader)).await.unwrap().login, "reader");
    }
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let Scene { forge, name, site, .. } = Scene::new(Setup::GitHub).await;
    let other = TestForge::start(Setup::GitHub).await;
    site.stand_in().fail_once("GET", Fault::Redirect(other.config(&redirect()).await.url));
    let error = forge.repository(&name).await.unwrap_err();
    assert!(error.to_string().contains("not its configured address"), "{error}");
    assert!(other.stand_in().take_exchanges().is_empty());
}

#[tokio::test]
async fn an_app_asks_for_its_installation_token_once() {
    let Scene { forge, name, site, .. } = Scene::new(Setup::GitHubApp).await;
    for _ in 0..3 {
        forge.repository(&name).await.unwrap();
    }
    assert_eq!(site.stand_in().take_exchanges().len(), 2 + 3);
}

#[tokio::test]
async fn a_commit_that_the_forge_lacks_is_not_found_whatever_the_status_code() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { forge, name, root, site: _site, repo: _repo } = Scene::new(setup).await;
        let unknown = "1".repeat(40).parse().unwrap();
        let posted = forge.set_status(&name, &unknown, &status(StatusState::Success, "")).await;
        assert!(matches!(posted, Err(ForgeError::NotFound(_))), "{posted:?}");
        assert_eq!(forge.open_pull_with_head(&name, &unknown).await, Ok(None));
        assert_eq!(forge.merge_base(&name, &root, &unknown).await, Ok(None));
    }
}

#[tokio::test]
async fn some_of_githubs_422s_pass_with_time() {
    let scene = Scene::new(Setup::GitHub).await;
    let (pull, _) = scene.open_pull().await;
    let Scene { forge, name, site, .. } = &scene;
    let slow = Fault::Refusal(422, "Server Error: Sorry, this diff is taking too long to generate.");
    site.stand_in().fail_once("/files", slow);
    assert!(matches!(forge.pull_paths(name, pull).await, Err(ForgeError::Transient(_))));
    site.stand_in().fail_once("POST", Fault::Refusal(422, "Validation Failed: was submitted too quickly"));
    assert!(matches!(forge.create_comment(name, pull, "Hello").await, Err(ForgeError::RateLimited { .. })));
}

#[tokio::test]
async fn a_proxys_page_is_no_answer() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { forge, name, root, site, repo: _repo } = Scene::new(setup).await;
        site.stand_in().keep_failing("", Fault::ProxyPage);
        let outcomes = [
            forge.set_status(&name, &root, &status(StatusState::Success, "")).await,
            forge.file(&name, &root, "a.py", 1000).await.map(drop),
            forge.repository(&name).await.map(drop),
            forge.oauth().unwrap().refresh(&"a refresh token".into()).await.map(drop),
        ];
        assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(ForgeError::Transient(_)))), "{outcomes:?}");
    }
}
