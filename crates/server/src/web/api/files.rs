//! A build's files.

use std::collections::BTreeMap;

use axum::extract::State;
use coverline_core::compare::{Cause, Excuse, Tally, TextChange};
use coverline_core::named_functions::NamedFunctions;
use coverline_core::{Count, JobId, Label, Totals};
use coverline_formats::symbols::demangle;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::app::query::blank_as_none;
use crate::views::file_detail::Neighbours;
use crate::views::measured_file::MeasuredFile;
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_file))
}

#[derive(Deserialize, IntoParams)]
struct FileQuery {
    path: String,
    /// Count only this flag's jobs. Lines then have no `change`.
    #[serde(default, deserialize_with = "blank_as_none")]
    flag: Option<Label>,
    /// Count only this job. Lines then have no `change`.
    job: Option<JobId>,
    /// Keep the lines that this flag ran and no counted job did. It takes the place of `flag` and `job`.
    only: Option<Label>,
}

#[derive(Serialize, ToSchema)]
struct FileView {
    path: String,
    /// Null if the server does not have the text that was measured.
    source: Option<String>,
    totals: Totals,
    /// Null unless the file differs from the base.
    base: Option<BaseFileView>,
    /// The first and last line of each run of missed lines.
    missed_ranges: Vec<[u32; 2]>,
    /// The build's files on either side of this one, in order of path.
    previous_path: Option<String>,
    next_path: Option<String>,
    /// The relevant lines, in order.
    lines: Vec<LineView>,
    functions: Vec<FunctionView>,
}

#[derive(Serialize, ToSchema)]
struct BaseFileView {
    path: String,
    totals: Totals,
    /// What has happened to the text since.
    text: TextChange,
    /// How many lines have each cause.
    changes: BTreeMap<Cause, u64>,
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
    let part = BuildPart { flag: query.flag, only: query.only, job: query.job, ..BuildPart::default() };
    let (counted, content) = (part.counted()?, app.content(build.item.repo.id));
    let file = content.counted_file(&build.item, &query.path, &counted).await?;
    let neighbours = content.neighbours(&build.item, &query.path).await?;
    let named = content.named_functions(&build.item, &query.path, &file.coverage).await?;
    Ok(Json(app.cpu.run_for_reader(move || FileView::new(query.path, &file, &named, neighbours)).await))
}

impl FileView {
    fn new(path: String, file: &MeasuredFile, named: &NamedFunctions, neighbours: Neighbours) -> Self {
        let lines = file.coverage.lines().map(|line| {
            let change = file.change.as_ref().and_then(|change| change.line(line.number));
            let branches = file.coverage.branches_on(line.number);
            LineView {
                number: line.number,
                hits: line.hits,
                change: change.map(|change| change.cause),
                excuse: file.marks.excuse(line.number),
                branches: (branches.total > 0).then_some(branches),
            }
        });
        let functions = named.all(&file.coverage).map(|function| FunctionView {
            name: named.name(function.symbol, function.line).unwrap_or_else(|| demangle(function.symbol).into_owned()),
            symbol: function.symbol.to_string(),
            line: (function.line > 0).then_some(function.line),
            hits: function.hits,
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_key(|function| function.line);
        let source = file.text.as_deref().map(|text| String::from_utf8_lossy(text).into_owned());
        let base = file.change.as_ref().map(|change| BaseFileView {
            path: change.base_path().to_owned(),
            totals: change.before,
            text: change.text,
            changes: Tally::of([change]).causes,
        });
        Self {
            path,
            source,
            totals: file.coverage.totals(),
            base,
            missed_ranges: file.coverage.missed_ranges().map(|run| [*run.start(), *run.end()]).collect(),
            previous_path: neighbours.previous,
            next_path: neighbours.next,
            lines: lines.collect(),
            functions,
        }
    }
}
