//! The sections of a report that may have been joined from several, kept for the matcher to take apart.

use std::collections::BTreeMap;

use coverline_core::FileCoverage;

/// Past this, only the names of the repeated paths are kept.
const MAX_BYTES: usize = 16 << 20;

/// Only those with a relative path, since two absolute ones that are equal name one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    /// The path of each, one to a line.
    pub(crate) order: String,
    pub(crate) repeated: BTreeMap<String, Vec<FileCoverage>>,
    bytes: usize,
}

impl Sections {
    /// `earlier` is the sum of the sections of this path so far.
    pub(crate) fn note(&mut self, path: &str, section: &FileCoverage, earlier: Option<&FileCoverage>) {
        let is_whole = self.is_whole();
        if is_whole {
            self.order.extend([path, "\n"]);
            self.bytes += path.len() + earlier.map_or(0, |_| section.bytes_in_memory());
        }
        let Some(earlier) = earlier else { return };
        let parts = self.repeated.entry(path.to_owned()).or_default();
        if is_whole {
            parts.extend(parts.is_empty().then(|| earlier.clone()));
            parts.push(section.clone());
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.bytes <= MAX_BYTES
    }

    pub(crate) fn if_repeated(self) -> Self {
        if self.repeated.is_empty() { Self::default() } else { self }
    }
}
