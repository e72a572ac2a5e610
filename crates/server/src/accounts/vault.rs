//! People's forge tokens as they are stored: encrypted, with a key that is in no database or backup.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use chrono::{TimeDelta, Utc};
use coverline_core::Time;
use coverline_forge::{Secret, UserTokens};
use serde::{Deserialize, Serialize};

use crate::app::config::Config;
use crate::app::error::Result;
use crate::app::secrets;

/// So that a token does not expire on its way to the forge.
const MARGIN: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    access: String,
    refresh: Option<String>,
    expires_at: Option<Time>,
}

impl From<UserTokens> for Tokens {
    fn from(tokens: UserTokens) -> Self {
        Self {
            access: tokens.access.expose().to_owned(),
            refresh: tokens.refresh.map(|token| token.expose().to_owned()),
            expires_at: tokens.expires_in.map(|lifetime| Utc::now() + lifetime),
        }
    }
}

impl Tokens {
    pub fn access(&self) -> Secret {
        self.access.as_str().into()
    }

    pub fn refresh(&self) -> Option<Secret> {
        self.refresh.as_deref().map(Secret::from)
    }

    pub fn have_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at < Utc::now() + MARGIN)
    }
}

/// The key of one person, so that tokens moved to another's row do not open.
pub struct Vault(LessSafeKey);

impl Vault {
    /// `None` unless the forge is configured for sign-in.
    pub fn of(config: &Config, forge: &str, forge_user_id: i64) -> Option<Self> {
        let client_secret = config.forges.get(forge)?.oauth_client_secret.as_ref()?;
        let secret = config.accounts.secret_key.as_ref().unwrap_or(client_secret);
        let root = Salt::new(HKDF_SHA256, b"coverline forge tokens").extract(secret.expose().as_bytes());
        let owner = [&forge_user_id.to_be_bytes(), forge.as_bytes()];
        Some(Self(LessSafeKey::new(UnboundKey::from(root.expand(&owner, &AES_256_GCM).ok()?))))
    }

    pub fn seal(&self, tokens: &Tokens) -> Result<Vec<u8>> {
        let nonce = secrets::random_bytes();
        let mut text = serde_json::to_vec(tokens).map_err(anyhow::Error::from)?;
        let sealing = self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut text);
        sealing.map_err(anyhow::Error::from)?;
        Ok([&nonce, text.as_slice()].concat())
    }

    pub fn open(&self, sealed: &[u8]) -> Option<Tokens> {
        let (nonce, text) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut text = text.to_vec();
        let text = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut text).ok()?;
        serde_json::from_slice(text).ok()
    }
}
