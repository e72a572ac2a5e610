//! The repository's files, found by path or by their last parts.

use std::sync::OnceLock;

use coverline_core::path;
use unicode_normalization::UnicodeNormalization;

use super::text::{cuts, ends_in};

/// Bounds the search among files that differ from a path only in case.
const MAX_NEAR_MISSES: usize = 256;

type EndingKey = Box<[u8]>;

pub struct Listing<'a> {
    sorted: Vec<&'a str>,
    /// Sorted by [`ending_key`]. Most reports never need it.
    by_ending: OnceLock<Vec<(EndingKey, &'a str)>>,
}

impl<'a> Listing<'a> {
    pub fn new(mut files: Vec<&'a str>) -> Self {
        // One pass, when they come in git's order.
        files.sort_unstable();
        files.dedup();
        Self { sorted: files, by_ending: OnceLock::new() }
    }

    pub fn get(&self, path: &str) -> Option<&'a str> {
        self.sorted.binary_search(&path).ok().map(|at| self.sorted[at])
    }

    /// `paths` must be sorted.
    pub fn has_all<'p>(&self, paths: impl Iterator<Item = &'p String>) -> bool {
        path::find_each(&self.sorted, |file| file, paths).all(|found| found.is_some())
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        let first = self.sorted.partition_point(|file| *file < start.as_str());
        self.sorted.get(first).is_some_and(|file| file.starts_with(&start))
    }

    /// The files that are at `tail` in some folder, the root included.
    pub fn ending_with(&self, tail: &str) -> impl Iterator<Item = &'a str> {
        let mut near_misses = 0;
        let files = self.ending_like(tail).map(move |file| ends_in(file, tail).then_some(file));
        let files = files.take_while(move |file| {
            near_misses += usize::from(file.is_none());
            near_misses <= MAX_NEAR_MISSES
        });
        files.flatten()
    }

    /// Like [`Self::ending_with`], but blind to case and to how accents are composed.
    pub fn ending_like(&self, tail: &str) -> impl Iterator<Item = &'a str> {
        let files = self.by_ending.get_or_init(|| {
            let mut files: Vec<_> = self.sorted.iter().map(|file| (ending_key(file), *file)).collect();
            files.sort_unstable();
            files
        });
        let ending = ending_key(tail);
        let first = files.partition_point(|(key, _)| *key < ending);
        files[first..].iter().take_while(move |(key, _)| key.starts_with(&ending)).map(|(_, file)| *file)
    }

    /// Cuts `path` before the most parts that some file ends with.
    pub fn longest_ending<'p>(&self, path: &'p str) -> Option<(&'p str, &'p str)> {
        cuts(path).rev().take_while(|(_, rest)| self.ending_with(rest).next().is_some()).last()
    }
}

/// The path from its last byte backwards, in the form in which Windows and macOS compare names.
fn ending_key(path: &str) -> EndingKey {
    let folded =
        if path.is_ascii() { path.to_ascii_lowercase() } else { path.nfc().collect::<String>().to_lowercase() };
    folded.bytes().rev().chain([b'/']).collect()
}
