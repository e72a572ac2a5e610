//! Which tests ran each line. Lines that the same tests ran share one set.

mod encoding;
mod listed;
mod names;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

pub use self::encoding::{TestsChunk, check, encode};
pub use self::listed::FileTests;
pub use self::names::{MAX_TESTS, TestName, TestNames, test_name};
use crate::counting_sort::sort_by_number;
use crate::outline::Span;
use crate::{FileCoverage, Label, Report};

/// Sets of places in a list of names, one after another. Each is in order.
#[derive(Debug, Default, PartialEq, Eq)]
struct Sets {
    ends: Vec<usize>,
    members: Vec<u32>,
}

impl Sets {
    fn get(&self, set: u32) -> &[u32] {
        let start = set.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.members[start..self.ends[set as usize]]
    }

    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..).take(self.ends.len()).map(|set| self.get(set))
    }
}

/// Keeps each distinct set once, numbered in order of arrival.
#[derive(Default)]
struct DistinctSets {
    sets: Sets,
    numbers: HashMap<Vec<u32>, u32>,
}

impl DistinctSets {
    fn count(&self) -> u32 {
        self.sets.ends.len() as u32
    }

    fn number(&mut self, members: impl Iterator<Item = u32>) -> u32 {
        let (next, start) = (self.count(), self.sets.members.len());
        self.sets.members.extend(members);
        if let Some(&known) = self.numbers.get(&self.sets.members[start..]) {
            self.sets.members.truncate(start);
            return known;
        }
        self.numbers.insert(self.sets.members[start..].to_vec(), next);
        self.sets.ends.push(self.sets.members.len());
        next
    }
}

/// The tests of one file's lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineTests {
    /// In order. The files of a stored chunk share them, as they do `sets`.
    names: Arc<[TestName]>,
    sets: Arc<Sets>,
    /// Each line with its set, in order.
    lines: Vec<(u32, u32)>,
}

impl LineTests {
    /// `runs` are lines, each with a test's place in `names`. Both may be in any order, and have repeats.
    pub fn new(names: &[TestName], mut runs: Vec<(u32, u32)>) -> Option<Self> {
        runs.retain(|&(line, place)| line > 0 && (place as usize) < names.len());
        let mut of_tests: Vec<_> = runs.chunk_by(|a, b| a.1 == b.1).collect();
        let mut used: Vec<u32> = of_tests.iter().map(|of_test| of_test[0].1).collect();
        used.sort_unstable();
        used.dedup();
        let (sorted, ranks) = names::ranked(used.iter().map(|place| &names[*place as usize]));
        let rank = |of_test: &[(u32, u32)]| ranks[used.partition_point(|place| *place < of_test[0].1)];
        of_tests.sort_by_cached_key(|of_test| rank(of_test));
        let mut ranked = Vec::with_capacity(runs.len());
        for (of_test, rank) in of_tests.into_iter().map(|of_test| (of_test, rank(of_test))) {
            ranked.extend(of_test.iter().map(|&(line, _)| (line, rank)));
        }
        sort_by_number(&mut ranked, |(line, _)| *line);
        ranked.dedup();

        let (mut distinct, mut lines) = (DistinctSets::default(), Vec::<(u32, u32)>::new());
        for on_line in ranked.chunk_by(|a, b| a.0 == b.0) {
            let members = on_line.iter().map(|(_, rank)| *rank);
            let above = lines.last().map(|(_, set)| *set);
            let same = above.filter(|set| members.clone().eq(distinct.sets.get(*set).iter().copied()));
            lines.push((on_line[0].0, same.unwrap_or_else(|| distinct.number(members))));
        }
        (!lines.is_empty()).then(|| Self {
            names: sorted.into_iter().cloned().collect(),
            sets: Arc::new(distinct.sets),
            lines,
        })
    }

    /// In order. It can have tests that ran only other files.
    pub fn names(&self) -> &[TestName] {
        &self.names
    }

