//! The one small model that every report format becomes.

use std::collections::BTreeMap;
use std::mem::replace;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::function_list::FunctionList;
use crate::hit_list::{HitList, Record};
use crate::line_tests::LineTests;
use crate::varint::Reader;
use crate::{Count, TextDigest, Totals};

/// Packed, like [`Branch`], because one section of a report may have millions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Line {
    /// From 1.
    pub number: u32,
    pub hits: u64,
}

impl Record for Line {
    type Key = u32;

    fn new(number: u32, hits: u64) -> Self {
        Self { number, hits }
    }

    fn key(&self) -> u32 {
        self.number
    }

    fn hits(&self) -> u64 {
        self.hits
    }

    fn line(number: u32) -> u32 {
        number
    }

    fn numbers(line: u32, _: u32) -> impl IntoIterator<Item = u32, IntoIter: Clone> + Copy {
        [line]
    }

    fn read_id(line: u32, _: &mut Reader) -> Option<u32> {
        Some(line)
    }
}

/// Tells the branches of one line apart. Ids agree only between reports of one tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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
}

impl Record for Branch {
    type Key = (u32, BranchId);

    fn new((line, id): Self::Key, hits: u64) -> Self {
        Self { line, id, hits }
    }

    fn key(&self) -> Self::Key {
        (self.line, self.id)
    }

    fn hits(&self) -> u64 {
        self.hits
    }

    fn line((line, _): Self::Key) -> u32 {
        line
    }

    fn numbers(line: u32, (_, id): Self::Key) -> impl IntoIterator<Item = u32, IntoIter: Clone> + Copy {
        [line, id.block, id.arm]
    }

    #[inline(always)]
    fn read_id(line: u32, bytes: &mut Reader) -> Option<Self::Key> {
        Some((line, BranchId { block: bytes.number()?, arm: bytes.number()? }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<Symbol = Box<str>> {
    /// As reported, so perhaps mangled.
    pub symbol: Symbol,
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

    pub fn borrowed(&self) -> Function<&str> {
        self.with_symbol(&self.symbol)
    }
}

impl<Symbol> Function<Symbol> {
    pub fn with_symbol<Other>(&self, symbol: Other) -> Function<Other> {
        Function { symbol, line: self.line, hits: self.hits, has_namesake: self.has_namesake }
    }

    pub(crate) fn key(&self) -> (Symbol, Option<u32>)
    where
        Symbol: Copy,
    {
        (self.symbol, self.has_namesake.then_some(self.line))
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.line = [self.line, other.line].into_iter().filter(|&line| line > 0).min().unwrap_or(0);
    }
}

/// What was measured in one file. Clones share their records until one of them is changed.
#[derive(Clone, Debug, Default, Eq)]
pub struct FileCoverage {
    /// Names the text that was measured, if the upload said.
    pub text: Option<TextDigest>,
    pub(crate) records: Arc<Records>,
    /// Only in a report that a reader gave, so that they follow the file through path matching and merging. They are
    /// stored apart from it, as an attachment.
    pub tests: Option<Arc<LineTests>>,
}

/// A measurement is the same whether or not its report named the tests.
impl PartialEq for FileCoverage {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.records == other.records
    }
}

/// Each list is sorted and free of repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Records {
    pub lines: HitList<Line>,
    pub branches: HitList<Branch>,
    /// Sets of branches that lost to a better-covered set of another shape on their line. They count for nothing, but
    /// a later merge may add to them, and keeping them is what makes the grouping of jobs irrelevant.
    pub outranked: Vec<Vec<Branch>>,
    pub functions: FunctionList,
}

impl FileCoverage {
    /// Takes the records of one tool's report in any order. Repeats add up; lines and branches at line 0 are dropped.
    pub fn from_records(mut lines: Vec<Line>, mut branches: Vec<Branch>, mut functions: Vec<Function>) -> Self {
        Self::drain_records(&mut lines, &mut branches, &mut functions)
    }

    /// Like [`Self::from_records`], but leaves the vectors their room for the next file.
    pub fn drain_records<Symbol: AsRef<str> + Ord>(
        lines: &mut Vec<Line>,
        branches: &mut Vec<Branch>,
        functions: &mut Vec<Function<Symbol>>,
    ) -> Self {
        add_repeats(lines, |a, b| a.number.cmp(&b.number), Line::absorb);
        add_repeats(branches, |a, b| a.key().cmp(&b.key()), Branch::absorb);
        add_repeats(functions, |a, b| (&a.symbol, a.line).cmp(&(&b.symbol, b.line)), Function::absorb);
        for namesakes in functions.chunk_by_mut(|a, b| a.symbol == b.symbol) {
            let shared = namesakes.len() > 1;
            namesakes.iter_mut().for_each(|function| function.has_namesake = shared);
        }
        let records = Records {
            lines: HitList::new(lines),
            branches: HitList::new(branches),
            outranked: Vec::new(),
            functions: FunctionList::new(
                functions.iter().map(|function| function.with_symbol(function.symbol.as_ref())),
            ),
        };
        lines.clear();
        branches.clear();
        functions.clear();
        Self { text: None, records: records.into(), tests: None }
    }

    /// One entry for each line from the first; `None` is not relevant.
    pub fn from_hits(hits: impl IntoIterator<Item = Option<u64>>) -> Self {
        let lines = (1..=u32::MAX).zip(hits).filter_map(|(number, hits)| Some(Line { number, hits: hits? }));
        Self { text: None, records: Records { lines: lines.collect(), ..Records::default() }.into(), tests: None }
    }

    /// The relevant lines, in order.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = Line> {
        self.records.lines.iter()
    }

    pub fn has_lines(&self) -> bool {
        self.records.lines.len() > 0
    }

    /// In order of line and id.
    pub fn branches(&self) -> impl ExactSizeIterator<Item = Branch> {
        self.records.branches.iter()
    }

    /// In order of symbol.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<&str>> {
        self.records.functions.iter()
    }

