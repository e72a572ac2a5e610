//! `/healthz` and `/metrics`.

use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use axum::routing::get;
use coverline_store::{StoreError, overview};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::time::{sleep, timeout};

use crate::app::error::{Error, Result};
use crate::app::{App, secrets};
use crate::web::access::AdministratorOrNotFound;
use crate::web::credentials;

/// Shorter than probes and scrapers wait, so that they get an answer while the database hangs.
const DATABASE_PATIENCE: Duration = Duration::from_secs(4);
const UPKEEP: Duration = Duration::from_secs(10);
const BUCKET_SECONDS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let builder = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS).expect("there are buckets");
    let handle = builder.install_recorder().expect("nothing else installs a recorder");
    describe_counter!("coverline_http_requests_total", "Requests answered, by the class of their status");
    describe_histogram!("coverline_http_request_seconds", "The time from a request's head to its reply's");
    describe_counter!("coverline_throttled_total", "Requests refused by a rate limit");
    describe_counter!("coverline_uploads_total", "Jobs received: new ones, and repeats of earlier ones");
    describe_histogram!("coverline_compute_seconds", "The time to compute a build once");
    describe_counter!("coverline_work_errors_total", "Attempts at queued work that failed");
    describe_counter!("coverline_webhook_attempts_total", "Attempts to send an event to an outgoing webhook");
    describe_counter!("coverline_deliveries_total", "Attempts to send a status or a comment to a forge");
    describe_gauge!("coverline_queue_depth", "Work that is due or under way");
    describe_gauge!("coverline_queue_oldest_seconds", "How long the oldest work has been due");
    describe_gauge!("coverline_queue_retrying", "Work that has failed and will be tried again");
    describe_gauge!("coverline_failed_builds", "Builds that could not be computed");
    describe_gauge!("coverline_failed_deliveries", "Lookups on a forge and deliveries to it that were given up");
    describe_gauge!("coverline_database_up", "Whether the database answered for this scrape");
    describe_gauge!("coverline_database_bytes", "The size of Coverline's tables and indexes");
    describe_gauge!("coverline_build_info", "Always 1, with Coverline's version as a label");
    gauge!("coverline_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
    handle
});

/// What is counted before this is lost.
pub fn start_recording() {
    LazyLock::force(&METRICS);
}

pub fn router() -> Router<App> {
    Router::new().route("/healthz", get(health)).route("/metrics", get(scrape))
}

/// Keeps the memory of histograms and rate limits bounded, whether or not anything scrapes.
pub async fn upkeep(app: App) {
    while app.stopping.run_until_cancelled(sleep(UPKEEP)).await.is_some() {
        METRICS.run_upkeep();
        app.throttle.forget_idle();
    }
}

pub fn count_request(status: StatusCode, elapsed: Duration) {
    let class = match status.as_u16() {
        ..300 => "2xx",
        300..400 => "3xx",
        400..500 => "4xx",
        500.. => "5xx",
    };
    counter!("coverline_http_requests_total", "status" => class).increment(1);
    histogram!("coverline_http_request_seconds").record(elapsed);
}

async fn promptly<T>(query: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    timeout(DATABASE_PATIENCE, query).await.unwrap_or(Err(sqlx::Error::PoolTimedOut.into()))
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    promptly(app.store.ping()).await?;
    Ok("ok\n")
}

/// The holder of `metrics.token`, or the administrator. Neither token needs the database.
struct Scraper;

impl FromRequestParts<App> for Scraper {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let expected = app.config.metrics.token.as_ref().map(|token| secrets::hash(token.expose()));
        let given = credentials::token(&parts.headers).filter(|token| !token.trim().is_empty()).map(secrets::hash);
        if expected.is_some() && given == expected {
            return Ok(Self);
        }
        AdministratorOrNotFound::from_request_parts(parts, app).await.map(|_| Self)
    }
}

async fn scrape(State(app): State<App>, _: Scraper) -> impl IntoResponse {
    let vitals = promptly(overview::vitals(app.store.pool())).await;
    gauge!("coverline_database_up").set(u8::from(vitals.is_ok()));
    match vitals {
        Ok(vitals) => {
            gauge!("coverline_queue_depth").set(vitals.due as f64);
            gauge!("coverline_queue_oldest_seconds").set(vitals.oldest_seconds as f64);
            gauge!("coverline_queue_retrying").set(vitals.retrying as f64);
            gauge!("coverline_failed_builds").set(vitals.failed_builds as f64);
            gauge!("coverline_failed_deliveries").set(vitals.given_up as f64);
            gauge!("coverline_database_bytes").set(vitals.database_bytes as f64);
        }
        Err(error) => tracing::warn!(%error, "cannot read the queue's metrics"),
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], METRICS.render())
}
