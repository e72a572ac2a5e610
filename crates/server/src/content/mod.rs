//! A repository's blobs and texts as the things that they encode. Decoding runs off the async threads.

mod codeowners;
mod derived;
mod line_tests;
mod outlines;
mod reports;
mod saving;
mod sum;
mod test_runs;
mod texts;

use std::any::TypeId;
use std::sync::Arc;

use coverline_core::RepoId;
use coverline_core::blob::{Address, Blob, DecodeError};
use coverline_core::compare::{Details, Flips};
use coverline_core::judge::Judgement;
use coverline_core::listing::Listing;
use coverline_core::manifest::{ChunkName, Manifest};
use coverline_core::tree::Tree;
use coverline_store::blobs::Packed;

pub use self::derived::Derived;
pub use self::outlines::Outlines;
pub use self::reports::{Files, halves};
pub use self::saving::Unsaved;
pub use self::sum::{Dispute, MAX_DISPUTES, Sources, Sum};
use crate::app::App;
use crate::app::error::Result;

/// Roughly how much larger a value is in memory than in its blobs.
const DECODED_GROWTH: usize = 6;
/// Decoding less than this takes no longer than handing it to another thread.
const INLINE_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
pub struct Content<'a> {
    pub app: &'a App,
    repo: RepoId,
}

impl App {
    pub fn content(&self, repo: RepoId) -> Content<'_> {
        Content { app: self, repo }
    }
}

impl Content<'_> {
    pub async fn manifest<T: ChunkName + Send + Sync + 'static>(self, address: Address) -> Result<Arc<Manifest<T>>> {
        self.single(address, Manifest::decode).await
    }

    pub async fn details(self, address: Address) -> Result<Arc<Details>> {
        self.single(address, Details::decode).await
    }

    pub async fn judgement(self, address: Address) -> Result<Arc<Judgement>> {
        self.single(address, Judgement::decode).await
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

    /// For a listing that has just been made. The build's page and the next commit's uploads will ask for it.
    pub fn keep_listing(self, manifest: Address, listing: Listing) {
        let bytes = listing_bytes(&listing);
        self.remember(manifest, &Arc::new(listing), bytes);
    }

    pub async fn tree(self, manifest: Address) -> Result<Arc<Tree>> {
        self.chunked(manifest, |chunks| Tree::decode(chunks)).await
    }

    pub async fn single<T: Send + Sync + 'static>(self, address: Address, decode: Decoder<Blob, T>) -> Result<Arc<T>> {
        match self.cached(address) {
            Some(value) => Ok(value),
            None => self.decode_and_cache(address, &[address], move |blobs| decode(&blobs[0])).await,
        }
    }

    /// The value that all the blobs of a manifest make up.
    pub async fn chunked<T: Send + Sync + 'static>(
        self,
        manifest: Address,
        decode: Decoder<[Blob], T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.cached(manifest) {
            return Ok(value);
        }
        let chunks: Vec<_> = self.manifest::<Address>(manifest).await?.chunks().collect();
        self.decode_and_cache(manifest, &chunks, decode).await
    }

    fn cached<T: Send + Sync + 'static>(self, address: Address) -> Option<Arc<T>> {
        self.app.caches.decoded.get(&(self.repo, address, TypeId::of::<T>()))?.0.downcast().ok()
    }

    fn take_cached<T: Send + Sync + 'static>(self, address: Address) -> Option<Arc<T>> {
        self.app.caches.decoded.remove(&(self.repo, address, TypeId::of::<T>()))?.0.downcast().ok()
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
        self.app.caches.decoded.insert((self.repo, key, TypeId::of::<T>()), (value.clone(), weight));
    }

    /// Has `keep` put each item in the cache, and does not wait for the cache to free what they drive out.
    pub fn keep_soon<T: Send + 'static>(self, items: Vec<T>, keep: impl Fn(Content, T) + Send + 'static) {
        if !items.is_empty() {
            let (app, repo) = (self.app.clone(), self.repo);
            tokio::task::spawn_blocking(move || items.into_iter().for_each(|item| keep(app.content(repo), item)));
        }
    }

    /// Runs work on `bytes` of compressed input.
    async fn work<T: Send + 'static>(self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if bytes < INLINE_BYTES { work() } else { self.app.cpu.run(work).await }
    }
}

type Decoder<From, To> = fn(&From) -> Result<To, DecodeError>;

fn listing_bytes(listing: &Listing) -> usize {
    listing.files().iter().map(|file| file.path.len() + 2 * size_of_val(file)).sum()
}

fn packed_bytes(blobs: &[Packed]) -> usize {
    blobs.iter().map(|blob| blob.data.len()).sum()
}
