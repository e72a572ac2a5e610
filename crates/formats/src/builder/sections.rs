//! The sections of a report that may have been joined from several, kept for the matcher to take apart.

use std::collections::HashMap;

use coverline_core::FileCoverage;

use super::files::Files;

/// Past this size of the repeats, only the names of the repeated paths are kept.
const MAX_BYTES: usize = 16 << 20;

/// Only those with a relative path, since two absolute ones that are equal name one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    /// The path of each, one to a line.
    pub(crate) order: String,
    /// The pieces of each section of a path.
    pub(crate) repeated: HashMap<String, Vec<Vec<FileCoverage>>>,
    bytes: usize,
}

impl Sections {
    /// `files` has the sections so far.
    pub(super) fn start(&mut self, path: &str, section: &FileCoverage, files: &Files) {
        let is_whole = self.is_whole();
        if is_whole {
            self.order.extend([path, "\n"]);
        }
        if !files.has(path) || (!is_whole && self.repeated.contains_key(path)) {
            return;
        }
        let parts = self.repeated.entry(path.to_owned()).or_default();
        if is_whole {
            parts.extend(parts.is_empty().then(|| vec![files.sum(path)]));
            parts.push(Vec::new());
            self.extend(path, section);
        }
    }

    /// Adds to the last section of the path.
    pub(super) fn extend(&mut self, path: &str, piece: &FileCoverage) {
        let is_whole = self.is_whole();
        if let Some(last) = self.repeated.get_mut(path).and_then(|parts| parts.last_mut()).filter(|_| is_whole) {
            last.push(piece.clone());
            self.bytes += path.len() + piece.bytes_in_memory();
        }
    }

    /// The sections of a repeated path. `None` if the repeats were too large to keep.
    pub(crate) fn parts(&self, path: &str) -> Option<Vec<FileCoverage>> {
        let sum = |pieces: &Vec<FileCoverage>| {
            let mut files = Files::default();
            pieces.iter().for_each(|piece| files.add(String::new(), piece.clone()));
            files.sum("")
        };
        self.repeated.get(path).filter(|_| self.is_whole()).map(|parts| parts.iter().map(sum).collect())
    }

    fn is_whole(&self) -> bool {
        self.bytes <= MAX_BYTES
    }

    pub(crate) fn if_repeated(self) -> Self {
        if self.repeated.is_empty() { Self::default() } else { self }
    }
}
