//! Signing in: with the administrator's token, or through a forge.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::REFERER;
use axum_extra::extract::cookie::{Cookie, CookieJar};
use coverline_core::names::one_line;
use coverline_forge::{Forge, ForgeError, Login, OAuth};
use coverline_store::audit::Action;
use coverline_store::users::{self, SignIn};
use serde::{Deserialize, Serialize};
use url::Url;

use super::person::unanswered;
use super::sessions::{self, Slot};
use super::vault::{self, Tokens};
use super::viewer::is_administrators_token;
use super::{Person, Viewer};
use crate::app::App;
use crate::app::client::Client;
use crate::app::error::{Error, Result};

const UNDER_WAY: Slot = Slot("coverline_sign_in");
const TIME_TO_CONSENT: Duration = Duration::from_secs(15 * 60);
/// Even when it is encoded twice, it leaves the cookie within what browsers keep.
const MAX_NEXT_BYTES: usize = 700;

/// Where to go after signing in: always a path on this server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Next(String);

impl Next {
    /// The page of this server that the browser came from.
    pub fn referrer(app: &App, headers: &HeaderMap) -> Option<Self> {
        let path = headers.get(REFERER)?.to_str().ok()?.strip_prefix(&app.public_url)?;
        (!path.starts_with("/-/log")).then(|| path.to_owned().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Next {
    fn default() -> Self {
        Self("/".to_owned())
    }
}

impl From<String> for Next {
    fn from(path: String) -> Self {
        // Browsers read `\` as `/` and skip tabs, either of which could make `//host`.
        let is_plain =
            path.len() <= MAX_NEXT_BYTES && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && path.starts_with('/') && !path.starts_with("//") { Self(path) } else { Self::default() }
    }
}

pub async fn as_administrator(app: &App, headers: &HeaderMap, token: &str) -> Result<Cookie<'static>> {
    if !is_administrators_token(app, token) {
        app.throttle.failed_token()?;
        return Err(Error::Unauthorized(
            "That is not the administrator's token. It is the value of COVERLINE_ADMIN_TOKEN, or else the one that the \
             server made when it first started."
                .to_owned(),
        ));
    }
    let from = Client::current().map(|client| format!(" from {}", client.address)).unwrap_or_default();
    Viewer::Administrator.record(app, Action::SignedIn, &format!("Signed in{from}.")).await?;
    sessions::start(app, headers, None).await
}

/// What the browser holds while it is away at the forge.
#[derive(Serialize, Deserialize)]
struct UnderWay {
    forge: String,
    state: String,
    verifier: String,
    next: Next,
}

/// What the forge sends the browser back with. There is no `code` if consent was refused.
#[derive(Deserialize)]
pub struct Callback {
    code: Option<String>,
    #[serde(default)]
    state: String,
}

/// A forge that people can sign in through.
pub struct Provider<'a> {
    app: &'a App,
    name: &'a str,
    forge: &'a Arc<dyn Forge>,
    oauth: &'a OAuth,
    /// Each forge has its own, so that one forge's code is never sent to another.
    callback: Url,
}

impl<'a> Provider<'a> {
    pub fn named(app: &'a App, name: &'a str) -> Result<Self> {
        let found = app.forges.get(name).and_then(|forge| Some((forge, forge.oauth()?)));
        let (forge, oauth) = found.ok_or(Error::NotFound("forge to sign in through"))?;
        let callback = format!("{}/-/login/{name}/callback", app.public_url).parse().map_err(anyhow::Error::from)?;
        Ok(Self { app, name, forge, oauth, callback })
    }

    /// Gives the address to send the browser to.
    pub fn begin(&self, next: Next) -> Result<(Cookie<'static>, Url)> {
        let (url, login) = self.oauth.begin(&self.callback).map_err(unanswered)?;
        let (state, verifier) = (login.state.expose().to_owned(), login.verifier.expose().to_owned());
        let under_way = UnderWay { forge: self.name.to_owned(), state, verifier, next };
        let value = serde_urlencoded::to_string(under_way).map_err(anyhow::Error::from)?;
        Ok((UNDER_WAY.holding(self.app, value, TIME_TO_CONSENT), url))
    }

    pub fn is_under_way(&self, headers: &HeaderMap) -> bool {
        self.under_way(headers).is_some()
    }

    fn under_way(&self, headers: &HeaderMap) -> Option<UnderWay> {
        let held: UnderWay = serde_urlencoded::from_str(&UNDER_WAY.read(self.app, headers)?).ok()?;
        (held.forge == self.name).then_some(held)
    }

    pub async fn complete(&self, headers: &HeaderMap, callback: Callback) -> Result<(CookieJar, Next)> {
        let Self { app, name, .. } = *self;
        let UnderWay { state, verifier, next, .. } = self.under_way(headers).ok_or_else(|| {
            failed(&format!("it took too long, or was not begun in this browser at {}", app.public_url))
        })?;
        let code = callback.code.ok_or_else(|| failed("the forge did not give its consent"))?;
        let login = Login { state: state.into(), verifier: verifier.into() };
        let tokens = self.oauth.exchange(&login, &callback.state, &code, &self.callback).await.map_err(refused)?;
        let account = self.forge.user(&tokens.access).await.map_err(refused)?;

        // A grant that was revoked unnoticed ends its sessions and tokens now, before the new one can stand in for it.
        let known = users::find(app.store.pool(), name, account.id).await?;
        if let Some(earlier) = known.and_then(|user| Person::of(app, user)) {
            match earlier.confirm_grant(app).await {
                Ok(()) | Err(Error::Unauthorized(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let key = vault::key_of(&app.config, name, account.id).ok_or(Error::NotFound("forge to sign in through"))?;
        let (login, forge_tokens) = (&one_line(&account.login, 200), &key.seal(&Tokens::from(tokens))?);
        let person = SignIn { forge: name, forge_user_id: account.id, login, forge_tokens };
        let user = users::sign_in(app.store.pool(), &person).await?;
        let session = sessions::start(app, headers, Some(user)).await?;
        Ok((CookieJar::new().add(UNDER_WAY.emptied(app)).add(session), next))
    }
}

fn failed(cause: &str) -> Error {
    Error::Unauthorized(format!("The sign-in failed: {cause}. Sign in again."))
}

fn refused(error: ForgeError) -> Error {
    match error {
        ForgeError::Unauthorized(cause) => failed(&cause),
        other => unanswered(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn next_never_leaves_this_server() {
        for path in ["/", "/builds/7/source?filename=a%20b.py#L3", "/github/acme/shop"] {
            assert_eq!(Next::from(path.to_owned()).as_str(), path);
        }
        for path in ["", "https://example.com", "//example.com", "/\\example.com", "/\t/example.com", "/a\r\nb: c"] {
            assert_eq!(Next::from(path.to_owned()).as_str(), "/", "{path:?}");
        }
    }
}
