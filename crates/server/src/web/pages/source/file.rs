//! A file's source, line by line.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use coverline_core::figures::Figures;
use coverline_core::{Label, path};
use coverline_html::source::{Highlighted, LineDetails, Paging, SourceView, Surroundings};
use coverline_store::builds::{Build, FullBuild};
use serde::Deserialize;

use super::chosen_base::{self, BaseQuery};
use super::{GRAMMARS, Head, Tab, source_file};
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::file_detail::Neighbours;
use crate::views::measured_file::MeasuredFile;
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::{Page, assets};

const LINES_PER_PAGE: usize = 50_000;
/// Drawing fewer lines than this is too quick to stall an async thread.
const INLINE_LINES: usize = 2000;
const WITHOUT_TEXT: &str = "<h2>The server does not have this file’s text</h2>\n<p>The upload did not include it, so only \
                            line numbers and hits are shown. To see the source, upload from a checkout with \
                            <code>coverline upload</code> and without <code>--no-source</code>, or ask the \
                            administrator to connect the repository’s forge, from which the server then fetches it.</p>";

#[derive(Deserialize)]
pub struct SourceQuery {
    filename: String,
    /// The first line to show, of a file that takes several pages.
    #[serde(default)]
    from: u32,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<SourceQuery>,
    Query(part): Query<BuildPart>,
    Query(base): Query<BaseQuery>,
) -> Result<Page> {
    let (full, path, content) = (&build.item, query.filename, app.content(build.item.repo.id));
    let (file, chosen_base) = base.file(&app, &build, &part, &path).await?;
    let neighbours = content.neighbours_in(full, &part, &path).await?;
    let highlighted = match &file.text {
        Some(text) => content.highlighted(&path, text).await?,
        None => Arc::default(),
    };
    let text_bytes = file.text.as_ref().map_or(0, |text| text.len());
    let is_small = text_bytes < INLINE_LINES * 40 && file.coverage.lines().len() < INLINE_LINES;
    let source =
        Source { full: build.item, path, part, chosen_base, file, neighbours, highlighted, first: query.from.max(1) };
    let draw = move || source.page(&build.viewer);
    Ok(if is_small { draw() } else { app.cpu.run_for_reader(draw).await })
}

struct Source {
    full: FullBuild,
    path: String,
    part: BuildPart,
    chosen_base: Option<Build>,
    file: MeasuredFile,
    neighbours: Neighbours,
    highlighted: Arc<Highlighted>,
    first: u32,
}

#[derive(Template)]
#[template(path = "source/file.html")]
struct FileView<'a> {
    head: Head<'a>,
    listing: SourceView<'a>,
}

#[derive(Template)]
#[template(path = "source/forms.html")]
struct Forms<'a> {
    source: &'a Source,
}

impl Source {
    fn page(&self, viewer: &Viewer) -> Page {
        let (full, path, totals) = (&self.full, self.path.as_str(), self.file.coverage.totals());
        let page_link = |line: u32| String::from(self.link(path).with_some("from", (line > 1).then_some(line)));
        let around = Surroundings {
            previous: self.neighbours.previous.as_deref().map(|other| (other, self.link(other).into())),
            next: self.neighbours.next.as_deref().map(|other| (other, self.link(other).into())),
            folder: self.folder().into(),
            without_text: WITHOUT_TEXT,
            paging: Some(Paging { first_line: self.first, lines: LINES_PER_PAGE, link: &page_link }),
            line_details: LineDetails::Forms(Forms { source: self }.to_string()),
            licences: Some(GRAMMARS),
        };
        let before = self.file.change.as_ref().map(|change| change.before);
        let view = FileView {
            head: Head {
                full,
                part: &self.part,
                chosen_base: self.chosen_base.as_ref(),
                path,
                totals,
                before,
                tab: Tab::Source,
            },
            listing: SourceView::new(source_file(path, &self.file, &self.highlighted), around),
        };
        Page::new(viewer, path, &view).in_build(full)
    }

    /// A file of the same build, counting the same jobs.
    fn link(&self, path: &str) -> Link {
        chosen_base::keep(self.chosen_base.as_ref(), self.part.keep(links::source(self.full.build.id, path)))
    }

    fn folder(&self) -> Link {
        self.part.files_link(&self.full, self.path.strip_suffix(path::file_name(&self.path)).unwrap_or_default())
    }

    /// Each flag and whether it is chosen. With one job or group of jobs there is nothing to choose from, and a
    /// comparison is of whole builds.
    fn flags(&self) -> Vec<(&Label, bool)> {
        let figures = self.full.figures.iter().filter(|figures| figures.all_parts().count() > 1);
        let parts = figures.flat_map(Figures::all_parts);
        let is_offered = self.part.job.is_none() && self.part.only.is_none() && self.chosen_base.is_none();
        let flags = parts.filter_map(|part| part.flag.as_ref()).filter(|_| is_offered);
        flags.map(|flag| (flag, self.part.flag.as_ref() == Some(flag))).collect()
    }
}
