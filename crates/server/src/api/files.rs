//! A build's files.

use axum::extract::State;
use coverline_core::Count;
use coverline_core::compare::{Cause, Excuse};
use coverline_formats::symbols::demangle;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::content::MeasuredFile;
use crate::error::Result;
use crate::http::access::VisibleBuild;
use crate::http::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_file))
}

#[derive(Deserialize, IntoParams)]
struct FileQuery {
    path: String,
}

#[derive(Serialize, ToSchema)]
struct FileView {
    path: String,
    /// Null if the server does not have the text that was measured.
    source: Option<String>,
    /// The relevant lines, in order.
    lines: Vec<LineView>,
    functions: Vec<FunctionView>,
}

#[derive(Serialize, ToSchema)]
struct LineView {
    number: u32,
    hits: u64,
    change: Option<Cause>,
    /// Only on an excused line.
    #[serde(skip_serializing_if = "Option::is_none")]
    excuse: Option<Excuse>,
    /// Only on a line that has branches.
    #[serde(skip_serializing_if = "Option::is_none")]
    branches: Option<Count>,
}

#[derive(Serialize, ToSchema)]
struct FunctionView {
    /// Demangled.
    name: String,
    /// As reported.
    symbol: String,
    line: Option<u32>,
    hits: u64,
}

/// Get one file of a build
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/file", params(("build_id" = i64, Path), FileQuery), responses((status = OK, body = FileView)))]
async fn get_file(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<FileQuery>,
) -> Result<Json<FileView>> {
    let file = app.content(build.item.repo.id).measured_file(&build.item, &query.path).await?;
    Ok(Json(app.cpu.run(move || FileView::new(query.path, &file)).await))
}

impl FileView {
    fn new(path: String, file: &MeasuredFile) -> Self {
        let lines = file.coverage.lines().iter().map(|line| {
            let change = file.change.as_ref().and_then(|change| change.line(line.number));
            let branches = Count::of(file.coverage.branches_on(line.number).iter().map(|branch| branch.hits));
            LineView {
                number: line.number,
                hits: line.hits,
                change: change.map(|change| change.cause),
                excuse: change.and_then(|change| change.excuse),
                branches: (branches.total > 0).then_some(branches),
            }
        });
        let functions = file.coverage.functions().iter().map(|function| FunctionView {
            name: demangle(&function.symbol).into_owned(),
            symbol: function.symbol.to_string(),
            line: (function.line > 0).then_some(function.line),
            hits: function.hits,
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_key(|function| function.line);
        let source = file.text.as_deref().map(|text| String::from_utf8_lossy(text).into_owned());
        Self { path, source, lines: lines.collect(), functions }
    }
}
