//! Which tests ran which lines, while a report is being read.

use std::ops::Range;
use std::sync::Arc;

use coverline_core::counting_sort::sort_by_number;
use coverline_core::line_tests::{LineTests, MAX_TESTS, TestName, test_name};
use coverline_core::{FileCoverage, parallel};
use foldhash::{HashMap, HashSet};

/// A test's place among those of its report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TestId(u32);

/// Adjacent lines that one test ran.
struct Run {
    test: TestId,
    lines: Range<u32>,
}

pub struct TestRuns {
    names: Vec<TestName>,
    ids: HashMap<TestName, TestId>,
    /// Names that turned out to label a whole run.
    labels: HashSet<TestId>,
    /// Whether a name is known to be a test's even if it is the only one.
    has_sure_test: bool,
    runs: Vec<Run>,
    /// Where in `runs` the current section starts.
    section_start: usize,
    /// The number of each section's file, and where the section starts and ends in `runs`.
    sections: Vec<(usize, [usize; 2])>,
    /// How many more runs it may take. `None` once the report is past a limit.
    room: Option<u64>,
}

impl TestRuns {
    pub fn new(max_runs: u64) -> Self {
        let (names, ids, labels, runs, sections) = Default::default();
        Self { names, ids, labels, has_sure_test: false, runs, section_start: 0, sections, room: Some(max_runs) }
    }

    /// `None` for a blank name.
    pub fn id(&mut self, name: &str) -> Option<TestId> {
        if let Some(id) = self.ids.get(name) {
            return Some(*id);
        }
        let name = test_name(name)?;
        self.room = self.room.filter(|_| self.names.len() < MAX_TESTS);
        self.room?;
        Some(*self.ids.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            TestId(self.names.len() as u32 - 1)
        }))
    }

    pub fn note_label(&mut self, name: &str) {
        let id = self.id(name);
        self.labels.extend(id);
    }

    pub fn note_sure_test(&mut self) {
        self.has_sure_test = true;
    }

    /// Adds to the current section. Only lines that it has as covered may stay there.
    pub fn ran(&mut self, test: TestId, lines: impl IntoIterator<Item = u32>) {
        for line in lines {
            self.room = self.room.and_then(|room| room.checked_sub(1));
            let end = line.saturating_add(1);
            match self.runs[self.section_start..].last_mut() {
                _ if self.room.is_none() => return,
                Some(last) if last.test == test && last.lines.end == line => last.lines.end = end,
                _ => self.runs.push(Run { test, lines: line..end }),
            }
        }
    }

    /// Drops the current section's other lines.
    pub fn retain_lines(&mut self, keep: impl Fn(u32) -> bool) {
        let kept =
            |Run { test, lines }| lines.filter(|line| keep(*line)).map(move |line| Run { test, lines: line..line + 1 });
        let section = self.runs.split_off(self.section_start);
        self.runs.extend(section.into_iter().flat_map(kept));
    }

    pub fn end_section(&mut self, file: usize) {
        let start = std::mem::replace(&mut self.section_start, self.runs.len());
        if start < self.runs.len() {
            self.sections.push((file, [start, self.runs.len()]));
        }
    }

    /// Gives the files their tests, or else a warning. One name for a whole report is the run's, and no test's.
    pub fn finish(mut self, files: &mut [FileCoverage]) -> Option<String> {
        if self.room.is_none() {
            return Some(format!(
                "The tests of each line were left out: there are more than {MAX_TESTS} tests, or more pairs of a line \
                 and a test than `limits.records`."
            ));
        }
        if !self.has_sure_test && self.names.len() <= 1 {
            return None;
        }
        sort_by_number(&mut self.sections, |(file, _)| *file as u32);
        let by_file: Vec<_> = self.sections.chunk_by(|a, b| a.0 == b.0).collect();
        let tests = parallel::map(&by_file, |sections| {
            let runs = sections.iter().flat_map(|&(_, [start, end])| &self.runs[start..end]);
            let mut pairs = Vec::with_capacity(runs.clone().map(|run| run.lines.len()).sum());
            for Run { test, lines } in runs.filter(|run| !self.labels.contains(&run.test)) {
                pairs.extend(lines.clone().map(|line| (line, test.0)));
            }
            LineTests::new(&self.names, pairs).map(Arc::new)
        });
        by_file.iter().zip(tests).for_each(|(sections, tests)| files[sections[0].0].tests = tests);
        None
    }
}
