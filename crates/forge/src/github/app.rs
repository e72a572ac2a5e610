//! Acting as a GitHub App.

use std::path::Path;
use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use moka::sync::Cache;
use serde::Deserialize;
use serde_json::json;

use crate::config::Problem;
use crate::error::{OrAbsent, Result};
use crate::http::Api;
use crate::hub::{RepoApi, wire};
use crate::{ForgeError, RepoRef, Secret};

/// GitHub's last an hour.
const TOKEN_LIFETIME: Duration = Duration::from_secs(50 * 60);
const CLOCK_DRIFT_SECONDS: u64 = 60;

pub struct App {
    pub id: u64,
    key: EncodingKey,
    /// Installation tokens, by the path of a repository.
    tokens: Cache<String, Secret>,
}

impl App {
    pub fn load(id: u64, key_file: &Path) -> std::result::Result<Self, Problem> {
        let pem = std::fs::read(key_file).map_err(|error| Problem::UnreadableKey(key_file.into(), error))?;
        let tokens = Cache::builder().max_capacity(10_000).time_to_live(TOKEN_LIFETIME).build();
        let app = EncodingKey::from_rsa_pem(&pem).ok().map(|key| Self { id, key, tokens });
        // A public key parses too, and fails only at signing.
        app.filter(|app| app.jwt().is_ok()).ok_or_else(|| Problem::InvalidKey(key_file.into()))
    }

    pub async fn token(&self, api: &Api, repo: &RepoRef) -> Result<Secret> {
        #[derive(Deserialize)]
        struct Grant {
            token: Secret,
        }
        if let Some(token) = self.tokens.get(&repo.path) {
            return Ok(token);
        }
        let jwt = self.jwt()?;
        let found = RepoApi::new(api, repo, jwt.clone())?.at("installation").json::<wire::Numbered<u64>>().await;
        let missing = || ForgeError::NotFound(format!("the GitHub App is not installed on {}", repo.path));
        let installation = found.or_absent()?.ok_or_else(missing)?.id.to_string();
        let call = api.at(["app", "installations", &installation, "access_tokens"]).token(&jwt);
        let Grant { token } = call.post(json!({})).json().await?;
        self.tokens.insert(repo.path.clone(), token.clone());
        Ok(token)
    }

    fn jwt(&self) -> Result<Secret> {
        let issued = jsonwebtoken::get_current_timestamp().saturating_sub(CLOCK_DRIFT_SECONDS);
        let claims = json!({ "iss": self.id.to_string(), "iat": issued, "exp": issued + 600 });
        let jwt = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key);
        jwt.map(Secret::from).map_err(|error| ForgeError::Permanent(format!("cannot sign as the GitHub App: {error}")))
    }
}
