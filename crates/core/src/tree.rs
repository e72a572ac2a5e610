//! A commit's file list, which tells a new file from a newly measured one.

use std::cmp::Ordering;

use crate::GitBlobId;
use crate::blob::{self, Blob, DecodeError, Kind};

const FILES_PER_CHUNK: u16 = 256;

/// Tracked files and their content, sorted by path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(Vec<(String, GitBlobId)>);

impl Tree {
    pub fn get(&self, path: &str) -> Option<GitBlobId> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(path)).ok().map(|at| self.0[at].1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, GitBlobId)> {
        self.0.iter().map(|(path, id)| (path.as_str(), *id))
    }

    /// The paths that `before` lacks, or has with other content.
    pub fn changed_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a str> {
        let mut earlier = before.0.iter().peekable();
        let changed = self.0.iter().filter(move |(path, id)| {
            while let Some(&(old_path, old_id)) = earlier.peek() {
                match old_path.cmp(path) {
                    Ordering::Less => drop(earlier.next()),
                    Ordering::Equal => return earlier.next().is_some() && old_id != id,
                    Ordering::Greater => break,
                }
            }
            true
        });
        changed.map(|(path, _)| path.as_str())
    }

    pub fn encode(&self) -> Vec<Blob> {
        blob::cut(&self.0, FILES_PER_CHUNK, |(path, _)| path).map(|files| Blob::encode(Kind::Tree, &files)).collect()
    }

    pub fn decode<'a>(chunks: impl IntoIterator<Item = &'a Blob>) -> Result<Self, DecodeError> {
        let chunks = chunks.into_iter().map(|chunk| chunk.decode::<Vec<(String, GitBlobId)>>(Kind::Tree));
        Ok(chunks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl FromIterator<(String, GitBlobId)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, GitBlobId)>>(files: I) -> Self {
        let listed = files.into_iter();
        let mut files = Vec::with_capacity(listed.size_hint().1.unwrap_or(0));
        files.extend(listed);
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0);
        Self(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_and_edited_files_have_changed_and_removed_ones_are_not_listed() {
        let tree = |files: &[(&str, &str)]| -> Tree {
            files.iter().map(|(path, text)| (path.to_string(), GitBlobId::of(text.as_bytes()))).collect()
        };
        let before = tree(&[("a", "gone"), ("b", "same"), ("d", "old"), ("e", "same")]);
        let now = tree(&[("b", "same"), ("c", "old"), ("d", "new"), ("e", "same"), ("f", "same")]);
        assert_eq!(now.changed_since(&before).collect::<Vec<_>>(), ["c", "d", "f"]);
    }
}
