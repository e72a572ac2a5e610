//! What the administrator's pages show and do.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::{BuildId, Time};
use coverline_store::cleaning::Savings;
use coverline_store::overview::{self, Failure, QueueEntry, RepoStorage};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::forges::resume;
use crate::manage;
use crate::views::storage::Storage;
use crate::web::access::Administrator;
use crate::web::input::Json;

const MOST_LISTED: u32 = 1000;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_queue))
        .routes(routes!(retry_queue))
        .routes(routes!(list_failed_builds))
        .routes(routes!(retry_failed_builds))
        .routes(routes!(list_failed_deliveries))
        .routes(routes!(retry_failed_deliveries))
        .routes(routes!(get_storage))
}

#[derive(Serialize, ToSchema)]
struct QueueView {
    /// How much work is due or under way.
    depth: u64,
    /// How long the oldest has been due.
    oldest_seconds: u64,
    /// How much has failed and will be tried again.
    retrying: u64,
    /// Up to 1000, those that have failed first.
    entries: Vec<QueueEntryView>,
}

#[derive(Serialize, ToSchema)]
struct QueueEntryView {
    #[schema(example = "github/acme/shop")]
    repo: String,
    /// `compute`, `look_up` (asking the forge) or `deliver` (telling it).
    task: String,
    build_id: Option<BuildId>,
    #[schema(value_type = String, format = DateTime)]
    run_at: Time,
    running: bool,
    attempts: i32,
    last_error: Option<String>,
}

impl From<QueueEntry> for QueueEntryView {
    fn from(QueueEntry { repo, task, build_id, run_at, running, attempts, last_error }: QueueEntry) -> Self {
        Self { repo, task, build_id, run_at, running, attempts, last_error }
    }
}

/// Get the work queue
#[utoipa::path(get, path = "/api/v2/admin/queue", responses((status = OK, body = QueueView)))]
async fn get_queue(State(app): State<App>, _: Administrator) -> Result<Json<QueueView>> {
    let db = app.store.pool();
    let (vitals, entries) = tokio::try_join!(overview::vitals(db), overview::queue_entries(db, MOST_LISTED))?;
    let entries = entries.into_iter().map(QueueEntryView::from).collect();
    Ok(Json(QueueView { depth: vitals.due, oldest_seconds: vitals.oldest_seconds, retrying: vitals.retrying, entries }))
}

/// Try at once all work that is waiting after an error
#[utoipa::path(post, path = "/api/v2/admin/queue/retry", responses((status = ACCEPTED)))]
async fn retry_queue(State(app): State<App>, _: Administrator) -> Result<StatusCode> {
    overview::retry_queue(app.store.pool()).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Serialize, ToSchema)]
struct FailureList {
    /// The newest 1000.
    failures: Vec<FailureView>,
}

#[derive(Serialize, ToSchema)]
struct FailureView {
    repo: String,
    build_id: BuildId,
    error: Option<String>,
    /// A build's last upload, or a delivery's last attempt.
    #[schema(value_type = String, format = DateTime)]
    at: Time,
}

impl From<Vec<Failure>> for FailureList {
    fn from(failures: Vec<Failure>) -> Self {
        let view = |Failure { repo, build_id, error, at }| FailureView { repo, build_id, error, at };
        Self { failures: failures.into_iter().map(view).collect() }
    }
}

/// List the builds that could not be computed, in all repositories
#[utoipa::path(get, path = "/api/v2/admin/failed-builds", responses((status = OK, body = FailureList)))]
async fn list_failed_builds(State(app): State<App>, _: Administrator) -> Result<Json<FailureList>> {
    Ok(Json(overview::failed_builds(app.store.pool(), MOST_LISTED).await?.into()))
}

/// List the lookups, statuses and comments that were given up, in all repositories
#[utoipa::path(get, path = "/api/v2/admin/failed-deliveries", responses((status = OK, body = FailureList)))]
async fn list_failed_deliveries(State(app): State<App>, _: Administrator) -> Result<Json<FailureList>> {
    Ok(Json(overview::failed_deliveries(app.store.pool(), MOST_LISTED).await?.into()))
}

/// Try again every lookup, status and comment that was given up
#[utoipa::path(post, path = "/api/v2/admin/failed-deliveries/retry", responses((status = ACCEPTED)))]
async fn retry_failed_deliveries(State(app): State<App>, _: Administrator) -> Result<StatusCode> {
    resume::everything(&app).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Compute every failed build again
#[utoipa::path(post, path = "/api/v2/admin/failed-builds/retry", responses((status = ACCEPTED)))]
async fn retry_failed_builds(State(app): State<App>, _: Administrator) -> Result<StatusCode> {
    manage::retry_failed_builds(&app).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Serialize, ToSchema)]
struct StorageView {
    /// Tables and indexes.
    database_bytes: u64,
    retention: RetentionView,
    /// The largest 1000.
    repos: Vec<RepoStorageView>,
}

/// Sizes are after compression.
#[derive(Serialize, ToSchema)]
struct RepoStorageView {
    repo: String,
    builds: u64,
    coverage_bytes: u64,
    source_bytes: u64,
    /// The builds that would lose detail if retention were applied now.
    expiring_builds: u64,
    /// What that would free.
    freeable_bytes: u64,
}

impl From<(RepoStorage, Savings)> for RepoStorageView {
    fn from((stored, savings): (RepoStorage, Savings)) -> Self {
        let RepoStorage { repo, builds, coverage_bytes, source_bytes, .. } = stored;
        Self {
            repo,
            builds,
            coverage_bytes,
            source_bytes,
            expiring_builds: savings.builds,
            freeable_bytes: savings.bytes,
        }
    }
}

/// The periods that the estimates assume. Null is for ever.
#[derive(Serialize, ToSchema)]
struct RetentionView {
    /// If false, nothing expires, and the periods are a suggestion.
    is_set: bool,
    job_days: Option<i32>,
    pull_request_days: Option<i32>,
    branch_days: Option<i32>,
    default_branch_days: Option<i32>,
}

/// Get the room that the database and each repository take
#[utoipa::path(get, path = "/api/v2/admin/storage", responses((status = OK, body = StorageView)))]
async fn get_storage(State(app): State<App>, _: Administrator) -> Result<Json<StorageView>> {
    let vitals = overview::vitals(app.store.pool()).await?;
    let Storage { is_retention_set, retention, repos } = Storage::of_largest(&app, MOST_LISTED).await?;
    let retention = RetentionView {
        is_set: is_retention_set,
        job_days: retention.job_days.0,
        pull_request_days: retention.pull_request_days.0,
        branch_days: retention.branch_days.0,
        default_branch_days: retention.default_branch_days.0,
    };
    let repos = repos.into_iter().map(RepoStorageView::from).collect();
    Ok(Json(StorageView { database_bytes: vitals.database_bytes, retention, repos }))
}
