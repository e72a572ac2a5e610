//! Computing a build. It is a function of the build's jobs, base and settings, so doing it again is always safe.
//!
//! Planning and publishing each hold the repository's lock briefly. The long part between them holds nothing, and its
//! results are dropped if the build was asked for again meanwhile.

mod base;
mod between;
mod carry;
mod compare;
mod finding_tests;
mod judge;
mod merge;
mod merged_in;
mod plan;
mod publish;
pub mod reconfigure;
mod samples;
mod settings;

use std::time::Instant;

use coverline_core::life::BuildState;
use coverline_core::{BuildId, Time};
use coverline_store::builds::Status;
use coverline_store::builds::results::{self, NewFigures};
use coverline_store::queue::Claim;
use coverline_store::{Durability, Hold, Locked};

pub use self::between::between;
use self::plan::{Need, Next};
use self::publish::{Publication, publish};
use crate::app::App;
use crate::app::error::Result;
use crate::forges::learn::{self, Readiness};

/// Calls `make_way` once it holds the lock for publishing, so that the repository's next build is taken up meanwhile.
/// It does not if a build is based on this one, since publishing queues that one to go next.
pub async fn compute(app: &App, mut claim: Claim, make_way: impl FnOnce()) -> Result<()> {
    let mut tx = app.store.lock_to_plan(claim.repo_id).await?;
    let (planned, forge) = loop {
        let inputs = results::inputs(&mut tx, BuildId(claim.subject)).await?;
        // The inputs include every request since the claim, so the claim adopts their revision.
        claim.revision = inputs.as_ref().and_then(|inputs| inputs.revision).unwrap_or(claim.revision);
        let Some(inputs) = inputs.filter(|inputs| inputs.stored.build.expired.is_none()) else {
            return put_off(tx, claim, None).await;
        };
        let forge = match learn::readiness(app, &mut tx, &inputs.stored).await? {
            Readiness::Ready(forge) => forge,
            Readiness::HeldUntil(time) => return put_off(tx, claim, Some(time)).await,
        };
        match plan::plan(&mut tx, inputs, claim.priority).await? {
            Next::Compute(planned) => break (planned, forge),
            Next::AwaitBase => return put_off(tx, claim, None).await,
            Next::AwaitUploads => {
                drop(tx);
                tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
            }
            Next::SamplePaths(jobs) => {
                tx.commit().await?;
                return samples::supply(app, claim, &jobs).await;
            }
        }
    };
    let mut publication = planned.publication.clone();
    if planned.need != Need::Nothing {
        tx.commit().await?;
        let started = Instant::now();
        let (results, warnings) = judge::results(app, &planned, forge.as_ref()).await?;
        metrics::histogram!("coverline_compute_seconds").record(started.elapsed());
        publication.status.warnings.extend(warnings);
        publication.status.pending_jobs = None;
        let roots = results.1.roots();
        publication.figures = match planned.need {
            Need::Verdict => NewFigures::Complete(results.into()),
            _ => NewFigures::Provisional(results.into()),
        };
        tx = app.store.lock_to_name(Hold::Builds, claim.repo_id, Durability::Relaxed, &roots).await?;
    }
    if !planned.inputs.has_followers {
        make_way();
    }
    publication.status.warnings.extend(forge.and_then(|forge| forge.warning()));
    publish(app, &mut tx, claim, &planned.inputs.stored, publication).await?;
    Ok(tx.commit().await?)
}

async fn put_off(mut tx: Locked, claim: Claim, until: Option<Time>) -> Result<()> {
    claim.finish(tx.db(), until).await?;
    Ok(tx.commit().await?)
}

/// For an error that retries could not mend. Another upload, or a request to compute again, is a fresh start,
/// also if it came during the last attempt.
pub async fn fail(app: &App, claim: Claim, reason: &str) -> Result<()> {
    let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    if let Some(inputs) = results::inputs(&mut tx, BuildId(claim.subject)).await? {
        let failure = Some(format!("The build could not be computed: {reason}."));
        let status = Status { failure, waiting: None, ..inputs.stored.status.clone() };
        let publication =
            Publication { state: BuildState::Failed, status, figures: NewFigures::Keep, look_again: None };
        publish(app, &mut tx, claim, &inputs.stored, publication).await?;
    }
    Ok(tx.commit().await?)
}
