//! A branch's trend, hot spots, debt, flaky lines and file histories.

use axum::extract::State;
use chrono::{DateTime, Utc};
use coverline_core::compare::TextChange;
use coverline_core::import::Service;
use coverline_core::series::{Metric, Series};
use coverline_core::{BranchName, BuildId, Count, Label, Sha, Team, Totals};
use coverline_store::builds::Build;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::app::query::{blank_as_none, sought_branch};
use crate::views::insights::OnBranch;
use crate::views::insights::debt::{Debt, DebtQuery};
use crate::views::insights::file_history::{Earlier, Version};
use crate::views::insights::flaky::FlakyLines;
use crate::views::insights::hotspots::Hotspots;
use crate::views::insights::trend::{Period, Range};
use crate::web::access::VisibleRepo;
use crate::web::input::{Json, Query};

const HOTSPOTS: usize = 100;
const DEBT_FINDINGS: usize = 500;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_trend))
        .routes(routes!(list_hotspots))
        .routes(routes!(get_debt))
        .routes(routes!(list_flaky_lines))
        .routes(routes!(get_file_history))
}

#[derive(Deserialize, IntoParams)]
struct OfBranch {
    /// Without it, the default branch.
    #[serde(default, deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
}

#[derive(Serialize, ToSchema)]
struct Moment {
    build_id: BuildId,
    sha: Option<Sha>,
    /// Its place on a time axis: the commit's date where that is known, and else `created_at`.
    dated_at: DateTime<Utc>,
    /// The time of the first upload.
    created_at: DateTime<Utc>,
}

impl From<Build> for Moment {
    fn from(build: Build) -> Self {
        Self { build_id: build.id, dated_at: build.dated_at(), sha: build.sha, created_at: build.created_at }
    }
}

#[derive(Deserialize, IntoParams)]
struct TrendQuery {
    #[serde(default)]
    #[param(inline)]
    range: Range,
    /// With `to`, the first and the last build, in place of `range`.
    from: Option<BuildId>,
    to: Option<BuildId>,
    #[serde(default)]
    #[param(inline)]
    metric: Metric,
    #[serde(default, deserialize_with = "blank_as_none")]
    flag: Option<Label>,
    #[serde(default, deserialize_with = "blank_as_none")]
    component: Option<Label>,
    #[serde(default, deserialize_with = "blank_as_none")]
    team: Option<Team>,
}

#[derive(Serialize, ToSchema)]
struct TrendView {
    /// Oldest first.
    points: Vec<TrendPoint>,
    /// True if the range has more than 100 builds, so that the points are each stretch's lowest, highest and steepest fall.
    sampled: bool,
}

#[derive(Serialize, ToSchema)]
struct TrendPoint {
    #[serde(flatten)]
    moment: Moment,
    #[serde(flatten)]
    count: Count,
    coverage: Option<f64>,
    /// Set for an imported build. Its counts are 0 if that service gave only a percentage.
    imported_from: Option<Service>,
}

/// Get a branch's coverage over time
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/trend", params(("repo_id" = i64, Path), OfBranch, TrendQuery), responses((status = OK, body = TrendView)))]
async fn get_trend(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(of): Query<OfBranch>,
    Query(query): Query<TrendQuery>,
) -> Result<Json<TrendView>> {
    let series = Series::of(query.flag, query.component, query.team, query.metric)?;
    let trend = OnBranch::new(&app, &repo.item, of.branch)
        .trend(&series, Period::of(query.range, query.from, query.to)?)
        .await?;
    let point = |(build, count): (Build, Count)| TrendPoint {
        count: if build.imported_percent.is_some() { Count::default() } else { count },
        coverage: build.imported_percent.or(count.percent()),
        imported_from: build.imported_from,
        moment: build.into(),
    };
    Ok(Json(TrendView { sampled: trend.is_sampled(), points: trend.points.into_iter().map(point).collect() }))
}

/// List the 100 files that most need tests: they change often, and have missed lines
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/hotspots", params(("repo_id" = i64, Path), OfBranch), responses((status = OK, body = Hotspots)))]
async fn list_hotspots(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(of): Query<OfBranch>,
) -> Result<Json<Hotspots>> {
    let branch = OnBranch::new(&app, &repo.item, of.branch);
    let Some(latest) = branch.latest().await? else { return Ok(Json(Hotspots::default())) };
    Ok(Json(branch.hotspots(&latest, HOTSPOTS).await?))
}

/// Get the lines that a branch has gained since a date, and those of them that are still untested
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/debt", params(("repo_id" = i64, Path), OfBranch, DebtQuery), responses((status = OK, body = Debt)))]
async fn get_debt(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(of): Query<OfBranch>,
    Query(query): Query<DebtQuery>,
) -> Result<Json<Debt>> {
    let branch = OnBranch::new(&app, &repo.item, of.branch);
    let Some(latest) = branch.latest().await? else { return Ok(Json(Debt::default())) };
    Ok(Json(branch.debt(&latest, &repo.viewer, &query, DEBT_FINDINGS).await?))
}

#[derive(Deserialize, IntoParams)]
struct FlakyQuery {
    /// The `next` of the previous page.
    #[serde(default)]
    skip: usize,
}

/// List a branch's flaky lines
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/flaky", params(("repo_id" = i64, Path), OfBranch, FlakyQuery), responses((status = OK, body = FlakyLines)))]
async fn list_flaky_lines(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(of): Query<OfBranch>,
    Query(query): Query<FlakyQuery>,
) -> Result<Json<FlakyLines>> {
    let branch = OnBranch::new(&app, &repo.item, of.branch);
    let Some(latest) = branch.latest().await? else { return Ok(Json(FlakyLines::default())) };
    Ok(Json(branch.flaky_lines(&latest, query.skip).await?))
}

#[derive(Deserialize, IntoParams)]
struct HistoryQuery {
    path: String,
    /// Count only the jobs with this flag.
    #[serde(default, deserialize_with = "blank_as_none")]
    flag: Option<Label>,
    before: Option<BuildId>,
}

#[derive(Serialize, ToSchema)]
struct FileHistoryView {
    /// Those of 50 builds that measured the file, newest first.
    versions: Vec<FileVersion>,
    /// The parameters of the next page. Null on the last.
    next: Option<Earlier>,
}

#[derive(Serialize, ToSchema)]
struct FileVersion {
    #[serde(flatten)]
    moment: Moment,
    /// Its name in that build.
    path: String,
    renamed_from: Option<String>,
    text: TextChange,
    #[serde(flatten)]
    totals: Totals,
}

/// Get a file's history, following renames
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/history", params(("repo_id" = i64, Path), OfBranch, HistoryQuery), responses((status = OK, body = FileHistoryView)))]
async fn get_file_history(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(of): Query<OfBranch>,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<FileHistoryView>> {
    let history =
        OnBranch::new(&app, &repo.item, of.branch).file_history(&query.path, query.flag.as_ref(), query.before).await?;
    let view = |Version { build, path, totals, text, renamed_from }| FileVersion {
        moment: build.into(),
        path,
        renamed_from,
        text,
        totals,
    };
    Ok(Json(FileHistoryView { versions: history.versions.into_iter().map(view).collect(), next: history.next }))
}
