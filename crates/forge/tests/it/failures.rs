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
        assert!(matches!(fail(403).await, ForgeError::Permanent(why) if why.ends_with("403 Forbidden: Demo fault")));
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
