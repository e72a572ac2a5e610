//! A build's merged coverage, for other tools.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use coverline_core::life::Expiry;
use coverline_core::{BranchName, Label};
use coverline_formats::write;
use coverline_store::builds::FullBuild;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::query::{blank_as_none, sought_branch};
use crate::app::spool::{Spooler, no_room};
use crate::views::file_detail::Counted;
use crate::views::insights::OnBranch;
use crate::web::access::{AwaitedBuild, VisibleRepo};
use crate::web::input::Query;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(export_build)).routes(routes!(export_branch))
}

#[derive(Deserialize, IntoParams)]
struct ExportQuery {
    #[serde(default)]
    #[param(inline)]
    format: ExportFormat,
    /// Only what this flag measured.
    #[serde(default, deserialize_with = "blank_as_none")]
    #[param(value_type = Option<String>)]
    flag: Option<Label>,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ExportFormat {
    #[default]
    Lcov,
    Cobertura,
}

/// Export a build's coverage as LCOV or Cobertura, without its ignored files
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/export", params(("build_id" = i64, Path), ExportQuery), responses(
    (status = OK, content((String = "text/plain"), (String = "application/xml"))),
    (status = CONFLICT, description = "The build has no figures"),
))]
async fn export_build(
    State(app): State<App>,
    build: AwaitedBuild,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    export(&app, build.item, query).await
}

#[derive(Deserialize, IntoParams)]
struct ExportedBranch {
    /// By default the default branch.
    #[serde(default, deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
}

/// Export the coverage of a branch's newest complete build, at an address that stays the same
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/export", params(("repo_id" = i64, Path), ExportedBranch, ExportQuery), responses(
    (status = OK, content((String = "text/plain"), (String = "application/xml"))),
    (status = NOT_FOUND, description = "The branch has no complete build"),
))]
async fn export_branch(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(asked): Query<ExportedBranch>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    let latest = OnBranch::new(&app, &repo.item, asked.branch).latest().await?;
    export(&app, latest.ok_or(Error::NotFound("branch with a complete build"))?, query).await
}

async fn export(app: &App, full: FullBuild, query: ExportQuery) -> Result<Response> {
    let format = query.format;
    Error::if_expired(&full.build, Expiry::Lines)?;
    let no_figures =
        || Error::Conflict("This build has no figures to export. Try again once it is complete.".to_owned());
    full.figures.as_ref().ok_or_else(no_figures)?;
    let address = app.content(full.repo.id).counted_report(&full, &Counted::from_query(query.flag, None)?).await?;
    // It is written out in full before it is sent, so a slow reader holds neither the lane nor the report.
    let _room = app.capacity.exporting.enter(1).await;
    let report = app.content(full.repo.id).report(address).await?;
    let ignore = full.status.settings.ignore;
    let mut out = Spooler::new(app);
    let writing = app.cpu.run_for_reader(move || {
        let files = report.files.iter().filter(|(path, _)| !ignore.matches(path)).map(|(path, file)| (&**path, file));
        match format {
            ExportFormat::Lcov => write::lcov(files, &mut out),
            ExportFormat::Cobertura => write::cobertura(files, &mut out),
        }
        .map(|()| out.finish())
    });
    let written = writing.await.map_err(no_room)?;
    let (content_type, extension) = match format {
        ExportFormat::Lcov => ("text/plain; charset=utf-8", "info"),
        ExportFormat::Cobertura => ("application/xml", "xml"),
    };
    let headers = [
        (CONTENT_TYPE, content_type.to_owned()),
        (CONTENT_LENGTH, written.bytes.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"build-{}.{extension}\"", full.build.id)),
    ];
    Ok((headers, written.into_body()).into_response())
}
