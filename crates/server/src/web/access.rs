//! Access is an extractor: a handler cannot name a repository or a build without the check.
//!
//! A build comes from the route's `{build_id}`. A repository comes from its `{repo_id}`, or from a [`RepoName`] among
//! the request's extensions.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use coverline_core::{BuildId, RepoId};
use coverline_store::audit::Action;
use coverline_store::builds::{self, FullBuild};
use coverline_store::repos::{self, Repo};

use crate::accounts::{Access, Intent, Person, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct RepoName {
    pub forge: String,
    pub path: String,
}

/// A repository or a build on which the viewer has at least the access `NEEDED`.
pub struct Granted<T, const NEEDED: u8> {
    pub item: T,
    pub viewer: Viewer,
    pub access: Access,
}

pub type VisibleRepo = Granted<Repo, { Access::Read as u8 }>;
pub type ManagedRepo = Granted<Repo, { Access::Manage as u8 }>;
/// For a build's figures without its source, which an uploader needs in order to wait for the verdict.
pub type AwaitedBuild = Granted<FullBuild, { Access::Verdicts as u8 }>;
pub type VisibleBuild = Granted<FullBuild, { Access::Read as u8 }>;
pub type ManagedBuild = Granted<FullBuild, { Access::Manage as u8 }>;

/// Something that belongs to a repository, and that a route can name.
pub trait Guarded: Sized + Send + Sync {
    const NOUN: &str;
    /// Whether [`Access::Verdicts`] shows it, so that a refusal need not hide it.
    const HAS_VERDICT: bool = false;

    fn named_by(parts: &mut Parts, app: &App) -> impl Future<Output = Result<Option<Self>>> + Send;

    fn repo(&self) -> &Repo;
}

impl Guarded for Repo {
    const NOUN: &str = "repository";

    async fn named_by(parts: &mut Parts, app: &App) -> Result<Option<Self>> {
        Ok(match (id_in_path(parts, "repo_id").await, parts.extensions.get::<RepoName>()) {
            (Some(id), _) => repos::by_id(app.store.pool(), RepoId(id)).await?,
            (None, Some(name)) => repos::by_name(app.store.pool(), &name.forge, &name.path).await?,
            (None, None) => None,
        })
    }

    fn repo(&self) -> &Repo {
        self
    }
}

impl Guarded for FullBuild {
    const NOUN: &str = "build";
    const HAS_VERDICT: bool = true;

    async fn named_by(parts: &mut Parts, app: &App) -> Result<Option<Self>> {
        let Some(id) = id_in_path(parts, "build_id").await else { return Ok(None) };
        Ok(builds::by_id(app.store.pool_for_lookups(), BuildId(id)).await?)
    }

    fn repo(&self) -> &Repo {
        &self.repo
    }
}

pub(super) async fn id_in_path(parts: &mut Parts, name: &str) -> Option<i64> {
    let params = RawPathParams::from_request_parts(parts, &()).await.ok()?;
    params.iter().find(|(key, _)| *key == name)?.1.parse().ok()
}

impl<T: Guarded, const NEEDED: u8> Granted<T, NEEDED> {
    /// For reading an item that the route names in some other way.
    pub async fn check(app: &App, viewer: Viewer, item: Option<T>) -> Result<Self> {
        Self::check_for(Intent::Read, app, viewer, item).await
    }

    pub async fn check_for(intent: Intent, app: &App, viewer: Viewer, item: Option<T>) -> Result<Self> {
        let access = match &item {
            Some(item) => viewer.access_for(intent, app, item.repo()).await?,
            None => Access::None,
        };
        if let Some(item) = item.filter(|_| access as u8 >= NEEDED) {
            return Ok(Self { item, viewer, access });
        }
        if let Viewer::Person(person) = &viewer {
            person.require_forge(app).await?;
        }
        Err(match access {
            Access::Read => viewer.refusal("Only the repository's maintainers can do this."),
            Access::Verdicts if T::HAS_VERDICT => viewer.refusal(
                "An upload token can read only a build's figures and verdict. Use the token of someone who may do this.",
            ),
            _ => Error::NotFound(T::NOUN),
        })
    }
}

impl<T: Guarded, const NEEDED: u8> FromRequestParts<App> for Granted<T, NEEDED> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let viewer = Viewer::from_request_parts(parts, app).await?;
        let intent = if parts.method.is_safe() { Intent::Read } else { Intent::Change };
        Self::check_for(intent, app, viewer, T::named_by(parts, app).await?).await
    }
}

/// Taking it is the check, and puts a request for a change in the audit log.
pub struct Administrator;

impl FromRequestParts<App> for Administrator {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Viewer::from_request_parts(parts, app).await? {
            Viewer::Administrator => record_change(parts, app).await.map(|()| Self),
            viewer => Err(viewer.refusal("Only the administrator can do this.")),
        }
    }
}

/// The same outside the API, where what others may not see does not exist.
pub struct AdministratorOrNotFound;

impl FromRequestParts<App> for AdministratorOrNotFound {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Viewer::from_request_parts(parts, app).await? {
            Viewer::Administrator => record_change(parts, app).await.map(|()| Self),
            _ => Err(Error::NotFound("page")),
        }
    }
}

async fn record_change(Parts { method, uri, .. }: &Parts, app: &App) -> Result<()> {
    if method.is_safe() {
        return Ok(());
    }
    Viewer::Administrator.record(app, Action::AdminRequest, &format!("Sent {method} {}.", uri.path())).await
}

/// Someone who has signed in through a forge, or who sends a personal token.
pub struct SignedIn(pub Arc<Person>);

impl FromRequestParts<App> for SignedIn {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Viewer::from_request_parts(parts, app).await? {
            Viewer::Person(person) => Ok(Self(person)),
            viewer => Err(viewer.refusal("This is for people with an account on a forge.")),
        }
    }
}
