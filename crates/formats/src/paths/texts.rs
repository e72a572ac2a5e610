//! What the files on disk say about a match. They are read only for the paths that names alone do not settle.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use coverline_core::FileCoverage;
use coverline_core::text::{self, TextIdentity};

/// The files of a checkout, tracked or not. Paths are relative to its root, and come from reports.
pub trait WorkTree: Send + Sync {
    fn text(&self, path: &str) -> Option<Vec<u8>>;
    /// Where the path leads once symlinks are followed, if that is in the checkout.
    fn real_path(&self, path: &str) -> Option<String>;
}

#[derive(Clone)]
pub struct Outline {
    lines: usize,
    /// Blind to line ends.
    pub digest: [u8; 16],
    /// The package that it declares, with slashes.
    pub package: Option<String>,
}

#[derive(Default)]
pub struct Texts {
    tree: Option<Box<dyn WorkTree>>,
    outlines: Mutex<HashMap<String, Option<Outline>>>,
}

impl Texts {
    pub fn new(tree: Box<dyn WorkTree>) -> Self {
        Self { tree: Some(tree), outlines: Mutex::default() }
    }

    pub fn real_path(&self, path: &str) -> Option<String> {
        self.tree.as_ref()?.real_path(path)
    }

    pub fn text(&self, path: &str) -> Option<Vec<u8>> {
        self.tree.as_ref()?.text(path)
    }

    /// Whether two files have one text, if both can be read.
    pub fn are_equal(&self, one: &str, other: &str) -> Option<bool> {
        Some(self.outline(one)?.digest == self.outline(other)?.digest)
    }

    pub fn outline(&self, path: &str) -> Option<Outline> {
        let tree = self.tree.as_ref()?;
        let mut outlines = self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
        outlines.entry(path.to_owned()).or_insert_with(|| Some(Outline::of(&tree.text(path)?))).clone()
    }

    /// False only if the file is known to end before the last measured line.
    pub fn fits(&self, file: &str, coverage: &FileCoverage) -> bool {
        self.outline(file).is_none_or(|outline| outline.lines >= coverage.last_line() as usize)
    }
}

impl Outline {
    fn of(bytes: &[u8]) -> Self {
        let text = text::decode(bytes);
        let declared = text::lines(&text).find_map(|line| line.strip_prefix(b"package "));
        let package = declared.and_then(|rest| {
            let name = str::from_utf8(rest).ok()?.trim_start().split([' ', ';', '/', ':', '{']).next()?;
            Some(name.replace('`', "").replace('.', "/"))
        });
        Self { lines: text::line_count(&text), digest: TextIdentity::of(&text).normalised, package }
    }
}
