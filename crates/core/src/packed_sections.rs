//! Sections of a report that wait to be added up. A report with a section for each test has tens of thousands, so they
//! lie end to end in one buffer, at a few bytes a record.

use std::ops::Range;

use crate::{Branch, Function, Line, blob};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedSections(Vec<u8>);

/// Where one section is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packed(Range<usize>);

pub type Section<'a> = (Vec<Line>, Vec<Branch>, Vec<Function<&'a str>>);

impl PackedSections {
    pub fn push(&mut self, lines: &[Line], branches: &[Branch], functions: &[Function]) -> Packed {
        let start = self.0.len();
        self.0 = blob::append(std::mem::take(&mut self.0), &(lines, branches, functions));
        Packed(start..self.0.len())
    }

    /// `section` must be one of these.
    pub fn get(&self, section: &Packed) -> Section<'_> {
        postcard::from_bytes(&self.0[section.0.clone()]).expect("what was packed in memory can be read back")
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}