    /// `None` if the line is not relevant.
    pub fn hits(&self, number: u32) -> Option<u64> {
        self.records.lines.on_line(number).next().map(|line| line.hits)
    }

    pub fn branches_on(&self, line: u32) -> Count {
        Count::of(self.records.branches.on_line(line).map(|branch| branch.hits))
    }

    /// The lines that have branches, in order.
    pub fn branching_lines(&self) -> impl Iterator<Item = u32> {
        let mut previous = 0;
        self.branches().map(|branch| branch.line).filter(move |&line| replace(&mut previous, line) != line)
    }

    /// How often each of the line's branches was taken. Empty if the report only counted them.
    pub fn branch_hits(&self, line: u32) -> Vec<u64> {
        let told_apart =
            self.records.branches.on_line(line).filter(|branch| branch.id.block != BranchId::COUNTED_BLOCK);
        told_apart.map(|branch| branch.hits).collect()
    }

    /// Runs of missed lines. Only a covered line ends one.
    pub fn missed_ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        let mut lines = self.lines();
        std::iter::from_fn(move || {
            let first = lines.find(|line| line.hits == 0)?;
            let last = lines.by_ref().take_while(|line| line.hits == 0).last().unwrap_or(first);
            Some(first.number..=last.number)
        })
    }

    /// Whether a line is missed, or takes fewer of the same branches, where the given line of `other` is not.
    pub fn covers_less(&self, number: u32, (other, its_number): (&Self, u32)) -> bool {
        let (own, its) = (self.branches_on(number), other.branches_on(its_number));
        (self.hits(number) == Some(0) && other.hits(its_number).is_some_and(|hits| hits > 0))
            || (own.total == its.total && own.covered < its.covered)
    }

    /// Only the lines that ran here and did not in `other`.
    #[must_use]
    pub fn run_beyond(&self, other: Option<&Self>) -> Self {
        let ran_in_other = |number| other.and_then(|other| other.hits(number)).is_some_and(|hits| hits > 0);
        let lines = self.lines().filter(|line| line.hits > 0 && !ran_in_other(line.number));
        Self { text: self.text, ..Self::from_records(lines.collect(), Vec::new(), Vec::new()) }
    }

    /// Drops the lines for which `keep` is false, with their branches.
    pub fn retain_lines(&mut self, keep: impl Fn(u32) -> bool) {
        let records = Arc::make_mut(&mut self.records);
        records.lines = records.lines.iter().filter(|line| keep(line.number)).collect();
        records.branches = records.branches.iter().filter(|branch| keep(branch.line)).collect();
        records.outranked.retain(|set| set.iter().all(|branch| keep(branch.line)));
        if let Some(tests) = &mut self.tests {
            Arc::make_mut(tests).retain_lines(keep);
        }
    }

    pub fn record_count(&self) -> usize {
        self.records.lines.len() + self.records.branches.len() + self.records.functions.len()
    }

    /// With the outranked branches, which count for nothing but take room.
    pub fn stored_record_count(&self) -> usize {
        self.record_count() + self.records.outranked.iter().map(Vec::len).sum::<usize>()
    }

    /// Roughly, and at most.
    pub fn bytes_in_memory(&self) -> usize {
        let lists = self.records.lines.bytes() + self.records.branches.bytes() + self.records.functions.bytes();
        let outranked = self.records.outranked.iter().map(|set| size_of_val(set) + size_of_val(set.as_slice()));
        size_of::<Self>() + size_of::<Records>() + lists + outranked.sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.record_count() == 0
    }

    pub fn totals(&self) -> Totals {
        let records = &self.records;
        Totals {
            lines: records.lines.count(),
            branches: records.branches.count(),
            functions: records.functions.count(),
        }
    }

    pub fn line_hits(&self) -> u64 {
        self.records.lines.sum_of_hits()
    }

    /// The highest line number that any record names.
    pub fn last_line(&self) -> u32 {
        let Records { lines, branches, functions, .. } = &*self.records;
        lines.last_line().max(branches.last_line()).max(functions.last_line())
    }

    /// Whether both have records in the same places, and the same ones of those ran.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        self.records.lines.is_covered_like(&other.records.lines)
            && self.records.branches.is_covered_like(&other.records.branches)
            && self.records.functions.is_covered_like(&other.records.functions)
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
