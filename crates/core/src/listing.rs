//! A build's totals for each file, and from them for any folder.

use serde::{Deserialize, Serialize};

use crate::Totals;
use crate::blob::{self, Blob, DecodeError, Kind};
use crate::compare::FileChange;
use crate::percent::Points;

const FILES_PER_CHUNK: u16 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileTotals {
    pub path: String,
    pub totals: Totals,
}

impl FileTotals {
    pub fn entry(&self) -> Entry<'_> {
        Entry { path: &self.path, files: 1, totals: self.totals }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    files: Vec<FileTotals>,
    /// `running[n]` is the sum of the first `n` files. A folder's files are adjacent, so its totals are one difference.
    running: Vec<Totals>,
}

/// A file or folder directly inside a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// A folder's path ends with a slash.
    pub path: &'a str,
    pub files: usize,
    pub totals: Totals,
}

impl Entry<'_> {
    pub fn is_folder(&self) -> bool {
        self.path.ends_with('/')
    }

    pub fn has_miss(&self) -> bool {
        (self.totals.lines + self.totals.branches + self.totals.functions).missed() > 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Name,
    Lines,
    Delta,
    Relevant,
    Missed,
    Branches,
    Functions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SortOrder {
    #[default]
    Asc,
    Desc,
}

impl Sort {
    /// The worst come first.
    pub fn usual_order(self) -> SortOrder {
        if matches!(self, Self::Relevant | Self::Missed) { SortOrder::Desc } else { SortOrder::Asc }
    }

    /// `None` with nothing to count. By name it only puts folders first. `before` is the entry's totals in the base.
    pub fn key(self, entry: Entry, before: Option<Totals>) -> Option<f64> {
        let Totals { lines, branches, functions } = entry.totals;
        match self {
            Self::Name => Some(u8::from(!entry.is_folder()).into()),
            Self::Lines => lines.percent(),
            Self::Delta => Points::change(before?.lines, lines).map(Points::as_f64),
            Self::Relevant => Some(lines.total as f64),
            Self::Missed => Some(lines.missed() as f64),
            Self::Branches => branches.percent(),
            Self::Functions => functions.percent(),
        }
    }
}

impl Listing {
    /// `files` is sorted by path.
    pub fn new(files: Vec<FileTotals>) -> Self {
        let mut running = vec![Totals::default()];
        let mut sum = Totals::default();
        for file in &files {
            sum += file.totals;
            running.push(sum);
        }
        Self { files, running }
    }

    /// Each chunk with its first path.
    pub fn encode(&self) -> Vec<(String, Blob)> {
        let chunks = blob::cut(&self.files, FILES_PER_CHUNK, |file| &file.path);
        chunks.map(|files| (files[0].path.clone(), Blob::encode(Kind::Listing, &files))).collect()
    }

    pub fn decode<'a>(chunks: impl IntoIterator<Item = &'a Blob>) -> Result<Self, DecodeError> {
        let chunks = chunks.into_iter().map(|chunk| chunk.decode::<Vec<FileTotals>>(Kind::Listing));
        let files: Vec<_> = chunks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        if !files.is_sorted_by(|a, b| a.path < b.path) {
            return Err(DecodeError::damaged("a listing's paths are out of order"));
        }
        Ok(Self::new(files))
    }

    pub fn files(&self) -> &[FileTotals] {
        &self.files
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    pub fn get(&self, path: &str) -> Option<Totals> {
        self.position(path).map(|at| self.files[at].totals)
    }

    /// `folder` ends with a slash, or is empty for the root.
    pub fn folder<'a>(&self, folder: &'a str) -> Entry<'a> {
        let (start, end) = self.span(folder);
        Entry { path: folder, files: end - start, totals: self.running[end] - self.running[start] }
    }

    /// Every file below `folder`.
    pub fn files_in(&self, folder: &str) -> &[FileTotals] {
        let (start, end) = self.span(folder);
        &self.files[start..end]
    }

    pub fn children(&self, folder: &str) -> Vec<Entry<'_>> {
        let mut children = Vec::new();
        let mut rest = self.files_in(folder);
        while let Some(file) = rest.first() {
            let child = match file.path[folder.len()..].find('/') {
                Some(slash) => self.folder(&file.path[..=folder.len() + slash]),
                None => file.entry(),
            };
            rest = rest.get(child.files.max(1)..).unwrap_or_default();
            children.push(child);
        }
        children
    }

    /// The children as a tree shows them. A folder that holds nothing but a folder is passed through: `src/main/java/`.
    pub fn tree_level(&self, folder: &str) -> Vec<Entry<'_>> {
        let children = self.children(self.deepest(folder)).into_iter();
        children.map(|child| Entry { path: self.deepest(child.path), ..child }).collect()
    }

    fn deepest<'a>(&'a self, path: &'a str) -> &'a str {
        let files = if path.is_empty() || path.ends_with('/') { self.files_in(path) } else { &[] };
        let (Some(first), Some(last)) = (files.first(), files.last()) else { return path };
        let mut folders = first.path.rmatch_indices('/').map(|(slash, _)| &first.path[..=slash]);
        folders.find(|folder| last.path.starts_with(folder)).unwrap_or(path)
    }

    fn span(&self, folder: &str) -> (usize, usize) {
        let start = self.files.partition_point(|file| file.path.as_str() < folder);
        (start, start + self.files[start..].partition_point(|file| file.path.starts_with(folder)))
    }
}

