//! Which tests ran which lines, while a report is being read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use coverline_core::line_tests::{LineTests, MAX_TESTS, TestName, test_name};
use coverline_core::{Report, parallel};

/// A test's place among those of its report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TestId(u32);

pub struct TestRuns {
    names: Vec<TestName>,
    ids: HashMap<TestName, TestId>,
    /// Names that turned out to label a whole run.
    labels: HashSet<TestId>,
    /// Whether a name is known to be a test's even if it is the only one.
    has_sure_test: bool,
    /// Lines, each with a test's place.
    section: Vec<(u32, u32)>,
    files: HashMap<String, Vec<(u32, u32)>>,
    /// How many more runs it may take. `None` once the report is past a limit.
    room: Option<u64>,
}

impl TestRuns {
    pub fn new(max_runs: u64) -> Self {
        let (names, ids, labels, section, files) = Default::default();
        Self { names, ids, labels, has_sure_test: false, section, files, room: Some(max_runs) }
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

    /// Adds to the current section.
    pub fn ran(&mut self, test: TestId, lines: impl IntoIterator<Item = u32>) {
        let Some(room) = self.room else { return };
        let before = self.section.len();
        self.section.extend(lines.into_iter().map(|line| (line, test.0)));
        self.room = room.checked_sub((self.section.len() - before) as u64);
    }

    pub fn end_section(&mut self, path: &str) {
        if !self.section.is_empty() {
            self.files.entry(path.to_owned()).or_default().append(&mut self.section);
        }
    }

    /// Gives the files their tests, or else a warning. One name for a whole report is the run's, and no test's.
    pub fn finish(self, report: &mut Report) -> Option<String> {
        if self.room.is_none() {
            return Some(format!(
                "The tests of each line were left out: there are more than {MAX_TESTS} tests, or more pairs of a line \
                 and a test than `limits.records`."
            ));
        }
        if !self.has_sure_test && self.names.len() <= 1 {
            return None;
        }
        let files = report.files.iter_mut().filter_map(|(path, file)| Some((file, self.files.get(path)?)));
        let mut files: Vec<_> = files.collect();
        let tests = parallel::map(&files, |(file, runs)| {
            let ran = |line| file.hits(line).is_some_and(|hits| hits > 0);
            let runs = runs.iter().copied().filter(|&(line, test)| ran(line) && !self.labels.contains(&TestId(test)));
            LineTests::new(&self.names, runs.collect()).map(Arc::new)
        });
        files.iter_mut().zip(tests).for_each(|((file, _), tests)| file.tests = tests);
        None
    }
}
