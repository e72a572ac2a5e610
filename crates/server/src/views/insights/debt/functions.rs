//! The riskiest functions: those that change often, and have lines that no test runs.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use coverline_core::listing::Listing;
use coverline_core::outline::{Focus, Language, Outline, RegionKind};
use coverline_core::settings::Settings;
use coverline_core::{Count, FileCoverage};
use coverline_formats::symbols::fold;
use serde::Serialize;
use utoipa::ToSchema;

use super::window::{EditHistory, Window};
use crate::app::error::Result;
use crate::content::Outlines;
use crate::views::insights::OnBranch;
use crate::views::part::PathFilter;

const LISTED: usize = 20;
/// Each is read and parsed.
const MAX_FILES: usize = 200;

#[derive(Clone, Serialize, ToSchema)]
pub struct RiskyFunction {
    pub path: String,
    pub name: String,
    pub line: u32,
    /// All of its relevant lines, however old.
    pub lines: Count,
    /// How many builds since the date changed it.
    pub changes: u64,
}

impl RiskyFunction {
    fn risk(&self) -> u64 {
        self.lines.missed() * self.changes
    }
}

impl OnBranch<'_> {
    pub(super) async fn risky_functions(&self, window: &Window<'_>, paths: &PathFilter) -> Result<Vec<RiskyFunction>> {
        let make = async {
            let functions = self.rank_functions(window, paths).await?;
            let bytes = 4 * size_of_val(&functions[..]);
            Ok((functions, bytes))
        };
        Ok(self.app.content(self.repo.id).derived((window.version(), paths), make).await?.to_vec())
    }

    async fn rank_functions(&self, window: &Window<'_>, paths: &PathFilter) -> Result<Vec<RiskyFunction>> {
        let content = self.app.content(self.repo.id);
        let (history, listing) =
            (Arc::new(self.edit_history(window).await?), content.listing(window.figures.listing).await?);
        let choosing = {
            let (history, paths, settings) = (history.clone(), paths.clone(), window.head.status.settings.clone());
            move || riskiest_files(&listing, &history, &paths, &settings)
        };
        let (outlines, mut ranked) = (Arc::new(Outlines::new(self.app, self.repo.id)), Vec::<RiskyFunction>::new());
        for (path, risk) in self.app.cpu.run_for_reader(choosing).await {
            // No function is riskier than its file.
            if ranked.get(LISTED - 1).is_some_and(|last| last.risk() >= risk) {
                break;
            }
            let Some(file) = content.file(window.figures.report, &path).await? else { continue };
            let (text, history, outlines) =
                (content.text(window.head, file.text).await?, history.clone(), outlines.clone());
            let weighing = move || {
                let outline =
                    Language::of(&path).zip(text).and_then(|(it, text)| outlines.of(it, &text, &Focus::Whole));
                let spans = outline.map_or_else(|| reported_spans(&file), |outline| outlined_spans(&outline));
                weigh(&path, &file, spans, &history)
            };
            ranked.extend(self.app.cpu.run_for_reader(weighing).await);
            ranked.sort_by_key(|function| Reverse(function.risk()));
            ranked.truncate(LISTED);
        }
        Ok(ranked)
    }
}

/// Each with its missed lines times its changes, the highest first.
fn riskiest_files(
    listing: &Listing,
    history: &EditHistory,
    paths: &PathFilter,
    settings: &Settings,
) -> Vec<(String, u64)> {
    let wanting = listing.files().iter().filter(|file| file.totals.lines.missed() > 0);
    let counted = wanting.filter(|file| paths.keeps(&file.path) && !settings.is_test(&file.path));
    let risks = counted.map(|file| (&file.path, file.totals.lines.missed() * history.of_file(&file.path).count()));
    let mut files: Vec<_> = risks.filter(|(_, risk)| *risk > 0).collect();
    files.sort_by_key(|(_, risk)| Reverse(*risk));
    files.into_iter().take(MAX_FILES).map(|(path, risk)| (path.clone(), risk)).collect()
}

fn outlined_spans(outline: &Outline) -> Vec<(String, Range<u32>)> {
    let is_test = |line| outline.regions.iter().any(|it| it.kind == RegionKind::Test && it.span.contains(line));
    let functions = outline.functions.iter().filter(|function| !is_test(function.span.first));
    functions.filter_map(|it| Some((it.name.clone()?, it.span.first..it.span.last.saturating_add(1)))).collect()
}

/// A report has only where each function starts, so each is taken to end where the next starts.
fn reported_spans(file: &FileCoverage) -> Vec<(String, Range<u32>)> {
    let mut starts: Vec<_> = fold(file.functions()).into_iter().filter(|group| group.line > 0).collect();
    starts.sort_by_key(|group| group.line);
    let ends = starts.iter().skip(1).map(|next| next.line).chain([file.last_line().saturating_add(1)]);
    starts.iter().zip(ends).map(|(group, end)| (group.name.clone(), group.line..end)).collect()
}

fn weigh(
    path: &str,
    file: &FileCoverage,
    spans: Vec<(String, Range<u32>)>,
    history: &EditHistory,
) -> Vec<RiskyFunction> {
    let (edits, relevant) = (history.of_file(path), Vec::from_iter(file.lines()));
    let function = |(name, span): (String, Range<u32>)| {
        let from_start = &relevant[relevant.partition_point(|line| line.number < span.start)..];
        let lines = Count::of(from_start.iter().take_while(|line| line.number < span.end).map(|line| line.hits));
        RiskyFunction { path: path.to_owned(), name, line: span.start, lines, changes: edits.changes_within(span) }
    };
    spans.into_iter().map(function).filter(|function| function.risk() > 0).collect()
}