/// The base's totals, worked out from the files that differ from it.
pub struct BaseTotals<'a> {
    changes: &'a [FileChange],
    /// The files that differ, under their paths in the base.
    before: Listing,
    now: Listing,
}

impl<'a> BaseTotals<'a> {
    /// `changes` are in order of path.
    pub fn new(changes: &'a [FileChange], keeps: impl Fn(&str) -> bool) -> Self {
        let side = |pick: fn(&FileChange) -> (&str, Totals)| {
            let kept = changes.iter().map(pick).filter(|(path, _)| keeps(path));
            let mut files: Vec<_> = kept.map(|(path, totals)| FileTotals { path: path.to_owned(), totals }).collect();
            files.sort_by(|a, b| a.path.cmp(&b.path));
            Listing::new(files)
        };
        Self { changes, before: side(|file| (file.base_path(), file.before)), now: side(|file| (&file.path, file.now)) }
    }

    /// A file is followed through a rename, and a folder is compared with what the base had in it.
    pub fn of(&self, entry: Entry) -> Totals {
        if entry.is_folder() || entry.path.is_empty() {
            return entry.totals + self.before.folder(entry.path).totals - self.now.folder(entry.path).totals;
        }
        let found = self.changes.binary_search_by(|file| file.path.as_str().cmp(entry.path));
        found.map_or(entry.totals, |at| self.changes[at].before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Count;

    #[test]
    fn a_listing_out_of_order_is_refused() {
        let files = ["a/b", "aé"].map(|path| FileTotals { path: path.to_owned(), totals: Totals::default() });
        assert!(Listing::decode([&Blob::encode(Kind::Listing, &vec![&files[1], &files[0]])]).is_err());
    }

    #[test]
    fn a_folder_sums_the_files_below_it() {
        let file = |(path, covered): (&str, u64)| FileTotals {
            path: path.to_owned(),
            totals: Totals { lines: Count::new(covered, 10), ..Totals::default() },
        };
        let listing = Listing::new([("a.rs", 1), ("a/b.rs", 2), ("a/c/d.rs", 3), ("ab/e.rs", 4)].map(file).into());
        let chunks: Vec<_> = listing.encode().into_iter().map(|(_, blob)| blob).collect();
        assert_eq!(Listing::decode(&chunks).unwrap(), listing);
        let children = |folder| listing.children(folder).iter().map(|e| (e.path, e.totals.lines)).collect::<Vec<_>>();
        assert_eq!(children(""), [("a.rs", Count::new(1, 10)), ("a/", Count::new(5, 20)), ("ab/", Count::new(4, 10))]);
        assert_eq!(children("a/"), [("a/b.rs", Count::new(2, 10)), ("a/c/", Count::new(3, 10))]);
        assert_eq!(listing.folder("none/").files, 0);
    }
}
