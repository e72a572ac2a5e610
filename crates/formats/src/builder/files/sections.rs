//! The sections of a report that may have been joined from several, kept for the matcher to take apart.

use coverline_core::FileCoverage;

use super::{File, Files, Piece, Repeat};

/// Only those with a relative path, since two absolute ones that are equal name one file.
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

    /// The number of each section's file.
    pub(crate) fn order(&self) -> &[usize] {
        &self.files.order
    }

    pub(crate) fn is_repeated(&self, file: usize) -> bool {
        self.files.files[file].has_several_sections
    }

    /// The sections of a repeated file. `None` if the repeats were too large to keep.
    pub(crate) fn parts(&self, file: usize) -> Option<Vec<FileCoverage>> {
        let File { so_far, waiting, .. } = Some(&self.files.files[file]).filter(|_| !self.files.has_mixed_sections)?;
        let is_continued = |(piece, _): &Repeat| *piece == Piece::Continuation;
        let (of_first, later) = waiting.split_at(waiting.iter().take_while(|repeat| is_continued(repeat)).count());
        let later = later.chunk_by(|_, next| is_continued(next));
        let later = later.map(|pieces| self.files.sum(&FileCoverage::default(), pieces));
        Some([self.files.sum(so_far, of_first)].into_iter().chain(later).collect())
    }
}
