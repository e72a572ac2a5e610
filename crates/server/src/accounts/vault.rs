//! People's forge tokens as they are stored: encrypted, with a key that is in no database or backup.

use chrono::{TimeDelta, Utc};
use coverline_core::Time;
use coverline_forge::{Secret, UserTokens};
use serde::{Deserialize, Serialize};

use crate::app::config::Config;
use crate::app::sealing::SealingKey;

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

/// Each person has their own, so that tokens moved to another's row do not open. `None` unless the forge is configured
/// for sign-in.
pub fn key_of(config: &Config, forge: &str, forge_user_id: i64) -> Option<SealingKey> {
    let client_secret = config.forges.get(forge)?.oauth_client_secret.as_ref()?;
    let secret = config.accounts.secret_key.as_ref().unwrap_or(client_secret);
    SealingKey::derive("coverline forge tokens", secret.expose(), &[&forge_user_id.to_be_bytes(), forge.as_bytes()])
}
