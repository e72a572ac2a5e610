//! A build's merged coverage, for other tools.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use coverline_core::Label;
use coverline_core::life::Expiry;
use coverline_formats::write;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::query::blank_as_none;
use crate::app::spool::{Spooler, no_room};
use crate::views::file_detail::Counted;
use crate::web::access::AwaitedBuild;
use crate::web::input::Query;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(export_build))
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
    let (full, format) = (build.item, query.format);
    Error::if_expired(&full.build, Expiry::Lines)?;
    let no_figures =
        || Error::Conflict("This build has no figures to export. Try again once it is complete.".to_owned());
    full.figures.as_ref().ok_or_else(no_figures)?;
    let address = app.content(full.repo.id).counted_report(&full, &Counted::from_query(query.flag, None)?).await?;
    // It is written out in full before it is sent, so a slow reader holds neither the lane nor the report.
    let _room = app.capacity.exporting.enter(1).await;
    let report = app.content(full.repo.id).report(address).await?;
    let ignore = full.status.settings.ignore;
    let mut out = Spooler::new(&app);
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
