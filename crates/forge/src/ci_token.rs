//! OIDC tokens, by which a CI job shows where it runs with no stored secret.

use std::time::{Duration, Instant};

use coverline_core::names::one_line;
use coverline_core::{Label, Sha};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Mutex;
use url::Url;

use crate::http::Api;
use crate::{ForgeError, ForgeKind, ForgeRepoId, Secret};

const KEYS_LIFETIME: Duration = Duration::from_secs(3600);
/// Anyone can send a token that names an unknown key, so that must not cost a call each time.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(10);

/// What a verified token says about its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiIdentity {
    /// Bind to this, since a path can change hands. In a GitLab merge request it is the source project.
    pub repo_id: ForgeRepoId,
    pub repo_path: String,
    pub sha: Sha,
    /// In full, such as `refs/heads/main` or `refs/pull/7/merge`.
    pub git_ref: String,
    /// The workflow run or pipeline.
    pub run: Label,
    pub attempt: Option<u32>,
    /// In the forge's words, such as `push`, `pull_request` or `merge_request_event`.
    pub event: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CiTokenError {
    /// It may be a token of another kind.
    #[error("this is not an OIDC token")]
    NotOidc,
    #[error("the OIDC token's issuer, {0:?}, is not the `oidc_issuer` of any forge in the server's config file")]
    UnknownIssuer(String),
    #[error("the OIDC token is for another audience; ask for one with the audience {0}")]
    WrongAudience(String),
    #[error("the OIDC token has expired; ask for it just before the upload")]
    Expired,
    #[error("the OIDC token is not valid: {0}")]
    Invalid(String),
    #[error("the issuer's keys could not be fetched: {0}")]
    KeysUnavailable(ForgeError),
}

/// Not yet verified: it only chooses among the configured issuers.
pub(crate) fn claimed_issuer(token: &Secret) -> Result<String, CiTokenError> {
    #[derive(Deserialize)]
    struct Claims {
        iss: String,
    }
    let claims = jsonwebtoken::dangerous::insecure_decode::<Claims>(token.expose());
    claims.map(|token| token.claims.iss).map_err(|_| CiTokenError::NotOidc)
}

pub(crate) struct Issuer {
    kind: ForgeKind,
    site: Api,
    keys: Mutex<Keys>,
}

#[derive(Default)]
struct Keys {
    known: Option<JwkSet>,
    last_fetch: Option<(Instant, Result<(), ForgeError>)>,
}

impl Issuer {
    pub fn new(kind: ForgeKind, url: &Url, client: &reqwest::Client) -> Self {
        Self { kind, site: Api::new(client, url.clone()), keys: Mutex::default() }
    }

    pub fn is_named(&self, name: &str) -> bool {
        name.trim_end_matches('/') == self.site.root().as_str().trim_end_matches('/')
    }

    /// For a token that names this issuer.
    pub async fn verify(&self, token: &Secret, audience: &str) -> Result<CiIdentity, CiTokenError> {
        let header = jsonwebtoken::decode_header(token.expose()).map_err(|_| CiTokenError::NotOidc)?;
        let key = self.key(&header.kid.unwrap_or_default()).await?;
        let audience = audience.trim_end_matches('/');
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_required_spec_claims(&["exp", "aud"]);
        rules.set_audience(&[audience, &format!("{audience}/")]);
        rules.validate_nbf = true;
        match jsonwebtoken::decode(token.expose(), &key, &rules) {
            Ok(verified) => identity(self.kind, &verified.claims),
            Err(error) => Err(match error.kind() {
                ErrorKind::InvalidAudience => CiTokenError::WrongAudience(audience.to_owned()),
                ErrorKind::ExpiredSignature => CiTokenError::Expired,
                _ => CiTokenError::Invalid(one_line(&error.to_string(), 100)),
            }),
        }
    }

    /// Known keys go on serving while the issuer is down.
    async fn key(&self, id: &str) -> Result<DecodingKey, CiTokenError> {
        let mut keys = self.keys.lock().await;
        let is_known = keys.known.as_ref().is_some_and(|known| known.find(id).is_some());
        let patience = if is_known { KEYS_LIFETIME } else { MIN_FETCH_INTERVAL };
        if keys.last_fetch.as_ref().is_none_or(|(at, _)| at.elapsed() >= patience) {
            let outcome = self.fetch_keys().await.map(|fetched| keys.known = Some(fetched));
            keys.last_fetch = Some((Instant::now(), outcome));
        }
        match (keys.known.as_ref().and_then(|known| known.find(id)), &keys.last_fetch) {
            (Some(key), _) => DecodingKey::from_jwk(key).map_err(|error| CiTokenError::Invalid(error.to_string())),
            (None, Some((_, Err(error)))) => Err(CiTokenError::KeysUnavailable(error.clone())),
            (None, _) => Err(CiTokenError::Invalid("the issuer does not list the key that signed it".to_owned())),
        }
    }

    async fn fetch_keys(&self) -> Result<JwkSet, ForgeError> {
        #[derive(Deserialize)]
        struct Discovery {
            jwks_uri: Url,
        }
        let found: Discovery = self.site.at([".well-known", "openid-configuration"]).json().await?;
        self.site.at_url(found.jwks_uri).json().await
    }
}

fn identity(kind: ForgeKind, claims: &Map<String, Value>) -> Result<CiIdentity, CiTokenError> {
    let [id, path, git_ref, run, event] = match kind {
        ForgeKind::GitLab => ["project_id", "project_path", "ref_path", "pipeline_id", "pipeline_source"],
        ForgeKind::GitHub | ForgeKind::Gitea => ["repository_id", "repository", "ref", "run_id", "event_name"],
    };
    Ok(CiIdentity {
        repo_id: ForgeRepoId(claim(claims, id)?),
        repo_path: claim(claims, path)?,
        sha: claim(claims, "sha")?,
        git_ref: claim(claims, git_ref)?,
        run: claim(claims, run)?,
        attempt: claim(claims, "run_attempt").ok(),
        event: claim(claims, event)?,
    })
}

/// Numbers come as strings too.
fn claim<T: std::str::FromStr>(claims: &Map<String, Value>, name: &str) -> Result<T, CiTokenError> {
    let value = claims.get(name).and_then(Value::as_str).and_then(|text| text.parse().ok());
    value.ok_or_else(|| CiTokenError::Invalid(format!("it has no usable `{name}` claim")))
}
