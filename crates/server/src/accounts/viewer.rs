//! Who is asking, and what they may do with a repository.

use std::sync::Arc;

use coverline_core::RepoId;
use coverline_forge::Permission;
use coverline_store::audit::{self, Action};
use coverline_store::owners::{self, Owner};
use coverline_store::repos::{self, Repo};
use coverline_store::{RepoOrOwner, personal_tokens, read_tokens};

use super::sender::WORKFLOW_TOKEN;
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

impl From<Permission> for Access {
    fn from(permission: Permission) -> Self {
        match permission {
            Permission::Admin => Self::Manage,
            Permission::Read => Self::Read,
            Permission::None => Self::None,
        }
    }
}

/// The repositories that a token is for.
#[derive(Clone, Debug)]
pub enum Reach {
    Repo(RepoId),
    Owner(Arc<Owner>),
}

impl Reach {
    fn includes(&self, repo: &Repo) -> bool {
        match self {
            Self::Repo(own) => *own == repo.id,
            Self::Owner(owner) => owner.holds(&repo.forge, &repo.path),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Viewer {
    Stranger,
    Uploader(Reach),
    /// The holder of a read-only token.
    Reader(Reach),
    Person(Arc<Person>),
    Administrator,
}

/// What a request is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// The forge is asked afresh, so that someone whom it has just removed changes nothing.
    Change,
}

/// A chosen token that is shorter than this may be a password rather than random.
const UNGUESSABLE_CHARS: usize = 32;

/// From an address past the limit of wrong tokens, one that could be guessed is never right: else the limit would tell
/// right from wrong as well as any other reply.
pub(super) fn is_administrators_token(app: &App, token: &str) -> bool {
    secrets::hash(token) == app.admin_token
        && (token.trim().chars().count() >= UNGUESSABLE_CHARS || !app.throttle.is_guessing())
}

impl Viewer {
    /// For reading.
    pub async fn access(&self, app: &App, repo: &Repo) -> Result<Access> {
        self.access_for(Intent::Read, app, repo).await
    }

    pub async fn access_for(&self, intent: Intent, app: &App, repo: &Repo) -> Result<Access> {
        let granted = match (self, intent) {
            (Self::Person(person), Intent::Read) => person.permission(app, repo).await?.into(),
            (Self::Person(person), Intent::Change) => person.fresh_permission(app, repo).await?.into(),
            _ => self.access_by_token(repo),
        };
        Ok(if granted < Access::Read && privacy::is_public(app, repo).await { Access::Read } else { granted })
    }

    /// What they may do without the forge's word.
    pub(super) fn access_by_token(&self, repo: &Repo) -> Access {
        match self {
            Self::Administrator => Access::Manage,
            Self::Reader(reach) if reach.includes(repo) => Access::Read,
            Self::Uploader(reach) if reach.includes(repo) => Access::Verdicts,
            Self::Reader(_) | Self::Uploader(_) | Self::Person(_) | Self::Stranger => Access::None,
        }
    }

    /// A token that is wrong, revoked or expired is refused, so that a script learns of it.
    pub async fn with_token(app: &App, token: &str) -> Result<Self> {
        let viewer = Self::identify(app, token).await?;
        if matches!(viewer, None | Some(Self::Stranger)) {
            app.throttle.failed_token()?;
        }
        viewer.ok_or_else(|| {
            Error::Unauthorized("The token is wrong, revoked or expired. Make a new one, or send none.".to_owned())
        })
    }

    /// A fork's job holds a sound token that opens nothing here. It waits for its verdict as a stranger.
    async fn identify(app: &App, token: &str) -> Result<Option<Self>> {
        let (db, hash) = (app.store.pool(), secrets::hash(token));
        if is_administrators_token(app, token) {
            return Ok(Some(Self::Administrator));
        }
        if TokenKind::Personal.is_kind_of(token) {
            let owner = personal_tokens::owner(db, hash).await?;
            return Ok(owner.and_then(|user| Person::of(app, user)).map(Self::Person));
        }
        if TokenKind::OwnerUpload.is_kind_of(token) {
            return Ok(owners::by_upload_token(db, hash)
                .await?
                .map(|owner| Self::Uploader(Reach::Owner(owner.into()))));
        }
        if TokenKind::Read.is_kind_of(token) {
            let reach = match read_tokens::find(db, hash).await? {
                Some(RepoOrOwner::Repo(id)) => Some(Reach::Repo(id)),
                Some(RepoOrOwner::Owner(id)) => owners::by_id(db, id).await?.map(|owner| Reach::Owner(owner.into())),
                None => None,
            };
            return Ok(reach.map(Self::Reader));
        }
        if token.trim().is_empty() || token.starts_with(WORKFLOW_TOKEN) {
            return Ok(Some(Self::Stranger));
        }
        let repo = match ci_jobs::identify(app, token, None).await {
            Ok(Some((repo, _))) => Some(repo),
            Ok(None) => repos::by_upload_token(db, hash).await?,
            Err(Error::Unauthorized(_)) if ci_jobs::is_genuine(app, token).await => return Ok(Some(Self::Stranger)),
            Err(error @ Error::Unauthorized(_)) => return app.throttle.failed_token().and(Err(error)),
            Err(error) => return Err(error),
        };
        Ok(repo.map(|repo| Self::Uploader(Reach::Repo(repo.id))))
    }

    /// Writes what they did to the server's audit log.
    pub async fn record(&self, app: &App, action: Action, detail: &str) -> Result<()> {
        let (user, actor) = match self {
            Self::Person(person) => (Some(person.user.id), person.user.full_name()),
            other => (None, other.name().to_owned()),
        };
        Ok(audit::record_for_server(app.store.pool(), user, &actor, action, detail).await?)
    }

    /// For the record of who did what.
    pub fn name(&self) -> &str {
        match self {
            Self::Stranger => "a stranger",
            Self::Uploader(_) => "an upload token",
            Self::Reader(_) => "a read-only token",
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
