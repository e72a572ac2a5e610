//! The repository's files, found by path or by their last parts.

use std::sync::OnceLock;

pub struct Listing<'a> {
    sorted: Vec<&'a str>,
    /// Sorted from the last byte backwards. Most reports never need it.
    by_ending: OnceLock<Vec<&'a str>>,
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
    pub fn has_all<'p>(&self, mut paths: impl Iterator<Item = &'p String>) -> bool {
        let mut files = self.sorted.iter();
        paths.all(|path| files.any(|file| file == path))
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        let first = self.sorted.partition_point(|file| *file < start.as_str());
        self.sorted.get(first).is_some_and(|file| file.starts_with(&start))
    }

    /// The files that are at `tail` in some folder, the root included.
    pub fn ending_with(&self, tail: &str) -> impl Iterator<Item = &'a str> {
        let files = self.by_ending.get_or_init(|| {
            let mut files = self.sorted.clone();
            files.sort_unstable_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
            files
        });
        let ending = format!("/{tail}");
        let first = files.partition_point(|file| file.bytes().rev().lt(ending.bytes().rev()));
        let nested = files[first..].iter().copied().take_while(move |file| file.ends_with(&ending));
        self.get(tail).into_iter().chain(nested)
    }
}
