//! What maintainers do with a build: deleting a job, computing it again, and waiving its verdict.

use coverline_core::faults::Faults;
use coverline_core::figures::Waiver;
use coverline_core::life::Expiry;
use coverline_core::names::one_line;
use coverline_core::{BuildId, JobId, RepoId};
use coverline_store::audit::{self, Action};
use coverline_store::builds::{self, Build, facts};
use coverline_store::{Durability, Locked, jobs, overview, waivers};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::events;
use crate::forges::announce;

pub async fn delete_job(app: &App, build: &Build, job: JobId, by: &str) -> Result<()> {
    let mut tx = app.store.lock(build.repo_id, Durability::Flushed).await?;
    refuse_if_expired(&mut tx, build.id).await?;
    if !jobs::delete(&mut tx, build.id, job).await? {
        return Err(Error::NotFound("job in this build"));
    }
    audit::record(&mut tx, by, Action::JobDeleted, &format!("Deleted job {job} of {}.", described(build))).await?;
    facts::recompute(&mut tx, &[build.id]).await?;
    Ok(tx.commit().await?)
}

pub async fn recompute(app: &App, repo: RepoId, build: BuildId) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    refuse_if_expired(&mut tx, build).await?;
    facts::recompute(&mut tx, &[build]).await?;
    Ok(tx.commit().await?)
}

pub async fn retry_failed_builds(app: &App) -> Result<()> {
    for (repo, builds) in overview::all_failed_builds(app.store.pool()).await? {
        let mut tx = app.store.lock(repo, Durability::Flushed).await?;
        facts::recompute(&mut tx, &builds).await?;
        tx.commit().await?;
    }
    Ok(())
}

async fn refuse_if_expired(tx: &mut Locked, build: BuildId) -> Result<()> {
    let Some(full) = builds::by_id(tx.db(), build).await? else { return Ok(()) };
    Error::if_expired(&full.build, Expiry::Base).map_err(|why| Error::Conflict(format!("Nothing was changed. {why}")))
}

/// Lets a failed verdict through for the build's head, and for merges of it with no other findings. A new push is judged afresh.
pub async fn waive(app: &App, build: &Build, reason: &str, by: &str) -> Result<()> {
    let reason = one_line(reason, 500);
    if reason.is_empty() {
        return Err(Error::Invalid("A waiver needs a reason.".to_owned()));
    }
    if !build.can_be_waived() {
        let (state, verdict) = (build.state.as_str(), build.verdict().as_str());
        return Err(Error::Conflict(format!(
            "Only a complete build that did not pass can be waived. This one is {state}, and its verdict is {verdict}."
        )));
    }
    let full = builds::by_id(app.store.pool(), build.id).await?.ok_or(Error::NotFound("build"))?;
    let faults = match &full.figures {
        Some(figures) => crate::builds::waivers::to_waive(app, &full, figures).await?,
        None => Faults::default(),
    };
    let mut tx = app.store.lock(build.repo_id, Durability::Flushed).await?;
    audit::record(&mut tx, by, Action::Waived, &format!("Waived the verdict of {}: {reason}", described(build)))
        .await?;
    let waiver = Waiver { reason, by: by.to_owned(), at: tx.now };
    let heads = waivers::set(&mut tx, build.id, &waiver, &faults).await?;
    pass_on_waivers(app, &mut tx, build.id, &heads).await?;
    Ok(tx.commit().await?)
}

pub async fn withdraw_waiver(app: &App, build: &Build, by: &str) -> Result<()> {
    let mut tx = app.store.lock(build.repo_id, Durability::Flushed).await?;
    let heads = waivers::withdraw(&mut tx, build.id).await?;
    pass_on_waivers(app, &mut tx, build.id, &heads).await?;
    audit::record(&mut tx, by, Action::WaiverWithdrawn, &format!("Withdrew the waiver of {}.", described(build)))
        .await?;
    Ok(tx.commit().await?)
}

/// Tells the forge and the webhooks of the build's new verdict, and judges the other merges of these heads again.
async fn pass_on_waivers(app: &App, tx: &mut Locked, build: BuildId, heads: &[String]) -> Result<()> {
    let merges = waivers::dependent_builds(tx, heads, build).await?;
    facts::recompute(tx, &merges).await?;
    let full = builds::by_id(tx.db(), build).await?.ok_or(Error::NotFound("build"))?;
    events::raise(app, tx, build).await?;
    announce::announce(app, tx, &full, full.build.state).await
}

/// With its commit, because the log outlives builds.
fn described(build: &Build) -> String {
    let commit = build.sha.as_ref().map(|sha| format!(" (commit {})", sha.short()));
    format!("build {}{}", build.id, commit.unwrap_or_default())
}
