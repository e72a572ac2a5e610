//! Sessions, and the cookies that carry them.

use std::time::Duration;

use axum::http::HeaderMap;
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use coverline_core::UserId;
use coverline_store::audit::Action;
use coverline_store::repos::TokenHash;
use coverline_store::sessions;

use super::Person;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::app::secrets::{self, TokenKind};

const SESSION: Slot = Slot("coverline_session");
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
const ADMINISTRATORS_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// The name of one of our cookies.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub &'static str);

impl Slot {
    pub fn read(self, app: &App, headers: &HeaderMap) -> Option<String> {
        CookieJar::from_headers(headers).get(&self.name(app)).map(|cookie| cookie.value().to_owned())
    }

    pub fn holding(self, app: &App, value: String, lifetime: Duration) -> Cookie<'static> {
        let cookie = Cookie::build((self.name(app), value)).path("/").max_age(lifetime.try_into().unwrap_or_default());
        cookie.http_only(true).same_site(SameSite::Lax).secure(is_https(app)).build()
    }

    pub fn emptied(self, app: &App) -> Cookie<'static> {
        self.holding(app, String::new(), Duration::ZERO)
    }

    /// The prefix keeps a neighbouring subdomain from setting it.
    fn name(self, app: &App) -> String {
        format!("{}{}", if is_https(app) { "__Host-" } else { "" }, self.0)
    }
}

fn is_https(app: &App) -> bool {
    app.public_url.starts_with("https:")
}

/// An administrator's session is stored under a hash that includes their token, so a new token ends it.
pub fn stored_as(app: &App, id: &str) -> TokenHash {
    match TokenKind::AdminSession.is_kind_of(id) {
        true => secrets::hash(&format!("{id} {}", hex::encode(app.admin_token.0))),
        false => secrets::hash(id),
    }
}

/// With no `user` it is the administrator's. It takes the place of the session that the browser had.
pub(super) async fn start(app: &App, headers: &HeaderMap, user: Option<UserId>) -> Result<Cookie<'static>> {
    end(app, headers).await?;
    let (kind, lifetime) = match user {
        Some(_) => (TokenKind::Session, LIFETIME),
        None => (TokenKind::AdminSession, ADMINISTRATORS_LIFETIME),
    };
    let id = secrets::new_token(kind);
    sessions::create(app.store.pool(), stored_as(app, &id), user, lifetime).await?;
    Ok(SESSION.holding(app, id, lifetime))
}

/// Gives the cookie that makes the browser forget it too.
pub async fn end(app: &App, headers: &HeaderMap) -> Result<Cookie<'static>> {
    if let Some(id) = SESSION.read(app, headers) {
        sessions::delete(app.store.pool(), stored_as(app, &id)).await?;
    }
    Ok(SESSION.emptied(app))
}

/// Ends every session of a person, or of the administrator. Personal tokens are not affected.
pub async fn end_all(app: &App, viewer: &Viewer) -> Result<()> {
    match viewer {
        Viewer::Administrator => sessions::delete_administrators(app.store.pool()).await?,
        Viewer::Person(person) => sessions::delete_of_user(app.store.pool(), person.user.id).await?,
        other => return Err(other.refusal("Only someone who is signed in can sign out everywhere.")),
    }
    viewer.record(app, Action::SignedOutEverywhere, "Signed out everywhere.").await
}

/// The secret in the browser's cookie, whether or not it is still a session's.
pub fn id(app: &App, headers: &HeaderMap) -> Option<String> {
    SESSION.read(app, headers)
}

pub async fn viewer(app: &App, headers: &HeaderMap) -> Result<Option<Viewer>> {
    let Some(id) = SESSION.read(app, headers) else { return Ok(None) };
    let (db, stored) = (app.store.pool(), stored_as(app, &id));
    Ok(match TokenKind::AdminSession.is_kind_of(&id) {
        true => sessions::is_administrators(db, stored).await?.then_some(Viewer::Administrator),
        false => sessions::user(db, stored).await?.and_then(|user| Person::of(app, user)).map(Viewer::Person),
    })
}
