//! Passing changed settings on to a repository's current builds, and computing again only those that they affect.
//!
//! A few builds get them in the transaction that made the change. For more there is a task in the queue, which takes the
//! repository's lock for one batch at a time.

use coverline_core::BuildId;
use coverline_core::life::BuildState;
use coverline_store::builds::results::{self, Inputs};
use coverline_store::builds::{current, facts};
use coverline_store::queue::{self, Claim, Priority, Task};
use coverline_store::{Durability, Locked};

use super::settings;
use crate::app::App;
use crate::app::error::Result;
use crate::forges::announce::announce;

/// Builds to a transaction.
pub(super) const BATCH: usize = 25;

/// The subject of a [`Task::Reconfigure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changed {
    Settings = 0,
    /// It can change a build's base as well as its settings.
    DefaultBranch = 1,
}

/// In the transaction that made the change.
pub async fn request(app: &App, tx: &mut Locked, changed: Changed) -> Result<()> {
    if !current::are_at_most(tx, BATCH).await? {
        return enqueue(tx, changed).await;
    }
    let repo = tx.repo;
    let builds = current::all(tx.db(), repo).await?;
    apply(app, tx, &builds, changed).await
}

/// Leaves it all to a worker.
pub async fn enqueue(tx: &mut Locked, changed: Changed) -> Result<()> {
    let (repo, now) = (tx.repo, tx.now);
    Ok(queue::enqueue(tx.db(), repo, Task::Reconfigure, &[changed as i64], now).await?)
}

/// Doing it again, after a crash or a second change, passes over the builds that are up to date.
pub async fn run(app: &App, claim: Claim) -> Result<()> {
    let changed = if claim.subject == Changed::Settings as i64 { Changed::Settings } else { Changed::DefaultBranch };
    let db = app.store.pool_for(Durability::Relaxed);
    // An owner's change takes no repository's lock, so an upload that began before it may still be adding its build.
    app.store.lock(claim.repo_id, Durability::Relaxed).await?.commit().await?;
    for batch in current::all(db, claim.repo_id).await?.chunks(BATCH) {
        let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
        tx.priority = Priority::Recomputation;
        apply(app, &mut tx, batch, changed).await?;
        tx.commit().await?;
        if app.stopping.is_cancelled() {
            claim.finish(db, Some(claim.run_at)).await?;
            return Ok(());
        }
    }
    claim.finish(db, None).await?;
    Ok(())
}

async fn apply(app: &App, tx: &mut Locked, builds: &[BuildId], changed: Changed) -> Result<()> {
    current::give_settings(tx, builds).await?;
    let mut affected = Vec::new();
    for &build in builds {
        let inputs = results::inputs(tx, build).await?;
        let Some(inputs) = inputs.filter(|inputs| inputs.stored.build.expired.is_none()) else { continue };
        if changed == Changed::DefaultBranch || !update_in_place(app, tx, &inputs).await? {
            affected.push(build);
        }
    }
    Ok(facts::recompute(tx, &affected).await?)
}

/// Returns false if the build's results could change, so that it must be computed again.
async fn update_in_place(app: &App, tx: &mut Locked, inputs: &Inputs) -> Result<bool> {
    let (build, was) = (&inputs.stored.build, &inputs.stored.status);
    // Any other may be in a worker's hands, with settings that its stored status does not show yet.
    if build.state != BuildState::Complete {
        return Ok(false);
    }
    let now = settings::resolve(tx, inputs).await?;
    let has_same_mistakes = now.settings_problems == was.settings_problems && now.settings_check == was.settings_check;
    if !has_same_mistakes || now.codeowners != was.codeowners || !now.settings.judges_like(&was.settings) {
        return Ok(false);
    }
    if now.settings != was.settings {
        current::set_judged_by(tx, build.id, &now.settings).await?;
        announce(app, tx, &inputs.stored, build.state).await?;
    }
    Ok(true)
}