    /// Each line that has tests, in order, with the number of its set.
    pub fn lines(&self) -> &[(u32, u32)] {
        &self.lines
    }

    pub fn set_on(&self, line: u32) -> Option<u32> {
        self.lines.binary_search_by_key(&line, |(line, _)| *line).ok().map(|at| self.lines[at].1)
    }

    /// The places in [`Self::names`] of the tests in a set that [`Self::lines`] has.
    pub fn places_in(&self, set: u32) -> &[u32] {
        self.sets.get(set)
    }

    /// In order.
    pub fn names_in(&self, set: u32) -> impl ExactSizeIterator<Item = &str> {
        self.places_in(set).iter().map(|place| &*self.names[*place as usize])
    }

    pub(crate) fn retain_lines(&mut self, keep: impl Fn(u32) -> bool) {
        self.lines.retain(|(line, _)| keep(*line));
    }

    fn runs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.lines.iter().flat_map(|&(line, set)| self.places_in(set).iter().map(move |place| (line, *place)))
    }

    fn union(&self, other: &Self) -> Option<Self> {
        let theirs = other.runs().map(|(line, place)| (line, place + self.names.len() as u32));
        Self::new(&[&*self.names, &*other.names].concat(), self.runs().chain(theirs).collect())
    }
}

impl FileCoverage {
    pub fn add_tests(&mut self, tests: Option<Arc<LineTests>>) {
        self.tests = match (self.tests.take(), tests) {
            (Some(ours), Some(theirs)) if ours != theirs => ours.union(&theirs).map(Arc::new),
            (ours, theirs) => ours.or(theirs),
        };
    }
}

impl Report {
    /// The tests of each file that has any.
    pub fn tests(&self) -> impl Iterator<Item = (&String, &Arc<LineTests>)> {
        self.files.iter().filter_map(|(path, file)| Some((path, file.tests.as_ref()?)))
    }
}

/// One file's tests as each job of a build has them, with the job's flags.
#[derive(Clone, Debug, Default)]
pub struct TestsOfJobs(pub Vec<(Vec<Label>, LineTests)>);

impl TestsOfJobs {
    /// As if the file's report were one job.
    pub fn in_report(file: Option<&FileCoverage>, flag: Option<&Label>) -> Self {
        let tests = file.and_then(|file| file.tests.as_deref());
        Self(Vec::from_iter(tests.map(|tests| (Vec::from_iter(flag.cloned()), tests.clone()))))
    }

    /// The tests that ran any of `lines`, in order. With a flag, only in its jobs.
    pub fn on(&self, lines: &[u32], flag: Option<&Label>) -> Vec<&str> {
        let mut names = Vec::new();
        for tests in self.of_flag(flag) {
            let sets: BTreeSet<_> = lines.iter().filter_map(|line| tests.set_on(*line)).collect();
            let mut places: Vec<_> = sets.into_iter().flat_map(|set| tests.places_in(set)).collect();
            places.sort();
            places.dedup();
            names.extend(places.into_iter().map(|place| &*tests.names[*place as usize]));
        }
        names.sort();
        names.dedup();
        names
    }

    /// The last line of `span` up to `line` that has tests, or else the first one after it.
    pub(crate) fn nearest_line(&self, line: u32, span: Span, flag: Option<&Label>) -> Option<u32> {
        let around = |tests: &LineTests| {
            let (above, below) = tests.lines.split_at(tests.lines.partition_point(|(other, _)| *other <= line));
            [above.last(), below.first()].map(|found| found.map(|(other, _)| *other))
        };
        let near = self.of_flag(flag).into_iter().flat_map(around).flatten().filter(|other| span.contains(*other));
        near.min_by_key(|other| (*other > line, other.abs_diff(line)))
    }

    fn of_flag(&self, flag: Option<&Label>) -> Vec<&LineTests> {
        let jobs = self.0.iter().filter(|(flags, _)| flag.is_none_or(|flag| flags.contains(flag)));
        jobs.map(|(_, tests)| tests).collect()
    }
}
