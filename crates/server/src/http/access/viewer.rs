//! Who is asking, and what they may do with a repository.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use coverline_core::RepoId;
use coverline_store::repos::{self, Repo, Visibility};

use crate::app::App;
use crate::error::{Error, Result};
use crate::secrets;

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Access {
    None,
    /// A build's figures and verdict, but no source.
    Verdicts,
    Read,
    Manage,
}

#[derive(Clone, Debug)]
pub enum Viewer {
    Stranger,
    Uploader(RepoId),
    Administrator,
}

impl Viewer {
    pub async fn access(&self, _app: &App, repo: &Repo) -> Result<Access> {
        Ok(match self {
            Self::Administrator => Access::Manage,
            _ if repo.visibility == Visibility::Public => Access::Read,
            Self::Uploader(own) if *own == repo.id => Access::Verdicts,
            Self::Uploader(_) | Self::Stranger => Access::None,
        })
    }

    /// For the record of who did what.
    pub fn name(&self) -> &str {
        match self {
            Self::Stranger => "a stranger",
            Self::Uploader(_) => "an upload token",
            Self::Administrator => "the administrator",
        }
    }

    pub(super) fn refusal(&self, rule: &str) -> Error {
        match self {
            Self::Stranger => {
                Error::Unauthorized(format!("{rule} Sign in, or send a token as `Authorization: Bearer`."))
            }
            _ => Error::Forbidden(rule.to_owned()),
        }
    }
}

/// The token of `Authorization: Bearer` or, as other services' clients send it, `Authorization: token`.
pub(super) fn token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    ["bearer", "token"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(token)
}

impl FromRequestParts<App> for Viewer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Some(hash) = token(&parts.headers).map(secrets::hash) else { return Ok(Self::Stranger) };
        if hash == app.admin_token {
            return Ok(Self::Administrator);
        }
        Ok(repos::by_upload_token(app.store.pool(), hash).await?.map_or(Self::Stranger, |repo| Self::Uploader(repo.id)))
    }
}
