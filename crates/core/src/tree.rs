//! A commit's file list, which tells a new file from a newly measured one.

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
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0);
        Self(files)
    }
}
