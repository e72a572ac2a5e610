//! Learning from the forge what an upload left out.
//!
//! A lookup has workers of its own and brings a build's parents, pull request, settings file and teams. Computing
//! waits a moment for it, and then reads the changed paths and texts through a [`Reader`]. If either fails, the build is
//! computed from what there is, and again once the forge answers.

mod ask;
mod changes;
mod reader;
mod record;
mod texts;

use std::time::Duration;

use coverline_core::{BuildId, Time};
use coverline_forge::ForgeError;
use coverline_store::builds::{FullBuild, facts};
use coverline_store::forges::files;
use coverline_store::forges::lookups::{self, Lookup, LookupState};
use coverline_store::queue::Claim;
use coverline_store::{Durability, Locked};

pub use self::reader::Reader;
pub use self::texts::text_on_view;
use super::retry::NextAttempt;
use super::{Failure, Remote, within};
use crate::app::App;
use crate::app::error::Result;

/// The longest that a silent forge delays a build's totals.
const HOLD: Duration = Duration::from_secs(8);
const LOOKUP_TIME: Duration = Duration::from_secs(120);

pub enum Readiness {
    /// With a reader if the repository's forge is configured.
    Ready(Option<Reader>),
    /// The answer wakes the build sooner.
    HeldUntil(Time),
}

/// Whether a build can be computed now. The first call begins its lookup.
pub async fn readiness(app: &App, tx: &mut Locked, full: &FullBuild) -> Result<Readiness> {
    let Some(remote) = Remote::of(app, &full.repo) else { return Ok(Readiness::Ready(None)) };
    let (build, now) = (full.build.id, tx.now);
    Ok(match lookups::get(tx.db(), full.repo.id, build).await? {
        Some(lookup) if lookup.hold_until <= now => {
            Readiness::Ready(Some(Reader::new(remote, &full.build, lookup.state)))
        }
        Some(lookup) => Readiness::HeldUntil(lookup.hold_until),
        None => {
            lookups::put(tx, build, &Lookup::asking(now + HOLD)).await?;
            lookups::enqueue(tx, build, now).await?;
            Readiness::HeldUntil(now + HOLD)
        }
    })
}

pub async fn look_up(app: &App, claim: Claim) -> Result<()> {
    let build = BuildId(claim.subject);
    let answer = match within(app, LOOKUP_TIME, ask::ask(app, claim.repo_id, build)).await {
        Ok(answer) => answer,
        Err(Failure::Forge(error)) => return fail(app, claim, &error).await,
        Err(Failure::Own(error)) => return Err(error),
    };
    let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    let look_again = match answer {
        Some(answer) => record::record(app, &mut tx, build, answer).await?,
        None => None,
    };
    claim.finish(tx.db(), look_again).await?;
    Ok(tx.commit().await?)
}

pub async fn fail(app: &App, claim: Claim, error: &ForgeError) -> Result<()> {
    let build = BuildId(claim.subject);
    let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    let before = current(&mut tx, build).await?;
    // Looking again for news can fail without the build lacking anything.
    let lacks_something = before.state != LookupState::Answered;
    let retry_at = note_failure(&mut tx, build, &before, error, lacks_something).await?;
    if before.hold_until > tx.now || (before.state == LookupState::Asking && retry_at.is_none()) {
        facts::recompute(&mut tx, &[build]).await?;
    }
    claim.finish(tx.db(), retry_at).await?;
    Ok(tx.commit().await?)
}

/// Starts afresh, at a maintainer's request.
pub(super) async fn retry(tx: &mut Locked, build: BuildId) -> Result<()> {
    let now = tx.now;
    if current(tx, build).await?.state != LookupState::Answered {
        lookups::put(tx, build, &Lookup::asking(now)).await?;
    }
    files::forget_missing(tx, build).await?;
    Ok(lookups::enqueue(tx, build, now).await?)
}

async fn current(tx: &mut Locked, build: BuildId) -> Result<Lookup> {
    let (repo, now) = (tx.repo, tx.now);
    Ok(lookups::get(tx.db(), repo, build).await?.unwrap_or_else(|| Lookup::asking(now)))
}

/// Returns when to try again.
async fn note_failure(
    tx: &mut Locked,
    build: BuildId,
    before: &Lookup,
    error: &ForgeError,
    lacks_something: bool,
) -> Result<Option<Time>> {
    let NextAttempt { attempts, retry_at } = NextAttempt::of(error, before.attempts, tx.now);
    tracing::warn!(%error, %build, attempts, "cannot read from the forge");
    let state = match retry_at {
        _ if !lacks_something => LookupState::Answered,
        Some(_) => LookupState::Asking,
        None => LookupState::Abandoned,
    };
    let lookup = Lookup { state, hold_until: tx.now, attempts, last_error: Some(error.to_string()) };
    lookups::put(tx, build, &lookup).await?;
    Ok(retry_at)
}
