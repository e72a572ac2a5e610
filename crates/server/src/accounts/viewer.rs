//! Who is asking, and what they may do with a repository.

use std::sync::Arc;

use coverline_core::RepoId;
use coverline_forge::Permission;
use coverline_store::personal_tokens;
use coverline_store::repos::{self, Repo};

use crate::accounts::{Person, ci_jobs};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};
use crate::forges::privacy;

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
    Person(Arc<Person>),
    Administrator,
}

impl Viewer {
    pub async fn access(&self, app: &App, repo: &Repo) -> Result<Access> {
        let granted = match self {
            Self::Administrator => Access::Manage,
            Self::Person(person) => match person.permission(app, repo).await? {
                Permission::Admin => Access::Manage,
                Permission::Read => Access::Read,
                Permission::None => Access::None,
            },
            Self::Uploader(own) if *own == repo.id => Access::Verdicts,
            Self::Uploader(_) | Self::Stranger => Access::None,
        };
        Ok(if granted < Access::Read && privacy::is_public(app, repo).await { Access::Read } else { granted })
    }

    /// A token that is not known makes a stranger.
    pub async fn with_token(app: &App, token: &str) -> Result<Self> {
        let viewer = Self::identify(app, token).await?;
        if matches!(viewer, Self::Stranger) {
            app.throttle.failed_token()?;
        }
        Ok(viewer)
    }

    async fn identify(app: &App, token: &str) -> Result<Self> {
        let (db, hash) = (app.store.pool(), secrets::hash(token));
        if hash == app.admin_token {
            return Ok(Self::Administrator);
        }
        if TokenKind::Personal.is_kind_of(token) {
            let owner = personal_tokens::owner(db, hash).await?;
            return Ok(owner.and_then(|user| Person::of(app, user)).map_or(Self::Stranger, Self::Person));
        }
        let repo = match ci_jobs::identify(app, token).await {
            Ok(Some((repo, _))) => Some(repo),
            Ok(None) => repos::by_upload_token(db, hash).await?,
            Err(Error::Unauthorized(_)) => None,
            Err(error) => return Err(error),
        };
        Ok(repo.map_or(Self::Stranger, |repo| Self::Uploader(repo.id)))
    }

    /// For the record of who did what.
    pub fn name(&self) -> &str {
        match self {
            Self::Stranger => "a stranger",
            Self::Uploader(_) => "an upload token",
            Self::Person(person) => &person.user.login,
            Self::Administrator => "the administrator",
        }
    }

    pub fn refusal(&self, rule: &str) -> Error {
        match self {
            Self::Stranger => {
                Error::Unauthorized(format!("{rule} Sign in, or send a token as `Authorization: Bearer`."))
            }
            _ => Error::Forbidden(rule.to_owned()),
        }
    }
}
