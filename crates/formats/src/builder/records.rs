//! The records of the section that is being read.

use coverline_core::{Branch, FileCoverage, Function, Line};

use crate::Problem;

/// Of each kind, in one section of a report.
const MAX_SECTION_RECORDS: usize = 10_000_000;

#[derive(Default)]
pub struct Records {
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
    pub functions: Vec<Function>,
}

impl Records {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.branches.is_empty() && self.functions.is_empty()
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.branches.clear();
        self.functions.clear();
    }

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
}

#[inline]
pub fn push<T>(records: &mut Vec<T>, record: T) -> Result<(), Problem> {
    if records.len() == MAX_SECTION_RECORDS {
        return Err(Problem::TooLarge { what: "the number of records for a file", limit: MAX_SECTION_RECORDS as u64 });
    }
    records.push(record);
    Ok(())
}
