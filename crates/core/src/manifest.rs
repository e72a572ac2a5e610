//! A manifest is the blob that lists the chunks of a report, a listing or a file list, so that one address names it all.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::blob::{Address, Blob, DecodeError, Kind};
use crate::chunk::ChunkRef;

/// What a manifest says of each chunk.
pub trait ChunkName: Copy + Serialize + DeserializeOwned {
    fn addresses(&self) -> impl Iterator<Item = Address>;
}

impl ChunkName for ChunkRef {
    fn addresses(&self) -> impl Iterator<Item = Address> {
        [self.shape, self.counts].into_iter()
    }
}

impl ChunkName for Address {
    fn addresses(&self) -> impl Iterator<Item = Address> {
        std::iter::once(*self)
    }
}

/// Chunks in order, each with its first path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest<T>(pub Vec<(String, T)>);

impl<T: ChunkName> Manifest<T> {
    pub fn encode(&self) -> Blob {
        Blob::encode(Kind::Manifest, self)
    }

    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        blob.decode(Kind::Manifest)
    }

    pub fn chunks(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|(_, chunk)| *chunk)
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.0.iter().flat_map(|(_, chunk)| chunk.addresses())
    }

    /// The only chunk that could hold `path`.
    pub fn chunk_for(&self, path: &str) -> Option<T> {
        let after = self.0.partition_point(|(first, _)| first.as_str() <= path);
        self.0[..after].last().map(|(_, chunk)| *chunk)
    }
}
