//! A build's folders, files and jobs.

use axum::extract::State;
use coverline_core::life::Expiry;
use coverline_core::{BuildId, JobId};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::views::browse::{self, Browse, FileList};
use crate::views::build_view::JobView;
use crate::views::jobs::{self, BuildJob};
use crate::web::access::VisibleBuild;
use crate::web::input::{Json, Path, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_files))
        .routes(routes!(list_jobs))
        .routes(routes!(get_job))
        .routes(routes!(list_job_files))
}

/// List a build's folders and files with their totals
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/files", params(("build_id" = i64, Path), Browse), responses((status = OK, body = FileList)))]
async fn list_files(
    State(app): State<App>,
    build: VisibleBuild,
    Query(asked): Query<Browse>,
) -> Result<Json<FileList>> {
    Error::if_expired(&build.item.build, Expiry::Lines)?;
    Ok(Json(asked.of_build(&app, &build.item, browse::PAGE).await?))
}

#[derive(Serialize, ToSchema)]
struct JobList {
    jobs: Vec<FullJobView>,
}

#[derive(Serialize, ToSchema)]
struct FullJobView {
    #[serde(flatten)]
    job: JobView,
    /// A re-run has taken its place, so it does not count.
    replaced: bool,
    /// One of its flags has `counted = false`.
    uncounted: bool,
    /// Null for a carried job.
    attempt: Option<i32>,
    warnings: Vec<String>,
}

impl From<BuildJob> for FullJobView {
    fn from(BuildJob { job, is_replaced, is_uncounted, attempt, warnings }: BuildJob) -> Self {
        Self { job: job.into(), replaced: is_replaced, uncounted: is_uncounted, attempt, warnings }
    }
}

/// List a build's jobs, replaced ones too
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/jobs", params(("build_id" = i64, Path)), responses((status = OK, body = JobList)))]
async fn list_jobs(State(app): State<App>, build: VisibleBuild) -> Result<Json<JobList>> {
    Ok(Json(JobList { jobs: jobs::all(&app, &build.item).await?.into_iter().map(FullJobView::from).collect() }))
}

/// Get a job
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/jobs/{job_id}", params(("build_id" = i64, Path), ("job_id" = i64, Path)), responses((status = OK, body = FullJobView)))]
async fn get_job(
    State(app): State<App>,
    build: VisibleBuild,
    Path(ids): Path<(BuildId, JobId)>,
) -> Result<Json<FullJobView>> {
    Ok(Json(jobs::one(&app, &build.item, ids.1).await?.into()))
}

/// List a job's folders and files with their totals
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/jobs/{job_id}/files", params(("build_id" = i64, Path), ("job_id" = i64, Path), Browse), responses((status = OK, body = FileList)))]
async fn list_job_files(
    State(app): State<App>,
    build: VisibleBuild,
    Path(ids): Path<(BuildId, JobId)>,
    Query(asked): Query<Browse>,
) -> Result<Json<FileList>> {
    Ok(Json(asked.of_job(&app, &build.item, ids.1).await?))
}
