//! The files of a comparison that have one kind of line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use coverline_core::Totals;
use coverline_core::compare::{Cause, Details, Excuse, FileChange, LineChange, Tally, TextChange};
use coverline_formats::symbols::demangle;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Excerpt, Extent};
use crate::app::paging::{Paging, page_of};

/// The most ranges and functions that are listed for one file.
const MAX_LISTED: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    /// Every file that differs in its text or in what is covered.
    #[default]
    All,
    /// New lines that are missed.
    Uncovered,
    /// Unchanged lines that are no longer covered.
    Lost,
    /// Missed lines that the gates leave out.
    Excused,
    /// Functions that no longer run.
    Functions,
    /// Changed source files that no report mentions.
    Unreported,
}

impl Show {
    fn selects(self, line: &LineChange) -> bool {
        match self {
            Self::All => true,
            Self::Uncovered => line.cause == Cause::NewMissed,
            Self::Lost => line.cause == Cause::Lost,
            Self::Excused => line.excuse.is_some(),
            Self::Functions | Self::Unreported => false,
        }
    }

    fn lines(self, file: &FileChange) -> impl Iterator<Item = &LineChange> {
        file.lines.iter().filter(move |line| self.selects(line))
    }

    fn count(self, file: &FileChange) -> usize {
        if self == Self::Functions { file.uncovered_functions.len() } else { self.lines(file).count() }
    }

    /// The lines that an excerpt is to show, in order of their starts. A removal is an empty range.
    pub(super) fn focus(self, file: &FileChange) -> Vec<Range<u32>> {
        let mut focus: Vec<_> = self.lines(file).map(|line| line.number..line.number.saturating_add(1)).collect();
        if self == Self::All {
            focus.extend(file.diff.hunks().iter().map(|hunk| hunk.now.clone()));
            focus.sort_by_key(|range| range.start);
        }
        focus
    }
}

#[derive(Serialize, ToSchema)]
pub struct Section {
    pub show: Show,
    /// Worst first.
    pub files: Vec<ChangedFile>,
    /// Only for `unreported`, which has no `files`.
    pub paths: Vec<String>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Serialize, ToSchema)]
pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    pub text: TextChange,
    pub before: Totals,
    pub now: Totals,
    /// How many of its lines or functions are of the kind shown.
    pub count: usize,
    /// The first hundred runs of those lines.
    pub ranges: Vec<LineRange>,
    pub changes: BTreeMap<Cause, u64>,
    pub excused: BTreeMap<Excuse, u64>,
    /// The first hundred.
    pub uncovered_functions: Vec<StoppedFunction>,
    /// Null if the server lacks the text, or there is no line to show.
    pub excerpt: Option<Excerpt>,
}

#[derive(Serialize, ToSchema)]
pub struct LineRange {
    pub first: u32,
    pub last: u32,
}

#[derive(Serialize, ToSchema)]
pub struct StoppedFunction {
    /// Demangled.
    pub name: String,
    pub line: Option<u32>,
}

impl Section {
    pub(super) fn new(details: &Details, show: Show, extent: Extent) -> Self {
        if show == Show::Unreported {
            let (paths, paging) = page_of(&details.unreported_paths, extent.page, extent.files);
            return Self { show, files: Vec::new(), paths: paths.into_iter().cloned().collect(), paging };
        }
        let blame = |file: &FileChange| {
            let counts = |line: &&LineChange| matches!(line.cause, Cause::NewMissed | Cause::Lost);
            show.lines(file).filter(counts).filter(|line| line.excuse.is_none()).count()
        };
        let mut files: Vec<_> = details.files.iter().filter(|file| show == Show::All || show.count(file) > 0).collect();
        files.sort_by_cached_key(|file| Reverse((blame(file), show.count(file))));
        let (files, paging) = page_of(files, extent.page, extent.files);
        let files = files.into_iter().map(|file| ChangedFile::new(file, show)).collect();
        Self { show, files, paths: Vec::new(), paging }
    }
}

impl ChangedFile {
    fn new(file: &FileChange, show: Show) -> Self {
        let numbers: Vec<_> = show.lines(file).map(|line| line.number).collect();
        let runs =
            numbers.chunk_by(|a, b| a + 1 == *b).map(|run| LineRange { first: run[0], last: run[run.len() - 1] });
        let functions = file.uncovered_functions.iter().take(MAX_LISTED).map(|(symbol, line)| StoppedFunction {
            name: demangle(symbol).into_owned(),
            line: (*line > 0).then_some(*line),
        });
        let Tally { causes, excuses, .. } = Tally::of([file]);
        Self {
            path: file.path.clone(),
            renamed_from: file.renamed_from.clone(),
            text: file.text,
            before: file.before,
            now: file.now,
            count: show.count(file),
            ranges: runs.take(MAX_LISTED).collect(),
            changes: causes,
            excused: excuses,
            uncovered_functions: functions.collect(),
            excerpt: None,
        }
    }
}
