//! Records of files that the report has listed before, which wait to be added to them.

use coverline_core::counting_sort::sort_by_number;
use coverline_core::packed_sections::{Packed, PackedSections};
use coverline_core::section_sum::SectionSum;

use crate::builder::records::Records;

/// How records stand to the earlier ones of their file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Its report may be joined from several, so they may be another file's.
    NewSection,
    Continuation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    file: u32,
    pub piece: Piece,
    records: Packed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repeats {
    repeats: Vec<Repeat>,
    packed: PackedSections,
}

impl Repeats {
    /// Leaves `records` empty.
    pub fn push(&mut self, file: usize, piece: Piece, records: &mut Records) {
        let packed = self.packed.push(&records.lines, &records.branches, records.functions.iter());
        self.repeats.push(Repeat { file: file as u32, piece, records: packed });
        records.clear();
    }

    pub fn bytes(&self) -> usize {
        self.packed.bytes() + size_of_val(&*self.repeats)
    }

    pub fn sort_by_file(&mut self) {
        sort_by_number(&mut self.repeats, |repeat| repeat.file);
    }

    /// In order of arrival. They must have been [sorted](Self::sort_by_file).
    pub fn of(&self, file: usize) -> &[Repeat] {
        let start = |file| self.repeats.partition_point(|repeat| (repeat.file as usize) < file);
        &self.repeats[start(file)..start(file + 1)]
    }

    pub fn add_to<'a>(&'a self, sum: &mut SectionSum<'a>, repeats: &[Repeat]) {
        repeats.iter().for_each(|repeat| self.packed.add_to(sum, &repeat.records));
    }
}
