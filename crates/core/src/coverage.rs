//! The one small model that every report format becomes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{Count, TextDigest, Totals};

/// Packed, like [`Branch`], because padding would be a fifth of a report's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Line {
    /// From 1.
    pub number: u32,
    pub hits: u64,
}

impl Line {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.hits = self.hits.saturating_add(other.hits);
    }
}

/// Tells the branches of one line apart. Ids agree only between reports of one tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchId {
    pub block: u32,
    pub arm: u32,
}

impl BranchId {
    /// The block of branches that a report only counts ("1 of 2"). The taken ones come first, so adding two such
    /// sets gives the larger count, and they never line up with branches that have real ids.
    pub const COUNTED_BLOCK: u32 = u32::MAX;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Branch {
    pub line: u32,
    pub id: BranchId,
    pub hits: u64,
}

impl Branch {
    /// The branches of a line of which only "`covered` of `total`" is known.
    pub fn counted(line: u32, covered: u32, total: u32) -> impl Iterator<Item = Self> {
        let id = |arm| BranchId { block: BranchId::COUNTED_BLOCK, arm };
        (0..total).map(move |arm| Self { line, id: id(arm), hits: u64::from(arm < covered) })
    }

    pub(crate) fn key(&self) -> (u32, BranchId) {
        (self.line, self.id)
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.hits = self.hits.saturating_add(other.hits);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As reported, so perhaps mangled.
    pub symbol: Box<str>,
    /// The first line, or 0 if the report has none.
    pub line: u32,
    pub hits: u64,
    /// Another function of the file has this symbol, so only the line tells them apart. Otherwise the symbol alone
    /// identifies it, because compilers disagree on the line at which a function starts.
    pub has_namesake: bool,
}

impl Function {
    pub fn new(symbol: impl Into<Box<str>>, line: u32, hits: u64) -> Self {
        Self { symbol: symbol.into(), line, hits, has_namesake: false }
    }

    pub(crate) fn key(&self) -> (&str, Option<u32>) {
        (&self.symbol, self.has_namesake.then_some(self.line))
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.line = [self.line, other.line].into_iter().filter(|&line| line > 0).min().unwrap_or(0);
    }
}

/// What was measured in one file. Clones share their records until one of them is changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileCoverage {
    /// Names the text that was measured, if the upload said.
    pub text: Option<TextDigest>,
    pub(crate) records: Arc<Records>,
}

/// Each list is sorted and free of repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Records {
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
    /// Sets of branches that lost to a better-covered set of another shape on their line. They count for nothing, but
    /// a later merge may add to them, and keeping them is what makes the grouping of jobs irrelevant.
    pub outranked: Vec<Vec<Branch>>,
    pub functions: Vec<Function>,
}

impl FileCoverage {
    /// Takes the records of one tool's report in any order. Repeats add up; lines and branches at line 0 are dropped.
    pub fn from_records(mut lines: Vec<Line>, mut branches: Vec<Branch>, mut functions: Vec<Function>) -> Self {
        lines.retain(|line| line.number > 0);
        add_repeats(&mut lines, |a, b| a.number.cmp(&b.number), Line::absorb);
        branches.retain(|branch| branch.line > 0);
        add_repeats(&mut branches, |a, b| a.key().cmp(&b.key()), Branch::absorb);
        add_repeats(&mut functions, |a, b| (&a.symbol, a.line).cmp(&(&b.symbol, b.line)), Function::absorb);
        for namesakes in functions.chunk_by_mut(|a, b| a.symbol == b.symbol) {
            let shared = namesakes.len() > 1;
            namesakes.iter_mut().for_each(|function| function.has_namesake = shared);
        }
        Self { text: None, records: Records { lines, branches, outranked: Vec::new(), functions }.into() }
    }

    /// The inverse of [`Self::from_records`], for adding more records of the same report.
    pub fn into_records(self) -> (Vec<Line>, Vec<Branch>, Vec<Function>) {
        let Records { lines, branches, functions, .. } = Arc::unwrap_or_clone(self.records);
        (lines, branches, functions)
    }

    /// One entry for each line from the first; `None` is not relevant.
    pub fn from_hits(hits: impl IntoIterator<Item = Option<u64>>) -> Self {
        let lines = (1..=u32::MAX).zip(hits).filter_map(|(number, hits)| Some(Line { number, hits: hits? }));
        Self { text: None, records: Records { lines: lines.collect(), ..Records::default() }.into() }
    }

