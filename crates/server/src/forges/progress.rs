//! How a build's dealings with its forge stand, for its page and the API.

use coverline_core::Time;
use coverline_store::Durability;
use coverline_store::builds::FullBuild;
use coverline_store::forges::deliveries::{self, Delivery, DeliveryKind, DeliveryState};
use coverline_store::forges::lookups::{self, Lookup, LookupState};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Remote, announce, learn};
use crate::app::App;
use crate::app::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExchangeKind {
    /// Reading the commit, its pull request and its changed files.
    Lookup,
    Status,
    Comment,
    CheckRun,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExchangeState {
    Pending,
    Done,
    /// There was nothing to say.
    Skipped,
    /// It was given up, until a maintainer asks, the build changes, or the forge is seen to work again.
    Failed,
}

#[derive(Serialize, ToSchema)]
pub struct Exchange {
    pub kind: ExchangeKind,
    pub state: ExchangeState,
    /// Those that have failed.
    pub attempts: i32,
    pub error: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub retry_at: Option<Time>,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Time,
}

/// A build's pages on its forge.
#[derive(Default, Serialize, ToSchema)]
pub struct ForgeLinks {
    pub commit_url: Option<String>,
    pub pull_request_url: Option<String>,
}

impl ForgeLinks {
    pub fn of(app: &App, FullBuild { repo, build, .. }: &FullBuild) -> Option<Self> {
        let Remote { forge, repo, .. } = Remote::of(app, repo)?;
        Some(Self {
            commit_url: build.head().map(|head| forge.commit_url(&repo, head).into()),
            pull_request_url: build.pull_request.map(|number| forge.pull_url(&repo, number).into()),
        })
    }
}

#[derive(Default, Serialize, ToSchema)]
pub struct Deliveries {
    /// Whether the repository's forge is configured. If not, the rest is empty.
    pub connected: bool,
    #[serde(flatten)]
    pub links: ForgeLinks,
    /// Builds of one commit share its status, and those of one pull request its comment.
    pub deliveries: Vec<Exchange>,
}

impl Deliveries {
    pub async fn load(app: &App, full: &FullBuild) -> Result<Self> {
        let Some(forge) = app.forges.get(&full.repo.forge) else { return Ok(Self::default()) };
        let (db, build) = (app.store.pool(), &full.build);
        let lookup = lookups::get(db, build.repo_id, build.id).await?;
        let sent = deliveries::at(db, build.repo_id, &announce::destinations(forge.as_ref(), build)).await?;
        Ok(Self {
            connected: true,
            links: ForgeLinks::of(app, full).unwrap_or_default(),
            deliveries: lookup.map(Exchange::from).into_iter().chain(sent.into_iter().map(Exchange::from)).collect(),
        })
    }
}

/// Reads from the forge again, and sends everything again.
pub async fn retry(app: &App, full: &FullBuild) -> Result<()> {
    if let Some(service) = full.build.imported_from {
        return Err(Error::Imported(service));
    }
    let Some(forge) = app.forges.get(&full.repo.forge) else {
        let name = &full.repo.forge;
        return Err(Error::Conflict(format!(
            "Nothing is delivered until the server's config file has [forges.{name}]."
        )));
    };
    let mut tx = app.store.lock(full.repo.id, Durability::Flushed).await?;
    learn::retry(&mut tx, full.build.id).await?;
    deliveries::ask(&mut tx, full.build.id, &announce::destinations(forge.as_ref(), &full.build), true).await?;
    Ok(tx.commit().await?)
}

impl From<Lookup> for Exchange {
    fn from(Lookup { state, hold_until, attempts, last_error }: Lookup) -> Self {
        let state = match state {
            LookupState::Asking => ExchangeState::Pending,
            LookupState::Answered => ExchangeState::Done,
            LookupState::Abandoned => ExchangeState::Failed,
        };
        let error = last_error.filter(|_| state != ExchangeState::Done);
        let attempts = if error.is_some() { attempts } else { 0 };
        // Every answer and every failure ends the hold anew.
        let updated_at = hold_until.min(chrono::Utc::now());
        Self { kind: ExchangeKind::Lookup, state, attempts, error, retry_at: None, updated_at }
    }
}

impl From<Delivery> for Exchange {
    fn from(Delivery { place, progress, updated_at, .. }: Delivery) -> Self {
        let kind = match place.kind {
            DeliveryKind::Status => ExchangeKind::Status,
            DeliveryKind::Comment => ExchangeKind::Comment,
            DeliveryKind::CheckRun => ExchangeKind::CheckRun,
        };
        let state = match progress.state {
            DeliveryState::Pending => ExchangeState::Pending,
            DeliveryState::Delivered => ExchangeState::Done,
            DeliveryState::Skipped => ExchangeState::Skipped,
            DeliveryState::Failed => ExchangeState::Failed,
        };
        Self {
            kind,
            state,
            attempts: progress.attempts,
            error: progress.last_error,
            retry_at: progress.retry_at,
            updated_at,
        }
    }
}
