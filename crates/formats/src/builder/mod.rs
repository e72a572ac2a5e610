//! What every reader writes to. It owns path clean-up, limits, odd numbers and warnings.

mod files;
mod functions;
mod oddities;
mod records;
mod test_runs;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::rc::Rc;

use coverline_core::{Branch, BranchId, FileCoverage, LimitExceeded, Line, Report, ReportLimits, path};

use crate::input::Meter;
use crate::number::Number;
use crate::paths::{clean_folder, is_absolute};
use crate::{Format, Group, ListingEnd, Parsed, Problem};
pub use files::Sections;
use files::{Files, Piece};
pub(crate) use functions::{Functions, printable};
use oddities::Oddities;
pub(crate) use oddities::Oddity;
pub(crate) use records::Records;
use records::{check_room, push};
pub(crate) use test_runs::TestId;
use test_runs::TestRuns;

/// A range of lines or a count of branches stands for many records. A report may imply this many, and one more for
/// every `BYTES_PER_IMPLIED_RECORD` of its size.
const FREE_IMPLIED_RECORDS: u64 = 1_000_000;
const BYTES_PER_IMPLIED_RECORD: u64 = 4;
const MAX_BRANCHES_ON_A_LINE: u64 = 65_536;
const MAX_SOURCE_ROOTS: usize = 1000;
const MAX_GROUPS: usize = 10_000;

/// Takes the records of one file, then its path, and so on. A file may come any number of times.
pub(crate) struct Builder {
    limits: ReportLimits,
    meter: Rc<Meter>,
    section: Records,
    /// Of the current group.
    files: Files,
    groups: Vec<Group>,
    /// The files and the records in `groups`.
    grouped: (usize, usize),
    listing_end: Option<ListingEnd>,
    has_backslashes: bool,
    /// Why a file was skipped. It is the error if no other is left.
    long_path: Option<LimitExceeded>,
    source_roots: Vec<String>,
    implied_records: u64,
    oddities: Oddities,
    tests: TestRuns,
}

impl Builder {
    pub fn new(limits: &ReportLimits, meter: Rc<Meter>) -> Self {
        Self {
            limits: *limits,
            meter,
            section: Records::new(),
            files: Files::new(),
            groups: Vec::new(),
            grouped: (0, 0),
            listing_end: None,
            has_backslashes: false,
            long_path: None,
            source_roots: Vec::new(),
            implied_records: 0,
            oddities: Oddities::default(),
            tests: TestRuns::new(limits.records),
        }
    }

    #[inline]
    pub fn line(&mut self, line: Number, hits: Number) -> Result<(), Problem> {
        let Some(number) = self.line_number(line)? else { return Ok(()) };
        let hits = self.count(hits);
        push(&mut self.section.lines, Line { number, hits })
    }

    pub fn line_range(&mut self, lines: RangeInclusive<u64>, hits: Number) -> Result<(), Problem> {
        self.limits.check_line(*lines.end())?;
        self.imply((lines.end() + 1).saturating_sub(*lines.start()))?;
        let hits = self.count(hits).into();
        lines.into_iter().try_for_each(|line| self.line(line.into(), hits))
    }

    #[inline]
    pub fn branch(&mut self, line: Number, id: BranchId, hits: Number) -> Result<(), Problem> {
        let Some(line) = self.line_number(line)? else { return Ok(()) };
        let hits = self.count(hits);
        push(&mut self.section.branches, Branch { line, id, hits })
    }

    /// Branches of which only "`covered` of `total`" is known.
    pub fn counted_branches(&mut self, line: Number, covered: u64, total: u64) -> Result<(), Problem> {
        if total > MAX_BRANCHES_ON_A_LINE {
            return Err(Problem::TooLarge { what: "the number of branches on a line", limit: MAX_BRANCHES_ON_A_LINE });
        }
        let Some(line) = self.line_number(line)? else { return Ok(()) };
        self.imply(total)?;
        let mut branches = Branch::counted(line, covered.min(total) as u32, total as u32);
        branches.try_for_each(|branch| push(&mut self.section.branches, branch))
    }

