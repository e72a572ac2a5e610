//! Reading builds, and what a maintainer can do to one.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::{BranchName, BuildId, JobId, PullNumber, Sha};
use coverline_store::builds::{self, Filter, FullBuild};
use coverline_store::imports;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::query::{blank_as_none, sought_branch};
use crate::manage;
use crate::views::build_view::{BuildBrief, BuildView};
use crate::views::insights::cut_page;
use crate::web::access::{AwaitedBuild, ManagedBuild, VisibleRepo};
use crate::web::input::{Json, Path, Query};

const MAX_WAIT_SECONDS: u64 = 60;
/// In case a notice is lost.
const RECHECK: Duration = Duration::from_secs(1);
const PAGE: u32 = 100;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_builds))
        .routes(routes!(get_build))
        .routes(routes!(recompute_build))
        .routes(routes!(waive_build, withdraw_waiver))
        .routes(routes!(delete_job))
}

#[derive(Deserialize, IntoParams)]
struct ListQuery {
    /// The tested commit or the pull request's head: seven digits or more.
    #[serde(default, deserialize_with = "blank_as_none")]
    commit: Option<Sha>,
    #[serde(default, deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    #[serde(default, deserialize_with = "blank_as_none")]
    pull_request: Option<PullNumber>,
    /// `#103` for a pull request, a run's number, a commit's first digits, or part of a message or a branch.
    #[serde(default)]
    q: String,
    /// The `next` of the previous page.
    before: Option<BuildId>,
}

#[derive(Serialize, ToSchema)]
struct BuildList {
    builds: Vec<BuildBrief>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<BuildId>,
}

/// List a repository's builds, newest first, and then those that were imported
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/builds", params(("repo_id" = i64, Path), ListQuery), responses((status = OK, body = BuildList)))]
async fn list_builds(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(query): Query<ListQuery>,
) -> Result<Json<BuildList>> {
    let ListQuery { commit, branch, pull_request, q, before } = query;
    let filter = Filter { commit: commit.as_ref(), branch: branch.as_ref(), pull_request, search: q.trim(), before };
    let mut builds = imports::list_after_uploads(app.store.pool(), repo.item.id, filter, PAGE + 1).await?;
    let next = cut_page(&mut builds, PAGE).map(|build| build.id);
    Ok(Json(BuildList { builds: builds.into_iter().map(|build| BuildBrief::new(&app, build)).collect(), next }))
}

#[derive(Deserialize, IntoParams)]
struct WaitQuery {
    /// Hold the reply for up to this many seconds (60 at most) while the build is `open` or `processing`.
    #[serde(default)]
    wait: u64,
}

/// Get a build
#[utoipa::path(get, path = "/api/v2/builds/{build_id}", params(("build_id" = i64, Path), WaitQuery), responses((status = OK, body = BuildView)))]
async fn get_build(
    State(app): State<App>,
    build: AwaitedBuild,
    Query(query): Query<WaitQuery>,
) -> Result<Json<BuildView>> {
    let deadline = Instant::now() + Duration::from_secs(query.wait.min(MAX_WAIT_SECONDS));
    Ok(Json(BuildView::load(&app, settled(&app, build.item, deadline).await?).await?))
}

async fn settled(app: &App, mut full: FullBuild, deadline: Instant) -> Result<FullBuild> {
    let id = full.build.id;
    let mut changes = app.build_changed.subscribe();
    // The build was read before subscribing, so the first look again is at once.
    let mut look_at = Instant::now();
    while !full.build.state.is_settled() && Instant::now() < deadline && !app.stopping.is_cancelled() {
        let changed = async { while changes.recv().await.is_ok_and(|changed| changed != id) {} };
        timeout_at(look_at.min(deadline), changed).await.ok();
        look_at = Instant::now() + RECHECK;
        full = builds::by_id(app.store.pool_for_lookups(), id).await?.ok_or(Error::NotFound("build"))?;
    }
    Ok(full)
}

/// Compute a build again
#[utoipa::path(post, path = "/api/v2/builds/{build_id}/recompute", params(("build_id" = i64, Path)), responses((status = ACCEPTED)))]
async fn recompute_build(State(app): State<App>, build: ManagedBuild) -> Result<StatusCode> {
    manage::recompute(&app, build.item.repo.id, build.item.build.id).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWaiver {
    reason: String,
}

/// Waive a failed verdict for this commit
#[utoipa::path(put, path = "/api/v2/builds/{build_id}/waiver", params(("build_id" = i64, Path)), request_body = NewWaiver, responses((status = NO_CONTENT)))]
async fn waive_build(State(app): State<App>, build: ManagedBuild, Json(waiver): Json<NewWaiver>) -> Result<StatusCode> {
    manage::waive(&app, &build.item.build, &waiver.reason, build.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Withdraw a waiver
#[utoipa::path(delete, path = "/api/v2/builds/{build_id}/waiver", params(("build_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn withdraw_waiver(State(app): State<App>, build: ManagedBuild) -> Result<StatusCode> {
    manage::withdraw_waiver(&app, &build.item.build, build.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a bad job, and compute its build without it
#[utoipa::path(delete, path = "/api/v2/builds/{build_id}/jobs/{job_id}", params(("build_id" = i64, Path), ("job_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn delete_job(
    State(app): State<App>,
    build: ManagedBuild,
    Path(ids): Path<(BuildId, JobId)>,
) -> Result<StatusCode> {
    manage::delete_job(&app, &build.item.build, ids.1, build.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
