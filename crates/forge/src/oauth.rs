//! Signing in with OAuth's authorization code, `state` and PKCE.

use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coverline_core::names::one_line;
use serde::Deserialize;
use url::Url;

use crate::error::Result;
use crate::http::{Api, below};
use crate::{ForgeConfig, ForgeError, Secret};

/// Where a kind of forge signs people in, and the least that we can ask for there.
pub(crate) struct Provider {
    pub authorize_path: &'static str,
    pub token_path: &'static str,
    pub scope: Option<&'static str>,
}

pub struct OAuth {
    site: Api,
    provider: &'static Provider,
    client_id: String,
    client_secret: Secret,
}

/// A sign-in under way. Keep it with the browser that began it, for one use.
#[derive(Clone, Debug)]
pub struct Login {
    pub state: Secret,
    pub verifier: Secret,
}

#[derive(Clone, Debug)]
pub struct UserTokens {
    pub access: Secret,
    pub refresh: Option<Secret>,
    pub expires_in: Option<Duration>,
}

#[derive(Deserialize)]
struct TokenReply {
    access_token: Option<Secret>,
    refresh_token: Option<Secret>,
    expires_in: Option<u32>,
    /// GitHub refuses with a 200.
    error: Option<String>,
}

impl OAuth {
    pub(crate) fn new(config: &ForgeConfig, client: &reqwest::Client, provider: &'static Provider) -> Option<Self> {
        let (client_id, client_secret) = config.oauth_client_id.clone().zip(config.oauth_client_secret.clone())?;
        Some(Self { site: Api::new(client, config.url.clone()), provider, client_id, client_secret })
    }

    /// Gives the address to send the browser to. The forge sends it back to `redirect` with `code` and `state`.
    pub fn begin(&self, redirect: &Url) -> Result<(Url, Login)> {
        let login = Login { state: random()?, verifier: random()? };
        let challenge = URL_SAFE_NO_PAD.encode(digest(&SHA256, login.verifier.expose().as_bytes()));
        let mut url = below(self.site.root(), self.provider.authorize_path.split('/'));
        url.query_pairs_mut()
            .append_pair("client_id", &self.client_id)
            .append_pair("redirect_uri", redirect.as_str())
            .append_pair("response_type", "code")
            .append_pair("state", login.state.expose())
            .append_pair("code_challenge", &challenge)
            .append_pair("code_challenge_method", "S256")
            .extend_pairs(self.provider.scope.map(|scope| ("scope", scope)));
        Ok((url, login))
    }

    /// Takes the `state` and `code` that the browser came back with.
    pub async fn exchange(&self, login: &Login, state: &str, code: &str, redirect: &Url) -> Result<UserTokens> {
        if verify_slices_are_equal(login.state.expose().as_bytes(), state.as_bytes()).is_err() {
            return Err(ForgeError::Unauthorized("this sign-in was not begun in this browser".to_owned()));
        }
        self.request(&[
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", login.verifier.expose()),
            ("redirect_uri", redirect.as_str()),
        ])
        .await
    }

    /// GitLab and GitHub revoke the old tokens, so refresh one at a time for each person.
    pub async fn refresh(&self, refresh_token: &Secret) -> Result<UserTokens> {
        self.request(&[("grant_type", "refresh_token"), ("refresh_token", refresh_token.expose())]).await
    }

    async fn request(&self, grant: &[(&'static str, &str)]) -> Result<UserTokens> {
        let client = [("client_id", self.client_id.as_str()), ("client_secret", self.client_secret.expose())];
        let fields = client.iter().chain(grant).map(|(name, value)| (*name, (*value).to_owned())).collect();
        let reply = self.site.at(self.provider.token_path.split('/')).post_form(fields).json::<TokenReply>().await;
        let reply = reply.map_err(|error| match error {
            // A grant that is spent or revoked is a 400.
            ForgeError::Permanent(message) => ForgeError::Unauthorized(message),
            other => other,
        })?;
        let Some(access) = reply.access_token else {
            let reason = one_line(reply.error.as_deref().unwrap_or("no reason given"), 100);
            return Err(ForgeError::Unauthorized(format!("the forge gave no token: {reason}")));
        };
        let expires_in = reply.expires_in.map(|seconds| Duration::from_secs(seconds.into()));
        Ok(UserTokens { access, refresh: reply.refresh_token, expires_in })
    }
}

fn random() -> Result<Secret> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| ForgeError::Transient("the system gave no random bytes".into()))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes).into())
}
