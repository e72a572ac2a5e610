//! The sections of a report that may have been joined from several, kept for the matcher to take apart.

use coverline_core::FileCoverage;
use coverline_core::section_sum::SectionSum;

use super::{Files, Piece};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    pub(super) paths: Vec<String>,
    pub(super) files: Files,
}

impl Sections {
    /// A file's number is its place here.
    pub(crate) fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The number of each section's file. Those with an absolute path are left out, since two that are equal name one
    /// file.
    pub(crate) fn order(&self) -> &[usize] {
        &self.files.order
    }

    pub(crate) fn is_repeated(&self, file: usize) -> bool {
        self.files.files[file].has_several_sections
    }

    /// The sections of a repeated file. `None` if the repeats were too large to keep.
    pub(crate) fn parts(&self, file: usize) -> Option<Vec<FileCoverage>> {
        let Files { later_sections, .. } = Some(&self.files).filter(|files| !files.has_mixed_sections)?;
        let later = later_sections.of(file).chunk_by(|_, next| next.piece == Piece::Continuation).map(|pieces| {
            let mut sum = SectionSum::default();
            later_sections.add_to(&mut sum, pieces);
            sum
        });
        Some([self.files.first_section(file)].into_iter().chain(later).map(SectionSum::finish).collect())
    }
}
