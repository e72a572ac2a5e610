//! A file's source, line by line.

use std::ops::RangeInclusive;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use coverline_core::compare::{FileChange, Tally, TextChange};
use coverline_core::explain::{self, plural};
use coverline_core::judge::Mark;
use coverline_core::{FileCoverage, Label, path};
use coverline_store::builds::{Build, FullBuild};
use serde::Deserialize;

use super::rows::{self, Code, Row};
use super::{Head, Tab};
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::changes::Pair;
use crate::views::file_detail::Neighbours;
use crate::views::highlight::Highlighted;
use crate::views::measured_file::MeasuredFile;
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::{Page, assets};

const LINES_PER_PAGE: usize = 50_000;
/// Browsers lay out only the blocks near the screen. `source.css` knows a block's height from this.
const LINES_PER_BLOCK: usize = 200;
/// Drawing fewer lines than this is too quick to stall an async thread.
const INLINE_LINES: usize = 2000;
const MAX_LISTED_RANGES: usize = 500;

#[derive(Deserialize)]
pub struct SourceQuery {
    filename: String,
    /// The first line to show, of a file that takes several pages.
    #[serde(default)]
    from: u32,
    /// A build to compare with in place of the base, named as Compare names it.
    base: Option<String>,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<SourceQuery>,
    Query(part): Query<BuildPart>,
) -> Result<Page> {
    let (full, path, content) = (&build.item, query.filename, app.content(build.item.repo.id));
    let mut file = content.counted_file(full, &path, &part.counted()?).await?;
    let mut chosen_base = None;
    if let Some(name) = query.base.filter(|_| part.is_whole()) {
        let pair = Pair::with_base(&app, full, &name).await?;
        file = pair.changes(&app, &build.viewer).await?.mark(&path, file);
        chosen_base = Some(pair.base.build);
    }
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
struct SourceView<'a> {
    source: &'a Source,
    head: Head<'a>,
    rows: Vec<Row<'a>>,
    /// The first line of the next page.
    continues_at: Option<u32>,
    /// Those on this page.
    missed: Vec<RangeInclusive<u32>>,
    other_pages: MissesElsewhere,
}

/// What the keys need to know of the missed ranges on a long file's other pages.
struct MissesElsewhere {
    /// In the whole file.
    total: usize,
    /// How many end before this page.
    before: usize,
    /// The nearest ones that start off this page, going round at the ends of the file.
    previous: Option<RangeInclusive<u32>>,
    next: Option<RangeInclusive<u32>>,
}

impl MissesElsewhere {
    fn new(file: &FileCoverage, page: RangeInclusive<u32>) -> Self {
        let all: Vec<_> = file.missed_ranges().collect();
        let off_page = |run: Option<&RangeInclusive<u32>>| run.filter(|run| !page.contains(run.start())).cloned();
        Self {
            total: all.len(),
            before: all.partition_point(|run| run.end() < page.start()),
            previous: off_page(all.iter().rfind(|run| run.start() < page.start()).or(all.last())),
            next: off_page(all.iter().find(|run| run.start() > page.end()).or(all.first())),
        }
    }
}

/// A sentence on one way in which the file differs from the base.
struct Difference {
    marker: Option<&'static str>,
    sentence: String,
    first_line: Option<u32>,
}

impl Source {
    fn page(&self, viewer: &Viewer) -> Page {
        let mut all = rows::from(self.first, &self.file, &self.highlighted);
        let rows: Vec<_> = all.by_ref().take(LINES_PER_PAGE).collect();
        let continues_at = all.next().map(|row| row.number);
        let last = rows.last().map_or(0, |row| row.number);
        let missed = self.file.coverage.missed_ranges().map(|run| self.first.max(*run.start())..=last.min(*run.end()));
        let (full, path, totals) = (&self.full, self.path.as_str(), self.file.coverage.totals());
        let before = self.file.change.as_ref().map(|change| change.before);
        let view = SourceView {
            source: self,
            head: Head { full, part: &self.part, path, totals, before, tab: Tab::Source },
            rows,
            continues_at,
            missed: missed.filter(|run| !run.is_empty()).collect(),
            other_pages: MissesElsewhere::new(&self.file.coverage, self.first..=last),
        };
        Page::new(viewer, path, &view).in_build(full)
    }

    /// A file of the same build, counting the same jobs.
    fn link(&self, path: &str) -> Link {
        let link = self.part.keep(links::source(self.full.build.id, path));
        link.with_some("base", self.chosen_base.as_ref().map(|base| format!("builds/{}", base.id)))
    }

    fn folder(&self) -> Link {
        self.part.files_link(&self.full, self.path.strip_suffix(path::file_name(&self.path)).unwrap_or_default())
    }

    /// Each flag and whether it is chosen. With one job or group of jobs there is nothing to choose from.
    fn flags(&self) -> Vec<(&Label, bool)> {
        let parts = self.full.figures.iter().map(|figures| &figures.parts).filter(|parts| parts.len() > 1).flatten();
        let flags = parts.filter_map(|part| part.flag.as_ref()).filter(|_| self.part.job.is_none());
        flags.map(|flag| (flag, self.part.flag.as_ref() == Some(flag))).collect()
    }

    /// The text's length in lines, if the report has lines after that.
    fn ends_early(&self) -> Option<u64> {
        let (last, length) = (self.file.coverage.lines().next_back()?.number as usize, rows::text_lines(&self.file));
        (self.file.text.is_some() && last > length).then_some(length as u64)
    }

    fn has_long_counts(&self) -> bool {
        self.file.coverage.lines().any(|line| line.hits > 9999)
    }
}

impl SourceView<'_> {
    fn differences(&self, change: &FileChange) -> Vec<Difference> {
        let tally = Tally::of([change]);
        let causes = explain::causes(&tally.causes).into_iter().map(|(cause, sentence)| Difference {
            marker: rows::marker(cause),
            sentence,
            first_line: change.lines.iter().find(|line| line.cause == cause).map(|line| line.number),
        });
        let marks = &self.source.file.marks;
        let excuses = explain::excuses(&marks.excused_counts()).into_iter().map(|(excuse, sentence)| Difference {
            marker: None,
            sentence: format!("Excused: {sentence}"),
            first_line: marks.runs().find(|(.., mark)| **mark == Mark::Excused(excuse)).map(|(first, ..)| first),
        });
        causes.chain(excuses).collect()
    }

    /// Where "Next miss" leads without a script.
    fn first_miss_link(&self) -> Option<String> {
        let elsewhere = self.other_pages.next.as_ref().map(RangeInclusive::start);
        let elsewhere = elsewhere.map(|line| self.source.link(&self.source.path).with("from", line).into());
        self.missed.first().map(|run| format!("#L{}", run.start())).or(elsewhere)
    }

    /// Where a missed range is among the rows, as its first row and its number of rows.
    fn place(&self, run: &RangeInclusive<u32>) -> (usize, usize) {
        let start = self.rows.partition_point(|row| row.number < *run.start());
        (start, self.rows.partition_point(|row| row.number <= *run.end()) - start)
    }
}