    /// The branches of the current section.
    pub fn branches(&mut self) -> &mut [Branch] {
        &mut self.section.branches
    }

    /// A function without a usable line still counts.
    pub fn function(&mut self, symbol: &str, line: Number, hits: Number) -> Result<(), Problem> {
        let line = self.limits.check_line(line.clamped())?;
        let hits = self.count(hits);
        check_room(self.section.functions.len())?;
        self.section.functions.push(printable(symbol).as_bytes(), line, hits);
        Ok(())
    }

    /// The functions of the current section.
    pub fn functions(&mut self) -> &mut Functions {
        &mut self.section.functions
    }

    /// The current section, if it has room for so many `records`, and the lines on which they then need no check.
    #[inline]
    pub fn section_with_room_for(&mut self, records: usize) -> Option<(&mut Records, RangeInclusive<u64>)> {
        let lines = 1..=self.limits.line_number.min(u32::MAX.into());
        self.section.has_room_for(records).then_some((&mut self.section, lines))
    }

    #[inline]
    pub fn count(&mut self, count: Number) -> u64 {
        if let Number::Odd(_) = count {
            self.oddities.note(Oddity::Count);
        }
        count.clamped()
    }

    pub fn tests(&mut self) -> &mut TestRuns {
        &mut self.tests
    }

    /// Notes that `test` ran the covered lines of the current section.
    pub fn section_was_run_by(&mut self, test: TestId) {
        self.tests.ran(test, self.section.lines.iter().filter(|line| line.hits > 0).map(|line| line.number));
    }

    /// Notes that `test` ran the covered lines of every section so far.
    pub fn all_was_run_by(&mut self, test: TestId) {
        for (file, sum) in self.files.sums().iter().enumerate() {
            self.tests.ran(test, sum.lines().filter(|line| line.hits > 0).map(|line| line.number));
            self.tests.end_section(file);
        }
    }

    /// Files the records given since the last call under `path`, with the last section that it has.
    pub fn end_file(&mut self, path: &str) -> Result<(), Problem> {
        self.add(path, Piece::Continuation)
    }

    /// Like [`Self::end_file`], for a format whose reports can be joined into one.
    pub fn end_section(&mut self, path: &str) -> Result<(), Problem> {
        self.add(path, Piece::NewSection)
    }

    pub fn end_listing(&mut self, end: ListingEnd) {
        self.listing_end = Some(end);
    }

    /// Puts the files given since the last call in a group.
    pub fn end_group(&mut self, name: &str) -> Result<(), Problem> {
        let sums = self.files.sums();
        let (report, _) = std::mem::take(&mut self.files).into_report(sums);
        if report.files.is_empty() {
            return Ok(());
        }
        if self.groups.len() == MAX_GROUPS {
            return Err(Problem::TooLarge { what: "the number of groups", limit: MAX_GROUPS as u64 });
        }
        self.limits.check_path(name)?;
        self.grouped.0 += report.files.len();
        self.grouped.1 += record_count(&report);
        self.groups.push(Group { name: path::clean(name), report });
        Ok(())
    }

    /// The lines of the current section.
    pub fn lines(&self) -> &[Line] {
        &self.section.lines
    }

    /// Whether the current section has a coverable line.
    pub fn has_lines(&self) -> bool {
        !self.section.lines.is_empty()
    }

    pub fn has_files(&self) -> bool {
        self.files.count() > 0
    }

    /// Has a warning name a file that is left out.
    pub fn skip(&mut self, why: Oddity, path: &str) {
        self.oddities.note_in(why, path);
    }

    /// Like [`Self::end_file`], but hands the file over. `None` if it has no coverable line.
    pub fn take_file(&mut self, path: &str) -> Option<(String, FileCoverage)> {
        Some((self.section_path(path)?.into_owned(), self.section.drain())).filter(|(_, file)| file.has_lines())
    }

    /// Files what [`Self::take_file`] handed over.
    pub fn add_file(&mut self, path: &str, file: FileCoverage) -> Result<(), Problem> {
        self.section.append(file);
        self.end_file(path)
    }

