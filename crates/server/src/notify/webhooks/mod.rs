//! Sending an event to a webhook, signed as Standard Webhooks says.

mod message;
mod slack;

use std::error::Error as StdError;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use coverline_core::webhooks::{self, DeliveryState};
use coverline_store::Durability;
use coverline_store::queue::Claim;
use coverline_store::webhooks::deliveries::{self, Outgoing, Progress};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, redirect};

use crate::app::App;
use crate::app::error::Result;
use crate::app::webhooks::Endpoint;

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_RETRY_AFTER: TimeDelta = TimeDelta::hours(1);
/// How soon after an earlier event's attempt a later one looks whether it may go.
const FOLLOWING_PAUSE: TimeDelta = TimeDelta::milliseconds(500);

/// Its text is shown to maintainers, so it holds neither the address's path nor the reply's body.
enum SendError {
    Passing { error: String, retry_after: TimeDelta },
    Final(String),
}

pub async fn send(app: &App, claim: Claim) -> Result<()> {
    let db = app.store.pool_for(Durability::Relaxed);
    let Some(outgoing) = deliveries::outgoing(db, claim.repo_id, claim.subject).await? else {
        claim.finish(db, None).await?;
        return Ok(());
    };
    // A recovery that overtook its failure would leave the receiver with the wrong one.
    if let Some(due) = outgoing.earlier_due_at {
        let soon = due.min(Utc::now() + TimeDelta::minutes(1));
        claim.finish(db, Some(soon + FOLLOWING_PAUSE)).await?;
        return Ok(());
    }
    let body = match outgoing.body.clone() {
        Some(body) => body,
        None => {
            let body = message::write(app, &outgoing.delivery, outgoing.format).await?;
            // This waits for the disk, so no crash can take back an event that has been sent.
            deliveries::set_body(app.store.pool(), &outgoing.delivery, &body).await?;
            body
        }
    };
    let outcome = attempt(app, &outgoing, body).await?;
    record(app, claim, outgoing.delivery.progress.attempts + 1, outcome).await
}

/// For an error of the server's own that retries could not mend.
pub async fn fail(app: &App, claim: Claim, reason: &str) -> Result<()> {
    record(app, claim, claim.attempts, Err(SendError::Final(format!("It could not be sent: {reason}.")))).await
}

async fn attempt(app: &App, outgoing: &Outgoing, body: String) -> Result<Result<(), SendError>> {
    let Some(endpoint) = Endpoint::open(app, &outgoing.sealed).await? else {
        let error = "The server's `secret_key` has changed. Restore it, or add the webhook again.";
        return Ok(Err(SendError::Final(error.to_owned())));
    };
    if let Err(refusal) = app.config.webhooks.check(&endpoint.url) {
        return Ok(Err(SendError::Final(refusal)));
    }
    let (id, timestamp) = (&outgoing.delivery.message_id, Utc::now().timestamp());
    let request = client(app)
        .await?
        .post(endpoint.url.clone())
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", endpoint.sign(id, timestamp, &body));
    Ok(request.body(body).send().await.map_err(unanswered).and_then(|reply| judge(&reply)))
}

async fn client(app: &App) -> Result<&Client> {
    let build = || async {
        let agent = concat!("coverline/", env!("CARGO_PKG_VERSION"));
        Client::builder().user_agent(agent).redirect(redirect::Policy::none()).timeout(TIMEOUT).build()
    };
    Ok(app.webhook_client.get_or_try_init(build).await.map_err(anyhow::Error::from)?)
}

fn unanswered(error: reqwest::Error) -> SendError {
    fn innermost(error: &dyn StdError) -> String {
        error.source().map_or_else(|| error.to_string(), innermost)
    }
    let error = if error.is_timeout() {
        format!("It did not answer within {} seconds.", TIMEOUT.as_secs())
    } else {
        format!("It could not be reached: {}.", innermost(&error.without_url()))
    };
    SendError::Passing { error, retry_after: TimeDelta::zero() }
}

fn judge(reply: &Response) -> Result<(), SendError> {
    let seconds = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    let retry_after = TimeDelta::seconds(seconds.unwrap_or(0).into()).min(LONGEST_RETRY_AFTER);
    let error = format!("It answered {}.", reply.status());
    match reply.status() {
        status if status.is_success() => Ok(()),
        status if status.is_redirection() => Err(SendError::Final(format!("{error} Redirects are not followed."))),
        StatusCode::GONE => Err(SendError::Final(error)),
        _ => Err(SendError::Passing { error, retry_after }),
    }
}

async fn record(app: &App, claim: Claim, attempts: i32, outcome: Result<(), SendError>) -> Result<()> {
    let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    let (last_error, retry_at) = match outcome {
        Ok(()) => (None, None),
        Err(SendError::Final(error)) => (Some(error), None),
        Err(SendError::Passing { error, retry_after }) => {
            (Some(error), webhooks::pause_after(attempts).map(|pause| tx.now + pause.max(retry_after)))
        }
    };
    let (state, label) = match (&last_error, retry_at) {
        (None, _) => (DeliveryState::Delivered, "delivered"),
        (Some(_), Some(_)) => (DeliveryState::Pending, "retried"),
        (Some(_), None) => (DeliveryState::Failed, "failed"),
    };
    if let Some(error) = &last_error {
        tracing::warn!(error, ?claim, attempts, "cannot deliver to a webhook");
    }
    metrics::counter!("coverline_webhook_attempts_total", "outcome" => label).increment(1);
    if claim.finish(tx.db(), retry_at).await? {
        deliveries::set_progress(&mut tx, claim.subject, &Progress { state, attempts, last_error, retry_at }).await?;
    }
    Ok(tx.commit().await?)
}
