//! Telling the forge: commit statuses, the pull request's comment, and check runs. [`webhooks`] tells everyone else.
//!
//! Publishing a build only marks these places as out of date. What a place should show is worked out when its turn
//! comes, by the one worker that holds its lease, so updates coalesce and none can overtake another.

mod check_run;
mod comment;
mod status;
mod summary;
pub mod webhooks;

use std::time::Duration;

use coverline_core::BuildId;
use coverline_core::figures::Verdict;
use coverline_core::life::BuildState;
use coverline_forge::ForgeError;
use coverline_store::builds::{self, FullBuild};
use coverline_store::forges::deliveries::{self, Delivery, DeliveryKind, DeliveryState, Progress};
use coverline_store::forges::lookups::{self, LookupState};
use coverline_store::queue::Claim;
use coverline_store::{Durability, Locked, repos};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::forges::retry::NextAttempt;
use crate::forges::{Attempt, Failure, Remote, within};

const DELIVERY_TIME: Duration = Duration::from_secs(180);

/// How a delivery ended, if not in an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DeliveryOutcome {
    Sent,
    AlreadyShown,
    NothingToSay,
    /// Its build is not ready, and will ask again.
    Deferred,
}

struct DeliverySender {
    remote: Remote,
    delivery: Delivery,
}

/// A build with what may be said of it now.
struct Subject {
    full: FullBuild,
    /// `Pending` in place of a pass that is in doubt.
    verdict: Verdict,
    /// The forge has not given something that the build needs.
    is_partial: bool,
    /// The forge is no longer being asked for it.
    is_given_up: bool,
}

pub async fn deliver(app: &App, claim: Claim) -> Result<()> {
    let db = app.store.pool_for(Durability::Relaxed);
    let (delivery, repo) =
        (deliveries::by_id(db, claim.repo_id, claim.subject).await?, repos::by_id(db, claim.repo_id).await?);
    let Some((delivery, repo)) = delivery.zip(repo) else {
        claim.finish(db, None).await?;
        return Ok(());
    };
    let earlier_attempts = delivery.progress.attempts;
    let sending = async {
        let sender = DeliverySender { remote: Remote::required(app, &repo)?, delivery };
        match sender.delivery.place.kind {
            DeliveryKind::Status => sender.statuses().await,
            DeliveryKind::Comment => sender.comment().await,
            DeliveryKind::CheckRun => sender.check_run().await,
        }
    };
    let outcome = match within(app, DELIVERY_TIME, sending).await {
        Ok(outcome) => outcome,
        Err(Failure::Forge(error)) => return fail(app, claim, earlier_attempts, &error).await,
        Err(Failure::Own(error)) => return Err(error),
    };
    if outcome == DeliveryOutcome::Sent {
        count("delivered");
    }
    let state = match outcome {
        DeliveryOutcome::Sent | DeliveryOutcome::AlreadyShown => DeliveryState::Delivered,
        DeliveryOutcome::NothingToSay => DeliveryState::Skipped,
        DeliveryOutcome::Deferred => DeliveryState::Pending,
    };
    let tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    finish(tx, claim, &Progress { state, attempts: 0, last_error: None, retry_at: None }).await
}

pub async fn fail(app: &App, claim: Claim, earlier_attempts: i32, error: &ForgeError) -> Result<()> {
    let tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    let NextAttempt { attempts, retry_at } = NextAttempt::of(error, earlier_attempts, tx.now);
    tracing::warn!(%error, ?claim, attempts, "cannot deliver to the forge");
    let (state, outcome) = match (retry_at, error) {
        (None, _) => (DeliveryState::Failed, "failed"),
        (Some(_), ForgeError::RateLimited { .. }) => (DeliveryState::Pending, "rate_limited"),
        (Some(_), _) => (DeliveryState::Pending, "retried"),
    };
    count(outcome);
    finish(tx, claim, &Progress { state, attempts, last_error: Some(error.to_string()), retry_at }).await
}

async fn finish(mut tx: Locked, claim: Claim, progress: &Progress) -> Result<()> {
    if claim.finish(tx.db(), progress.retry_at).await? {
        deliveries::set_progress(&mut tx, claim.subject, progress).await?;
    }
    Ok(tx.commit().await?)
}

fn count(outcome: &'static str) {
    metrics::counter!("coverline_deliveries_total", "outcome" => outcome).increment(1);
}

impl DeliverySender {
    /// `None` while the build is being computed.
    async fn subject(&self, build: BuildId) -> Attempt<Option<Subject>> {
        let db = self.remote.app.store.pool();
        let lookup_state = async || -> Result<LookupState> {
            let lookup = lookups::get(db, self.delivery.repo_id, build).await?;
            Ok(lookup.map_or(LookupState::Answered, |lookup| lookup.state))
        };
        // On both sides, because an answer may come in between, and so may a computation that finds a text missing.
        let before = lookup_state().await?;
        let full = builds::by_id(db, build).await?.filter(|full| full.build.state != BuildState::Processing);
        let after = lookup_state().await?;
        let is_partial = before != LookupState::Answered || after != LookupState::Answered;
        Ok(full.map(|full| {
            // Even with no check a pass may be due to what is missing, since the settings file can be.
            let is_in_doubt = is_partial && full.build.verdict() == Verdict::Passed && full.build.summary.is_some();
            let verdict = if is_in_doubt { Verdict::Pending } else { full.build.verdict() };
            Subject { full, verdict, is_partial, is_given_up: after == LookupState::Abandoned }
        }))
    }

    /// The commit or the pull request.
    fn about<T: std::str::FromStr>(&self) -> Attempt<T> {
        let subject = &self.delivery.place.subject;
        Ok(subject.parse().map_err(|_| Error::Other(anyhow::anyhow!("{subject:?} names no place on a forge")))?)
    }

    fn shown<T: DeserializeOwned + Default>(&self) -> T {
        T::deserialize(&self.delivery.shown).unwrap_or_default()
    }

    async fn set_shown(&self, shown: &(impl Serialize + Sync)) -> Attempt<()> {
        Ok(deliveries::set_shown(self.remote.app.store.pool(), &self.delivery, &serde_json::json!(shown)).await?)
    }
}
