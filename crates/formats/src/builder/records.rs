//! The records of files while a report is being read.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::take;

use coverline_core::{Branch, FileCoverage, Function, Line, Report};

use crate::Problem;

/// Of each kind, in one section of a report.
const MAX_SECTION_RECORDS: usize = 10_000_000;

#[derive(Clone, Default)]
pub struct Records {
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
    pub functions: Vec<Function>,
}

impl Records {
    /// Keeps the room for the next file.
    pub fn drain(&mut self) -> FileCoverage {
        FileCoverage::drain_records(&mut self.lines, &mut self.branches, &mut self.functions)
    }

    pub fn append(&mut self, file: FileCoverage) {
        let (lines, branches, functions) = file.into_records();
        self.lines.extend(lines);
        self.branches.extend(branches);
        self.functions.extend(functions);
    }

    fn len(&self) -> usize {
        self.lines.len() + self.branches.len() + self.functions.len()
    }

    fn add_to(mut self, file: &mut FileCoverage) {
        self.append(take(file));
        *file = FileCoverage::from_records(self.lines, self.branches, self.functions);
    }
}

#[inline]
pub fn push<T>(records: &mut Vec<T>, record: T) -> Result<(), Problem> {
    if records.len() == MAX_SECTION_RECORDS {
        return Err(Problem::TooLarge { what: "the number of records for a file", limit: MAX_SECTION_RECORDS as u64 });
    }
    records.push(record);
    Ok(())
}

/// Files in which repeats add up by id, unlike those of a [`Report`], where they are merged as from another job.
#[derive(Default)]
pub struct Files {
    files: BTreeMap<String, FileCoverage>,
    /// Later sections of a file wait until they are as large as it, so neither many small ones nor many large ones
    /// cost much.
    waiting: BTreeMap<String, Records>,
    records: usize,
}

impl Files {
    pub fn add(&mut self, path: String, section: FileCoverage) {
        self.records += section.record_count();
        match self.files.entry(path) {
            Entry::Vacant(slot) => drop(slot.insert(section)),
            Entry::Occupied(mut known) => {
                let waiting = self.waiting.entry(known.key().clone()).or_default();
                waiting.append(section.numbered_like(known.get()));
                let file = known.get_mut();
                if waiting.len() > file.record_count() {
                    self.records -= waiting.len() + file.record_count();
                    take(waiting).add_to(file);
                    self.records += file.record_count();
                }
            }
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The sections of a file so far, added up.
    pub fn sum(&self, path: &str) -> FileCoverage {
        let mut sum = self.files.get(path).cloned().unwrap_or_default();
        if let Some(waiting) = self.waiting.get(path) {
            waiting.clone().add_to(&mut sum);
        }
        sum
    }

    /// Each file's lines so far, perhaps with repeats.
    pub fn lines(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = Line>)> {
        self.files.iter().map(|(path, file)| {
            let waiting = self.waiting.get(path).into_iter().flat_map(|waiting| waiting.lines.iter().copied());
            (path.as_str(), file.lines().chain(waiting))
        })
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Those that are in memory, which may still include repeats.
    pub fn record_count(&self) -> usize {
        self.records
    }

    /// Without the files that have no coverable line.
    pub fn into_report(mut self) -> Report {
        for (path, waiting) in self.waiting {
            waiting.add_to(self.files.entry(path).or_default());
        }
        self.files.retain(|_, file| file.has_lines());
        Report { files: self.files }
    }
}
