//! A file's source, line by line.

mod highlighted;
mod rows;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use askama::Template;
use coverline_core::compare::{FileChange, Tally, TextChange};
use coverline_core::explain::{self, plural};
use coverline_core::judge::{FileMarks, Finding, FindingKind, Mark};
use coverline_core::line_tests::LineTests;
use coverline_core::{Count, FileCoverage, path, text};

pub use self::highlighted::Highlighted;
pub use self::rows::{Code, Row, State};
use crate::figures;

/// Browsers lay out only the blocks near the screen. `source.css` knows a block's height from this.
const LINES_PER_BLOCK: usize = 200;
const MAX_LISTED_RANGES: usize = 500;
const MAX_LISTED_TESTS: usize = 50;

#[derive(Clone, Copy)]
pub struct SourceFile<'a> {
    pub path: &'a str,
    pub coverage: &'a FileCoverage,
    /// The text that was measured, if it is known.
    pub text: Option<&'a [u8]>,
    pub highlighted: &'a Highlighted,
    /// How it differs from the base, if it does.
    pub change: Option<&'a FileChange>,
    pub marks: &'a FileMarks,
}

impl SourceFile<'_> {
    fn text_lines(&self) -> usize {
        self.text.map_or(0, text::line_count)
    }

    /// The report's and the judge's, in order, and joined where they meet.
    fn missed_ranges(&self) -> Vec<RangeInclusive<u32>> {
        let judged = self.marks.runs().filter(|(.., mark)| rows::is_miss(mark)).map(|(first, last, _)| first..=last);
        let mut runs: Vec<_> = self.coverage.missed_ranges().chain(judged).collect();
        runs.sort_by_key(|run| *run.start());
        runs.dedup_by(|next, kept| {
            let meets = *next.start() <= kept.end().saturating_add(1);
            if meets {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            meets
        });
        runs
    }

    fn unreported_lines(&self) -> u64 {
        let findings = self.marks.runs().filter_map(|(first, ..)| self.marks.finding(first));
        findings.filter(|finding| finding.kind == FindingKind::Unreported).map(Finding::lines).sum()
    }
}

/// What the caller puts around the lines.
pub struct Surroundings<'a> {
    /// Each as its path and its address.
    pub previous: Option<(&'a str, String)>,
    pub next: Option<(&'a str, String)>,
    /// The address of the file's folder.
    pub folder: String,
    /// HTML, with a heading, that says why there is no text and how to get it.
    pub without_text: &'static str,
    /// Without it every line is on one page.
    pub paging: Option<Paging<'a>>,
    pub line_details: LineDetails,
    /// The address of the licences of the grammars that highlighted the text.
    pub licences: Option<&'static str>,
}

pub struct Paging<'a> {
    pub first_line: u32,
    pub lines: usize,
    /// The address of the page that starts at a line.
    pub link: &'a dyn Fn(u32) -> String,
}

/// Where a reader learns more about one line.
pub enum LineDetails {
    /// The HTML of the toolbar's forms. The script submits `#line-form` with the line's `number`.
    Forms(String),
    /// Each branch's hits and a button for the line's tests stand beside the line.
    Inline,
}

#[derive(Template)]
#[template(path = "source.html")]
pub struct SourceView<'a> {
    file: SourceFile<'a>,
    around: Surroundings<'a>,
    lines: Count,
    first: u32,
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
    fn new(all: &[RangeInclusive<u32>], page: RangeInclusive<u32>) -> Self {
        let off_page = |run: Option<&RangeInclusive<u32>>| run.filter(|run| !page.contains(run.start())).cloned();
        Self {
            total: all.len(),
            before: all.partition_point(|run| run.end() < page.start()),
            previous: off_page(all.iter().rfind(|run| run.start() < page.start()).or(all.last())),
            next: off_page(all.iter().find(|run| run.start() > page.end()).or(all.first())),
        }
    }
}

/// The tests that some lines share.
struct TestSet<'a> {
    number: u32,
    count: usize,
    first_names: Vec<&'a str>,
}

/// A sentence on one way in which the file differs from the base.
struct Difference {
    marker: Option<&'static str>,
    sentence: String,
    first_line: Option<u32>,
}

