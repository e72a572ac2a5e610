//! The records of the section that is being read.

use coverline_core::{Branch, FileCoverage, Line};

use super::functions::Functions;
use crate::Problem;
use crate::input::BUFFER_BYTES;

/// Of each kind, in one section of a report.
const MAX_SECTION_RECORDS: usize = 10_000_000;

pub struct Records {
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
    pub functions: Functions,
}

impl Records {
    pub fn new() -> Self {
        Self { lines: with_room(), branches: with_room(), functions: Functions::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.branches.is_empty() && self.functions.len() == 0
    }

    /// Whether so many more records of any kind are within the limit.
    pub fn has_room_for(&self, records: usize) -> bool {
        self.lines.len().max(self.branches.len()).max(self.functions.len()) + records <= MAX_SECTION_RECORDS
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.branches.clear();
        self.functions.clear();
    }

    /// Keeps the room for the next file.
    pub fn drain(&mut self) -> FileCoverage {
        let file =
            FileCoverage::drain_records(&mut self.lines, &mut self.branches, &mut self.functions.iter().collect());
        self.functions.clear();
        file
    }

    pub fn append(&mut self, file: FileCoverage) {
        self.lines.extend(file.lines());
        self.branches.extend(file.branches());
        file.functions()
            .for_each(|function| self.functions.push(function.symbol.as_bytes(), function.line, function.hits));
    }
}

/// As large as the input's buffer, because the allocator sets half a MiB aside for each further size that a list grows through.
pub fn with_room<T>() -> Vec<T> {
    Vec::with_capacity(BUFFER_BYTES / size_of::<T>())
}

#[inline]
pub fn push<T>(records: &mut Vec<T>, record: T) -> Result<(), Problem> {
    check_room(records.len()).map(|()| records.push(record))
}

/// For one more record of a kind of which there are so many.
#[inline]
pub fn check_room(records: usize) -> Result<(), Problem> {
    if records == MAX_SECTION_RECORDS {
        return Err(Problem::TooLarge { what: "the number of records for a file", limit: MAX_SECTION_RECORDS as u64 });
    }
    Ok(())
}