    pub fn source_root(&mut self, root: &str) -> Result<(), Problem> {
        let root = clean_folder(root.trim());
        self.limits.check_path(&root)?;
        if !self.source_roots.contains(&root) {
            self.source_roots.push(root);
        }
        if self.source_roots.len() > MAX_SOURCE_ROOTS {
            return Err(Problem::TooLarge { what: "the number of source roots", limit: MAX_SOURCE_ROOTS as u64 });
        }
        Ok(())
    }

    pub fn finish(mut self, format: Format) -> Result<Parsed, Problem> {
        if !self.groups.is_empty() {
            self.end_group("")?;
        }
        self.check_long_path(self.files.count() + self.groups.len())?;
        let mut sums = self.files.sums();
        let tests_warning = self.tests.finish(&mut sums);
        let (mut report, sections) = self.files.into_report(sums);
        self.limits.check_records(self.grouped.1 + record_count(&report))?;
        self.groups.iter().for_each(|group| report.merge(Report::clone(&group.report)));
        if report.files.is_empty() {
            return Err(Problem::NoLineData);
        }
        let mut warnings = self.oddities.warnings();
        warnings.extend(tests_warning);
        let Self { groups, source_roots, listing_end, has_backslashes, .. } = self;
        Ok(Parsed { format, report, groups, sections, source_roots, listing_end, has_backslashes, warnings })
    }

    /// One path that is too long is no reason to refuse the other files, unless there are none.
    pub fn check_long_path(&self, files: usize) -> Result<(), Problem> {
        self.long_path.clone().filter(|_| files == 0).map_or(Ok(()), |limit| Err(limit.into()))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.oddities.warnings()
    }

    #[inline]
    fn line_number(&mut self, line: Number) -> Result<Option<u32>, Problem> {
        let number = self.limits.check_line(line.clamped())?;
        if number == 0 || matches!(line, Number::Odd(_)) {
            self.oddities.note(Oddity::LineNumber);
            return Ok(None);
        }
        Ok(Some(number))
    }

    fn imply(&mut self, records: u64) -> Result<(), Problem> {
        self.implied_records = self.implied_records.saturating_add(records);
        let limit = FREE_IMPLIED_RECORDS + self.meter.bytes_read() / BYTES_PER_IMPLIED_RECORD;
        if self.implied_records > limit {
            let what = "for a report of this size, the number of lines and branches that its ranges stand for";
            return Err(Problem::TooLarge { what, limit });
        }
        Ok(())
    }

    fn add(&mut self, path: &str, piece: Piece) -> Result<(), Problem> {
        let Some(path) = self.section_path(path) else { return Ok(()) };
        let piece = if is_absolute(&path) { Piece::Continuation } else { piece };
        self.tests.end_section(self.files.add(&path, &mut self.section, piece));
        self.limits.check_records(self.grouped.1 + self.files.record_count())?;
        Ok(self.limits.check_files(self.grouped.0 + self.files.count())?)
    }

    /// The clean path of the current section. With `None`, the section is empty or has been dropped.
    fn section_path<'p>(&mut self, path: &'p str) -> Option<Cow<'p, str>> {
        self.has_backslashes |= path.contains('\\');
        let was_clean = path::is_clean(path);
        let path = if was_clean { Cow::Borrowed(path) } else { Cow::Owned(path::clean(path)) };
        if self.section.is_empty() {
            return None;
        }
        if path.starts_with("data:") {
            self.skip(Oddity::InlineScript, &path);
        } else if let Err(limit) = self.limits.check_path(&path) {
            self.long_path = Some(limit);
            self.skip(Oddity::LongPath, &path);
        } else if !was_clean && !path::is_clean(&path) {
            self.oddities.note(Oddity::NoPath);
        } else {
            self.oddities.end_file(&path);
            return Some(path);
        }
        self.section.clear();
        self.tests.retain_lines(|_| false);
        None
    }
}

fn record_count(report: &Report) -> usize {
    report.files.values().map(FileCoverage::record_count).sum()
}
