//! The parts of a file's diff that lie around chosen lines, with their coverage.

use std::ops::Range;

use coverline_core::compare::{Cause, Excuse, FileChange};
use coverline_core::judge::{FileMarks, Finding};
use coverline_core::{Count, FileCoverage, text};
use serde::Serialize;
use utoipa::ToSchema;

use crate::views::highlight::Highlighted;

const CONTEXT_LINES: u32 = 3;
const MAX_REMOVED_ROWS: usize = 8;
const MAX_LINE_BYTES: usize = 400;
const CUT: char = '…';

#[derive(Default, Serialize, ToSchema)]
pub struct Excerpt {
    /// Runs of adjacent rows.
    pub hunks: Vec<Vec<Row>>,
    /// Whether there was more to show.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    #[default]
    Unchanged,
    Added,
    Removed,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Row {
    pub kind: RowKind,
    /// Its number in the base.
    pub before: Option<u32>,
    pub number: Option<u32>,
    /// A long line is cut short, and ends in `…`.
    pub text: String,
    /// The text as highlighted markup, for pages.
    #[serde(skip)]
    pub html: Option<String>,
    /// Null if the line is not relevant.
    pub hits: Option<u64>,
    pub branches: Option<Count>,
    pub change: Option<Cause>,
    pub excuse: Option<Excuse>,
    /// The finding that it is part of.
    pub finding: Option<Finding>,
    /// How many removed lines after this one are left out.
    pub more_removed: usize,
}

impl Excerpt {
    pub fn rows(&self) -> usize {
        self.hunks.iter().map(Vec::len).sum()
    }

    pub(super) fn highlight(&mut self, highlighted: &Highlighted) {
        for row in self.hunks.iter_mut().flatten().filter(|row| !row.text.ends_with(CUT)) {
            row.html = row.number.and_then(|number| highlighted.line(number)).map(str::to_owned);
        }
    }
}

pub(super) struct Sides<'a> {
    change: &'a FileChange,
    marks: &'a FileMarks,
    coverage: &'a FileCoverage,
    before: Vec<&'a [u8]>,
    now: Vec<&'a [u8]>,
}

impl<'a> Sides<'a> {
    pub fn new(
        change: &'a FileChange,
        marks: &'a FileMarks,
        coverage: &'a FileCoverage,
        before: &'a [u8],
        now: &'a [u8],
    ) -> Self {
        Self { change, marks, coverage, before: text::lines(before).collect(), now: text::lines(now).collect() }
    }

    pub fn excerpt(&self, focus: &[Range<u32>], max_rows: usize) -> Excerpt {
        let mut excerpt = Excerpt::default();
        // Lines removed from the end of the text stand before the line after its last.
        let end = u32::try_from(self.now.len() + 2).unwrap_or(u32::MAX);
        let mut rows_left = max_rows;
        for window in windows(focus, end) {
            let mut rows = window.flat_map(|number| self.removed_before(number).into_iter().chain(self.row(number)));
            let hunk: Vec<_> = rows.by_ref().take(rows_left).collect();
            rows_left -= hunk.len();
            excerpt.hunks.extend((!hunk.is_empty()).then_some(hunk));
            excerpt.truncated = rows.next().is_some();
            // A hunk that ended within its leading context would show nothing of interest.
            if excerpt.truncated {
                excerpt.hunks.pop_if(|hunk| hunk.len() <= CONTEXT_LINES as usize);
                break;
            }
        }
        excerpt
    }

    fn row(&self, number: u32) -> Option<Row> {
        let text = shown(self.now.get(number as usize - 1)?);
        let (before, change) = (self.change.diff.before_of(number), self.change.line(number));
        let branches = self.coverage.branches_on(number);
        Some(Row {
            kind: if before.is_some() { RowKind::Unchanged } else { RowKind::Added },
            before,
            number: Some(number),
            text,
            html: None,
            hits: self.coverage.hits(number),
            branches: (branches.total > 0).then_some(branches),
            change: change.map(|line| line.cause),
            excuse: self.marks.excuse(number),
            finding: self.marks.finding(number).cloned(),
            more_removed: 0,
        })
    }

    fn removed_before(&self, number: u32) -> Vec<Row> {
        let hunks = self.change.diff.hunks();
        let Ok(at) = hunks.binary_search_by_key(&number, |hunk| hunk.now.start) else { return Vec::new() };
        let removed = &hunks[at].before;
        let lines = self.before.get(removed.start as usize - 1..removed.end as usize - 1).unwrap_or_default();
        let row =
            |(before, line)| Row { kind: RowKind::Removed, before: Some(before), text: shown(line), ..Row::default() };
        let mut rows: Vec<_> = removed.clone().zip(lines.iter().copied()).take(MAX_REMOVED_ROWS).map(row).collect();
        if let Some(last) = rows.last_mut() {
            last.more_removed = lines.len().saturating_sub(MAX_REMOVED_ROWS);
        }
        rows
    }
}

/// Widens each range by the context, within `1..end`, and joins those that meet.
fn windows(focus: &[Range<u32>], end: u32) -> Vec<Range<u32>> {
    let mut windows: Vec<Range<u32>> = Vec::new();
    for range in focus.iter().filter(|range| range.start < end) {
        let wide = range.start.saturating_sub(CONTEXT_LINES).max(1)..range.end.saturating_add(CONTEXT_LINES).min(end);
        match windows.last_mut() {
            Some(last) if wide.start <= last.end => last.end = last.end.max(wide.end),
            _ => windows.push(wide),
        }
    }
    windows
}

fn shown(line: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(&line[..line.len().min(MAX_LINE_BYTES)]).into_owned();
    if line.len() > MAX_LINE_BYTES {
        // It may be half of a character.
        text.pop();
        text.push(CUT);
    }
    text
}