    /// The relevant lines, in order.
    pub fn lines(&self) -> &[Line] {
        &self.records.lines
    }

    /// In order of line and id.
    pub fn branches(&self) -> &[Branch] {
        &self.records.branches
    }

    /// In order of symbol.
    pub fn functions(&self) -> &[Function] {
        &self.records.functions
    }

    /// `None` if the line is not relevant.
    pub fn hits(&self, number: u32) -> Option<u64> {
        self.records.lines.binary_search_by_key(&number, |line| line.number).ok().map(|at| self.records.lines[at].hits)
    }

    pub fn branches_on(&self, line: u32) -> &[Branch] {
        let from = &self.records.branches[self.records.branches.partition_point(|branch| branch.line < line)..];
        &from[..from.partition_point(|branch| branch.line == line)]
    }

    /// How often each of the line's branches was taken. Empty if the report only counted them.
    pub fn branch_hits(&self, line: u32) -> Vec<u64> {
        let told_apart = self.branches_on(line).iter().filter(|branch| branch.id.block != BranchId::COUNTED_BLOCK);
        told_apart.map(|branch| branch.hits).collect()
    }

    /// Runs of missed lines. Only a covered line ends one.
    pub fn missed_ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.records.lines.split(|line| line.hits > 0).filter_map(|run| Some(run.first()?.number..=run.last()?.number))
    }

    /// Drops the lines for which `keep` is false, with their branches.
    pub fn retain_lines(&mut self, keep: impl Fn(u32) -> bool) {
        let records = Arc::make_mut(&mut self.records);
        records.lines.retain(|line| keep(line.number));
        records.branches.retain(|branch| keep(branch.line));
        records.outranked.retain(|set| set.iter().all(|branch| keep(branch.line)));
    }

    pub fn record_count(&self) -> usize {
        self.records.lines.len() + self.records.branches.len() + self.records.functions.len()
    }

    /// Roughly.
    pub fn bytes_in_memory(&self) -> usize {
        let symbols: usize = self.functions().iter().map(|function| function.symbol.len()).sum();
        let lists = size_of_val(self.lines()) + size_of_val(self.branches()) + size_of_val(self.functions());
        size_of::<Self>() + size_of::<Records>() + lists + symbols
    }

    pub fn is_empty(&self) -> bool {
        self.records.lines.is_empty() && self.records.branches.is_empty() && self.records.functions.is_empty()
    }

    pub fn totals(&self) -> Totals {
        Totals {
            lines: Count::of(self.records.lines.iter().map(|line| line.hits)),
            branches: Count::of(self.records.branches.iter().map(|branch| branch.hits)),
            functions: Count::of(self.records.functions.iter().map(|function| function.hits)),
        }
    }

    pub fn line_hits(&self) -> u64 {
        self.records.lines.iter().fold(0, |sum, line| sum.saturating_add(line.hits))
    }

    /// The highest line number that any record names.
    pub fn last_line(&self) -> u32 {
        let line = self.records.lines.last().map(|line| line.number);
        let branch = self.records.branches.last().map(|branch| branch.line);
        self.records.functions.iter().map(|function| function.line).chain(line).chain(branch).max().unwrap_or(0)
    }
}

pub(crate) fn add_repeats<T>(
    records: &mut Vec<T>,
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
    add: impl Fn(&mut T, &T),
) {
    if !records.is_sorted_by(|a, b| order(a, b).is_lt()) {
        records.sort_by(&order);
        records.dedup_by(|repeat, first| {
            let same = order(repeat, first).is_eq();
            if same {
                add(first, repeat);
            }
            same
        });
    }
}

/// Coverage by path. Paths are in the form that [`crate::path::clean`] gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub files: BTreeMap<String, FileCoverage>,
}

impl Report {
    pub fn totals(&self) -> Totals {
        self.files.values().map(FileCoverage::totals).sum()
    }
}

impl<P: Into<String>> FromIterator<(P, FileCoverage)> for Report {
    fn from_iter<I: IntoIterator<Item = (P, FileCoverage)>>(files: I) -> Self {
        let mut report = Self::default();
        files.into_iter().for_each(|(path, file)| report.add(path.into(), file));
        report
    }
}
