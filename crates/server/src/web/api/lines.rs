//! One line of a build's file, and the tests of all its lines.

use axum::extract::State;
use coverline_core::compare::{Cause, Excuse};
use coverline_core::life::Expiry;
use coverline_core::line_tests::FileTests;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::views::build_view::JobView;
use crate::views::file_detail::Counted;
use crate::web::access::{AwaitedBuild, VisibleBuild};
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_line)).routes(routes!(get_line_tests))
}

#[derive(Deserialize, IntoParams)]
struct LineQuery {
    path: String,
    number: u32,
}

#[derive(Serialize, ToSchema)]
struct LineDetail {
    path: String,
    number: u32,
    /// Null if the line is not relevant.
    hits: Option<u64>,
    change: Option<Cause>,
    excuse: Option<Excuse>,
    /// How often each branch was taken. Empty if the report only says how many were.
    branch_hits: Vec<u64>,
    /// Those for which the line is relevant, most hits first.
    jobs: Vec<JobOnLine>,
    /// The tests that ran it, in order of name. Empty unless the reports name them.
    tests: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct JobOnLine {
    #[serde(flatten)]
    job: JobView,
    hits: u64,
}

/// Get one line of a file, with the jobs and the tests that ran it
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/line", params(("build_id" = i64, Path), LineQuery), responses((status = OK, body = LineDetail)))]
async fn get_line(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<LineQuery>,
) -> Result<Json<LineDetail>> {
    let (LineQuery { path, number }, content) = (query, app.content(build.item.repo.id));
    let file = content.measured_file(&build.item, &path).await?;
    let jobs = content.jobs_on_line(&build.item, &path, number).await?;
    let tests = content.tests_on_line(&build.item, &path, number, &Counted::All).await?;
    let change = file.change.as_ref().and_then(|change| change.line(number));
    Ok(Json(LineDetail {
        path,
        number,
        hits: file.coverage.hits(number),
        change: change.map(|change| change.cause),
        excuse: file.marks.excuse(number),
        branch_hits: file.coverage.branch_hits(number),
        jobs: jobs.into_iter().map(|found| JobOnLine { job: found.job.into(), hits: found.hits }).collect(),
        tests,
    }))
}

#[derive(Deserialize, IntoParams)]
struct LineTestsQuery {
    path: String,
}

/// Get the tests that ran each line of a file
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/line-tests", params(("build_id" = i64, Path), LineTestsQuery), responses((status = OK, body = FileTests)))]
async fn get_line_tests(
    State(app): State<App>,
    build: AwaitedBuild,
    Query(LineTestsQuery { path }): Query<LineTestsQuery>,
) -> Result<Json<FileTests>> {
    let full = &build.item;
    Error::if_expired(&full.build, Expiry::Lines)?;
    let jobs = full.figures.as_ref().map_or(&[][..], |figures| &figures.jobs);
    Ok(Json(app.content(full.repo.id).tests_of_file(jobs, &path).await?.into()))
}
