//! Taking up the lookups and deliveries that were given up, once there is reason to think that they will succeed.

use chrono::{TimeDelta, Utc};
use coverline_store::Durability;
use coverline_store::builds::Build;
use coverline_store::forges::given_up::{self, Selection};

use crate::app::App;
use crate::app::error::Result;

/// Older builds are taken up only when someone asks.
const RECENT: TimeDelta = TimeDelta::days(7);
/// Bounds the calls that one build can cost, where the others go on failing.
const MOST_AFTER_SUCCESS: i64 = 50;

/// At the administrator's request.
pub async fn everything(app: &App) -> Result<()> {
    in_every_repo(app, Selection::default()).await
}

/// A replaced token or address takes effect at a start.
pub async fn after_start(app: App) {
    let recent = Selection { last_upload_after: Some(Utc::now() - RECENT), ..Selection::default() };
    if let Err(error) = in_every_repo(&app, recent).await {
        tracing::warn!(%error, "cannot take up the work with forges that was given up");
    }
}

/// For a build that the forge has answered about and has taken the status of, which shows that the account has access.
/// Only what was given up before the build began is taken up, so that failing work cannot wake itself in a circle.
pub async fn after_success(app: &App, build: &Build) -> Result<()> {
    let mut tx = app.store.lock(build.repo_id, Durability::Relaxed).await?;
    let earlier = Selection {
        last_upload_after: Some(tx.now - RECENT),
        given_up_before: Some(build.created_at),
        most: Some(MOST_AFTER_SUCCESS),
        single_attempt: true,
    };
    given_up::resume(&mut tx, earlier).await?;
    Ok(tx.commit().await?)
}

async fn in_every_repo(app: &App, which: Selection) -> Result<()> {
    let forges: Vec<_> = app.forges.iter().map(|(name, _)| name).collect();
    for repo in given_up::repos(app.store.pool(), &forges).await? {
        let mut tx = app.store.lock(repo, Durability::Flushed).await?;
        given_up::resume(&mut tx, which).await?;
        tx.commit().await?;
    }
    Ok(())
}
