//! One line of a file: its branches, and the jobs and tests that ran it. The source page shows this in a dialog.

use askama::Template;
use axum::extract::State;
use coverline_core::explain::plural;
use coverline_core::{BuildId, path};
use coverline_html::source::{Code, Highlighted, Row, State as LineState};
use serde::Deserialize;

use super::chosen_base::{self, BaseQuery};
use super::source_file;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::file_detail::JobHits;
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::Page;

/// The API has them all.
const MAX_TESTS: usize = 200;

#[derive(Deserialize)]
pub struct LineQuery {
    filename: String,
    number: u32,
}

#[derive(Template)]
#[template(path = "source/line.html")]
struct LineView<'a> {
    build: BuildId,
    part: &'a BuildPart,
    path: &'a str,
    source: Link,
    row: Row<'a>,
    branch_hits: Vec<u64>,
    jobs: Vec<JobHits>,
    tests: Vec<String>,
    /// Those of the finding that the line is in.
    finding_tests: Option<String>,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<LineQuery>,
    Query(part): Query<BuildPart>,
    Query(base): Query<BaseQuery>,
) -> Result<Page> {
    let (full, path, number) = (&build.item, &query.filename, query.number);
    let content = app.content(full.repo.id);
    let (file, base) = base.file(&app, &build, &part, path).await?;
    let source = chosen_base::keep(base.as_ref(), part.keep(links::source(full.build.id, path)));
    let jobs = content.jobs_on_line(full, path, number).await?;
    let tests = content.tests_on_line(full, path, number, &part.counted()?).await?;
    let plain = Highlighted::default();
    let view = LineView {
        build: full.build.id,
        part: &part,
        path,
        source: source.clone(),
        row: source_file(path, &file, &plain).row(number),
        branch_hits: file.coverage.branch_hits(number),
        jobs,
        tests,
        finding_tests: file.marks.finding(number).and_then(|finding| finding.tests_phrase(str::to_owned)),
    };
    let page = Page::new(&build.viewer, format!("{path}:{number}"), &view).in_build(full);
    Ok(page.crumb(path::file_name(path), source))
}
