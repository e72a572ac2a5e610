//! A repository's blobs and texts as the things that they encode. Decoding runs off the async threads.

mod derived;
mod file_detail;
mod file_history;
mod functions;
mod highlight;
mod measured_file;
mod reports;
mod saving;
mod sum;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use coverline_core::blob::{self, Address, Blob, DecodeError};
use coverline_core::compare::{Details, Flips};
use coverline_core::listing::Listing;
use coverline_core::manifest::{ChunkName, Manifest};
use coverline_core::tree::Tree;
use coverline_core::{RepoId, TextDigest};
use coverline_store::blobs::Packed;
use coverline_store::texts::TextScope;

pub use self::file_detail::{Counted, JobHits, Neighbours};
pub use self::functions::{FunctionPaging, FunctionRow, FunctionSort, FunctionTable, SortOrder};
pub use self::highlight::Highlighted;
pub use self::measured_file::MeasuredFile;
pub use self::reports::{Files, halves};
pub use self::saving::Unsaved;
pub use self::sum::{Dispute, MAX_DISPUTES, Sources, Sum};
use crate::app::App;
use crate::error::Result;

const DECODED_BYTES: u64 = 128 << 20;
/// Roughly how much larger a value is in memory than in its blobs.
const DECODED_GROWTH: usize = 6;
/// Decoding less than this takes no longer than handing it to another thread.
const INLINE_BYTES: usize = 8 << 10;

type Decoded = (Arc<dyn Any + Send + Sync>, u32);

/// Values that pages read again and again. An address names the same value for ever, so none is ever stale.
pub struct DecodedCache(moka::sync::Cache<(RepoId, Address, TypeId), Decoded>);

impl DecodedCache {
    pub fn new() -> Self {
        // The default policy would turn away what was just uploaded, for having been read only once.
        let cache = moka::sync::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self(cache.max_capacity(DECODED_BYTES).weigher(|_, value: &Decoded| value.1).build())
    }
}

#[derive(Clone, Copy)]
pub struct Content<'a> {
    app: &'a App,
    repo: RepoId,
}

impl<'a> Content<'a> {
    pub fn new(app: &'a App, repo: RepoId) -> Self {
        Self { app, repo }
    }

    pub async fn manifest<T: ChunkName + Send + Sync + 'static>(self, address: Address) -> Result<Arc<Manifest<T>>> {
        self.single(address, Manifest::decode).await
    }

    pub async fn details(self, address: Address) -> Result<Arc<Details>> {
        self.single(address, Details::decode).await
    }

    pub async fn flips(self, address: Option<Address>) -> Result<Arc<Flips>> {
        match address {
            Some(address) => self.single(address, Flips::decode).await,
            None => Ok(Arc::default()),
        }
    }

    pub async fn listing(self, manifest: Address) -> Result<Arc<Listing>> {
        self.chunked(manifest, |chunks| Listing::decode(chunks)).await
    }

    pub async fn tree(self, manifest: Address) -> Result<Arc<Tree>> {
        self.chunked(manifest, |chunks| Tree::decode(chunks)).await
    }

    /// The texts that are known.
    pub async fn texts(self, scope: TextScope, digests: &[TextDigest]) -> Result<HashMap<TextDigest, Arc<[u8]>>> {
        let stored = self.app.store.get_texts(scope, digests).await?;
        let bytes = stored.values().map(|text| text.data.len()).sum();
        let expand = move || {
            stored.into_iter().map(|(digest, text)| Ok((digest, blob::decompress(&text.data)?.into()))).collect()
        };
        self.work(bytes, expand).await
    }

    async fn single<T: Send + Sync + 'static>(self, address: Address, decode: Decoder<Blob, T>) -> Result<Arc<T>> {
        match self.cached(address) {
            Some(value) => Ok(value),
            None => self.decode_and_cache(address, &[address], move |blobs| decode(&blobs[0])).await,
        }
    }

    async fn chunked<T: Send + Sync + 'static>(self, manifest: Address, decode: Decoder<[Blob], T>) -> Result<Arc<T>> {
        if let Some(value) = self.cached(manifest) {
            return Ok(value);
        }
        let chunks: Vec<_> = self.manifest::<Address>(manifest).await?.chunks().collect();
        self.decode_and_cache(manifest, &chunks, decode).await
    }

    fn cached<T: Send + Sync + 'static>(self, address: Address) -> Option<Arc<T>> {
        self.app.decoded.0.get(&(self.repo, address, TypeId::of::<T>()))?.0.downcast().ok()
    }

    async fn decode_and_cache<T: Send + Sync + 'static>(
        self,
        key: Address,
        blobs: &[Address],
        decode: impl FnOnce(&[Blob]) -> Result<T, DecodeError> + Send + 'static,
    ) -> Result<Arc<T>> {
        let packed = self.app.store.get_blobs(self.repo, blobs).await?;
        let decoding = self.work(packed_bytes(&packed), move || -> Result<_, DecodeError> {
            let blobs = packed.iter().map(Packed::unpack).collect::<Result<Vec<_>, _>>()?;
            Ok((Arc::new(decode(&blobs)?), blobs.iter().map(|blob| blob.bytes().len()).sum::<usize>()))
        });
        let (value, bytes) = decoding.await?;
        self.remember(key, &value, bytes * DECODED_GROWTH);
        Ok(value)
    }

    fn remember<T: Send + Sync + 'static>(self, key: Address, value: &Arc<T>, bytes: usize) {
        let weight = u32::try_from(200 + bytes).unwrap_or(u32::MAX);
        self.app.decoded.0.insert((self.repo, key, TypeId::of::<T>()), (value.clone(), weight));
    }

    /// Runs work on `bytes` of compressed input.
    async fn work<T: Send + 'static>(self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if bytes < INLINE_BYTES { work() } else { self.app.cpu.run(work).await }
    }
}

type Decoder<From, To> = fn(&From) -> Result<To, DecodeError>;

fn packed_bytes(blobs: &[Packed]) -> usize {
    blobs.iter().map(|blob| blob.data.len()).sum()
}
