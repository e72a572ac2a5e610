//! OIDC tokens from GitHub Actions and GitLab CI.

use coverline_forge::testing::{Fault, Setup, TestForge};
use coverline_forge::{CiTokenError, Forges};
use serde_json::json;

use crate::scene::{Scene, redirect};

const AUDIENCE: &str = "https://coverline.example.test";

async fn trusting(site: &TestForge) -> Forges {
    Forges::new([(&"work".to_owned(), &site.config(&redirect()).await)]).unwrap()
}

#[tokio::test]
async fn a_token_tells_its_repository_and_run_and_keys_are_fetched_once() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let Scene { site, repo, root, .. } = Scene::new(setup).await;
        let forges = trusting(&site).await;
        for audience in [AUDIENCE.to_owned(), format!("{AUDIENCE}/")] {
            let token = site.stand_in().ci_token(&repo, &root, &audience, json!({}));
            let (forge, job) = forges.verify_ci_token(&token, AUDIENCE).await.unwrap();
            assert_eq!((forge, job.repo_id, &job.repo_path, &job.sha), ("work", repo.id, &repo.path, &root));
            assert_eq!([job.git_ref.as_str(), job.run.as_str(), &job.event], ["refs/heads/main", "41", "push"]);
        }
        assert_eq!(site.stand_in().take_exchanges().len(), 2);
    }
}

#[tokio::test]
async fn a_token_that_is_not_for_us_is_refused_with_the_reason() {
    let Scene { site, repo, root, .. } = Scene::new(Setup::GitHub).await;
    let forges = trusting(&site).await;
    let token = |changes| site.stand_in().ci_token(&repo, &root, AUDIENCE, changes);
    let refusal = async |token| forges.verify_ci_token(&token, AUDIENCE).await.unwrap_err();
    assert_eq!(refusal("an upload token".into()).await, CiTokenError::NotOidc);
    assert_eq!(refusal(token(json!({ "aud": "other" }))).await, CiTokenError::WrongAudience(AUDIENCE.into()));
    assert_eq!(refusal(token(json!({ "exp": 1000 }))).await, CiTokenError::Expired);
    for changes in [json!({ "aud": null }), json!({ "nbf": u32::MAX }), json!({ "repository_id": null })] {
        assert!(matches!(refusal(token(changes)).await, CiTokenError::Invalid(_)));
    }

    let (honest, altered) = (token(json!({})), token(json!({ "repository_id": "1" })));
    let spliced = [altered.expose().rsplit_once('.').unwrap().0, honest.expose().rsplit_once('.').unwrap().1];
    assert!(matches!(refusal(spliced.join(".").into()).await, CiTokenError::Invalid(_)));

    let other = TestForge::start(Setup::GitHub).await;
    let foreign = other.stand_in().ci_token(&repo, &root, AUDIENCE, json!({}));
    assert!(matches!(refusal(foreign).await, CiTokenError::UnknownIssuer(_)));
    assert!(other.stand_in().take_exchanges().is_empty());
}

#[tokio::test]
async fn an_issuer_that_is_down_is_not_the_tokens_fault() {
    let Scene { site, repo, root, .. } = Scene::new(Setup::GitLab).await;
    site.stand_in().fail_once("keys", Fault::Status(503));
    let token = site.stand_in().ci_token(&repo, &root, AUDIENCE, json!({}));
    let error = trusting(&site).await.verify_ci_token(&token, AUDIENCE).await.unwrap_err();
    assert!(matches!(error, CiTokenError::KeysUnavailable(_)));
}
