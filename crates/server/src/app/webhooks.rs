//! Where outgoing webhooks may go, and how their addresses and secrets are kept.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::app::error::Result;
use crate::app::sealing::SealingKey;
use crate::app::{App, secrets};

const KEY_PURPOSE: &str = "coverline webhooks";
const STORED_KEY: &str = "webhook_key";

/// The `[webhooks]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhooksConfig {
    /// With none, no webhook can be added and no event is raised.
    pub allow: Vec<Origin>,
}

impl WebhooksConfig {
    /// The error is a sentence that says how to allow the address.
    pub fn check(&self, url: &Url) -> Result<(), String> {
        let Origin(origin) = Origin::of(url);
        if self.allow.iter().any(|allowed| allowed.0 == origin) {
            return Ok(());
        }
        Err(format!("Webhooks may not go to {origin}. The server's config file must list it in `[webhooks] allow`."))
    }
}

/// A scheme, a host and a port, written in one way only.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(pub String);

impl Origin {
    pub fn of(url: &Url) -> Self {
        Self(url.origin().ascii_serialization())
    }
}

impl TryFrom<String> for Origin {
    type Error = &'static str;

    /// A path is refused, because it would seem to narrow what is allowed.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_bare = |url: &Url| url.as_str().trim_end_matches('/') == Self::of(url).0 && !text.contains('*');
        let url = web_address(&text).filter(is_bare);
        url.as_ref().map(Self::of).ok_or("write an origin such as https://hooks.slack.com, with no path or wildcard")
    }
}

pub fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// What is stored encrypted. Whoever has the address of a Slack webhook can post to its channel.
#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub url: Url,
    key: Vec<u8>,
}

impl Endpoint {
    pub fn new(url: Url) -> Self {
        Self { url, key: secrets::random_bytes::<32>().into() }
    }

    /// As Standard Webhooks' libraries take it.
    pub fn secret(&self) -> String {
        format!("whsec_{}", BASE64.encode(&self.key))
    }

    /// The value of the header `webhook-signature`.
    pub fn sign(&self, message_id: &str, timestamp: i64, body: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.key);
        format!("v1,{}", BASE64.encode(hmac::sign(&key, format!("{message_id}.{timestamp}.{body}").as_bytes())))
    }

    pub async fn seal(&self, app: &App) -> Result<Vec<u8>> {
        match configured_key(app) {
            Some(key) => key.seal(self),
            None => stored_key(app).await?.seal(self),
        }
    }

    /// `None` if `secret_key` has changed. What was sealed before there was one still opens.
    pub async fn open(app: &App, sealed: &[u8]) -> Result<Option<Self>> {
        match configured_key(app).and_then(|key| key.open(sealed)) {
            Some(endpoint) => Ok(Some(endpoint)),
            None => Ok(stored_key(app).await?.open(sealed)),
        }
    }
}

fn configured_key(app: &App) -> Option<SealingKey> {
    SealingKey::derive(KEY_PURPOSE, app.config.accounts.secret_key.as_ref()?.expose(), &[])
}

/// Without a `secret_key`, only the database holds something that all servers share and that lasts.
async fn stored_key(app: &App) -> Result<SealingKey> {
    let secret = coverline_store::secrets::get_or_set(app.store.pool(), STORED_KEY, secrets::random_bytes()).await?;
    Ok(SealingKey::derive(KEY_PURPOSE, &hex::encode(secret), &[])
        .ok_or_else(|| anyhow::anyhow!("cannot derive a key"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_the_specifications_test_vector() {
        let key = BASE64.decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let endpoint = Endpoint { url: "https://example.com".parse().unwrap(), key };
        assert_eq!(endpoint.secret(), "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
        let signature = endpoint.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#);
        assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }

    #[test]
    fn an_origin_is_allowed_only_as_a_whole() {
        let read = |origin| toml::from_str::<WebhooksConfig>(&format!("allow = ['{origin}']"));
        let config = read("HTTPS://Hooks.Example.com:443/").unwrap();
        let allows = |url: &str| config.check(&url.parse().unwrap()).is_ok();
        assert!(allows("https://hooks.example.com/a?b"));
        for other in ["http://hooks.example.com", "https://hooks.example.com:8443", "https://hooks.example.com@a.test"]
        {
            assert!(!allows(other), "{other}");
        }
        for wrong in ["hooks.example.com", "https://example.com/hooks", "https://*.example.com", "ftp://example.com"] {
            assert!(read(wrong).is_err(), "{wrong}");
        }
    }
}