impl<'a> SourceView<'a> {
    pub fn new(file: SourceFile<'a>, around: Surroundings<'a>) -> Self {
        let (first, size) = around.paging.as_ref().map_or((1, usize::MAX), |paging| (paging.first_line, paging.lines));
        let mut all = file.rows_from(first);
        let rows: Vec<_> = all.by_ref().take(size).collect();
        let last = rows.last().map_or(0, |row| row.number);
        let in_file = file.missed_ranges();
        let missed = in_file.iter().map(|run| first.max(*run.start())..=last.min(*run.end()));
        Self {
            file,
            around,
            lines: file.coverage.totals().lines,
            first,
            rows,
            continues_at: all.next().map(|row| row.number),
            missed: missed.filter(|run| !run.is_empty()).collect(),
            other_pages: MissesElsewhere::new(&in_file, first..=last),
        }
    }

    fn page_link(&self, first_line: &u32) -> String {
        self.around.paging.as_ref().map(|paging| (paging.link)(*first_line)).unwrap_or_default()
    }

    fn start_link(&self) -> String {
        self.page_link(&1)
    }

    /// The text's length, if the report has lines after that.
    fn ends_early(&self) -> Option<String> {
        let (last, length) = (self.file.coverage.lines().last()?.number as usize, self.file.text_lines());
        (self.file.text.is_some() && last > length).then(|| plural(length as u64, "line"))
    }

    fn has_long_counts(&self) -> bool {
        self.file.coverage.lines().any(|line| line.hits > 9999)
    }

    fn has_excused_rows(&self) -> bool {
        self.rows.iter().any(|row| row.state() == Some(State::Excused))
    }

    fn forms(&self) -> Option<&str> {
        match &self.around.line_details {
            LineDetails::Forms(html) => Some(html),
            LineDetails::Inline => None,
        }
    }

    fn notes(&self, row: &Row) -> Option<String> {
        match self.around.line_details {
            LineDetails::Inline if row.branches.total > 0 => {
                row.notes_with_branches(&self.file.coverage.branch_hits(row.number))
            }
            _ => row.notes(),
        }
    }

    /// Only a report that was just read has them.
    fn line_tests(&self) -> Option<&'a LineTests> {
        self.file.coverage.tests.as_deref()
    }

    /// The number of the row's set of tests, and "3 tests".
    fn tests_button(&self, row: &Row) -> Option<(u32, String)> {
        let tests = self.line_tests()?;
        tests.set_on(row.number).map(|set| (set, plural(tests.places_in(set).len() as u64, "test")))
    }

    fn test_sets(&self) -> Vec<TestSet<'a>> {
        let Some(tests) = self.line_tests() else { return Vec::new() };
        let numbers: BTreeSet<_> = tests.lines().iter().map(|(_, set)| *set).collect();
        let set = |number| TestSet {
            number,
            count: tests.places_in(number).len(),
            first_names: tests.names_in(number).take(MAX_LISTED_TESTS).collect(),
        };
        numbers.into_iter().map(set).collect()
    }

    fn differences(&self, change: &FileChange) -> Vec<Difference> {
        let tally = Tally::of([change]);
        let causes = explain::causes(&tally.causes).into_iter().map(|(cause, sentence)| Difference {
            marker: rows::marker(cause),
            sentence,
            first_line: change.lines.iter().find(|line| line.cause == cause).map(|line| line.number),
        });
        let marks = self.file.marks;
        let excuses = explain::excuses(&marks.excused_counts()).into_iter().map(|(excuse, sentence)| Difference {
            marker: None,
            sentence: format!("Excused: {sentence}"),
            first_line: marks.runs().find(|(.., mark)| **mark == Mark::Excused(excuse)).map(|(first, ..)| first),
        });
        causes.chain(excuses).collect()
    }

    /// Where "Next miss" leads without a script.
    fn first_miss_link(&self) -> Option<String> {
        let elsewhere = self.other_pages.next.as_ref().map(|run| self.page_link(run.start()));
        self.missed.first().map(|run| format!("#L{}", run.start())).or(elsewhere)
    }

    /// Where a missed range is among the rows, as its first row and its number of rows.
    fn place(&self, run: &RangeInclusive<u32>) -> (usize, usize) {
        let start = self.rows.partition_point(|row| row.number < *run.start());
        (start, self.rows.partition_point(|row| row.number <= *run.end()) - start)
    }
}
