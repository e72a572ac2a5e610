//! What Coveralls clients call. None of them retries, so under load a request waits rather than fails.

mod envelope;
mod fields;
mod job;
mod repos;
mod webhook;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};

use crate::accounts::{Destination, Sender};
use crate::app::error::{Error, Result};
use crate::app::{App, secrets};

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/jobs", post(job::receive).layer(DefaultBodyLimit::disable()))
        .route("/webhook", post(webhook::finish))
        .route("/rerun_build", get(webhook::recompute).post(webhook::recompute))
        .merge(repos::router())
}

/// A bad token is a 422, because the official client prints the body of no other refusal.
async fn sender(app: &App, token: Option<&str>, destination: Destination) -> Result<Sender> {
    Sender::with_token_or_fork(app, token, destination).await.map_err(|error| match error {
        Error::Unauthorized(message) => Error::Invalid(format!("{message} Clients read it from COVERALLS_REPO_TOKEN.")),
        Error::Forbidden(message) if token.is_some_and(secrets::is_upload_token) => Error::Invalid(message),
        other => other,
    })
}
