//! Who a request comes from, as extractors.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH};
use axum::http::request::Parts;
use coverline_core::PullNumber;
use coverline_core::wire::{PULL_REQUEST_HEADER, REPOSITORY_HEADER};
use url::form_urlencoded;

use crate::accounts::{Destination, Sender, Viewer, sessions};
use crate::app::App;
use crate::app::error::{Error, Result};

/// The token of `Authorization: Bearer` or, as other services' clients send it, `Authorization: token`.
pub fn token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    ["bearer", "token"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(token)
}

/// Among a request's extensions, it says that the route refuses forms from other sites.
#[derive(Clone, Copy)]
pub struct OriginIsChecked;

impl FromRequestParts<App> for Viewer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        if let Some(token) = token(&parts.headers) {
            return Self::with_token(app, token).await;
        }
        // Another site can make a browser send its cookie.
        let heeds_cookie = parts.method.is_safe() || parts.extensions.get::<OriginIsChecked>().is_some();
        if heeds_cookie && let Some(viewer) = sessions::viewer(app, &parts.headers).await? {
            return Ok(viewer);
        }
        app.throttle.stranger()?;
        Ok(Self::Stranger)
    }
}

impl Destination {
    /// As Coverline's own protocol gives it: in headers or, for a raw upload, as `repo` in the query.
    fn of(Parts { headers, uri, .. }: &Parts) -> Self {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let in_query = || form_urlencoded::parse(uri.query()?.as_bytes()).find(|(name, _)| name == "repo");
        let bytes = text(CONTENT_LENGTH.as_str()).and_then(|length| length.parse().ok());
        Self {
            repository: text(REPOSITORY_HEADER).map(str::to_owned).or_else(|| Some(in_query()?.1.into_owned())),
            // A fork's request is charged by its length, so one without a length is not taken for a fork's.
            pull: bytes.and(text(PULL_REQUEST_HEADER)).and_then(PullNumber::parse),
            bytes: bytes.unwrap_or_default(),
        }
    }
}

impl FromRequestParts<App> for Sender {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Self::with_token_or_fork(app, token(&parts.headers), Destination::of(parts)).await
    }
}
