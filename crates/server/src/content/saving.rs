//! Writing blobs. Only what the repository lacks is compressed and sent.

use std::collections::HashSet;

use coverline_core::attachments::{Encoded, Manifests};
use coverline_core::blob::{Address, Blob, DecodeError};
use coverline_core::chunk::{self, Chunk, ChunkRef};
use coverline_core::codeowners::CodeOwnersFile;
use coverline_core::compare::{Details, Flips};
use coverline_core::judge::Judgement;
use coverline_core::life::PathSample;
use coverline_core::listing::Listing;
use coverline_core::manifest::{ChunkName, Manifest};
use coverline_core::tree::Tree;
use coverline_core::{FileCoverage, Report, TextDigest};
use coverline_store::blobs::{NewBlob, Packed};
use coverline_store::jobs::StoredReport;

use super::{Content, INLINE_BYTES, Sources, halves};
use crate::app::error::Result;

struct Pending {
    blob: Blob,
    blobs: Vec<Address>,
    texts: Vec<TextDigest>,
}

/// Blobs that have addresses but are not stored yet. Adding to it is CPU work.
#[derive(Default)]
pub struct Unsaved(Vec<Pending>);

impl Unsaved {
    /// Encodes only the chunks that are not among `sources`.
    pub fn add_report(&mut self, report: &Report, sources: &Sources) -> Address {
        let manifest = chunk::map_chunks(report, |files| {
            let name = sources.chunk_of(files).unwrap_or_else(|| {
                let Chunk { shape, texts, counts, .. } = chunk::encode_chunk(files);
                ChunkRef { shape: self.add(shape, texts), counts: self.add(counts, Vec::new()) }
            });
            (files.first().map(|(path, _)| path.to_string()).unwrap_or_default(), name)
        });
        self.add_manifest(&Manifest(manifest))
    }

    pub fn add_listing(&mut self, listing: &Listing) -> Address {
        let chunks = listing.encode().into_iter().map(|(first_path, blob)| (first_path, self.add(blob, Vec::new())));
        let manifest = Manifest(chunks.collect());
        self.add_manifest(&manifest)
    }

    pub fn add_tree(&mut self, tree: &Tree) -> Address {
        let chunks = tree.encode().into_iter().map(|blob| (String::new(), self.add(blob, Vec::new())));
        let manifest = Manifest(chunks.collect());
        self.add_manifest(&manifest)
    }

    pub fn add_details(&mut self, details: &Details) -> Address {
        self.add(details.encode(), details.files.iter().filter_map(|file| file.base_text).collect())
    }

    pub fn add_judgement(&mut self, judgement: &Judgement) -> Address {
        self.add(judgement.encode(), judgement.texts())
    }

    pub fn add_codeowners(&mut self, file: &CodeOwnersFile) -> Address {
        self.add(file.encode(), Vec::new())
    }

    pub fn add_flips(&mut self, flips: &Flips) -> Option<Address> {
        (!flips.is_empty()).then(|| self.add(flips.encode(), Vec::new()))
    }

    pub fn add_attachments(&mut self, attachments: Encoded) -> Result<Manifests, DecodeError> {
        let mut manifests = Manifests::new();
        for (kind, blobs) in attachments.into_kinds() {
            let (keys, _) = kind.check(&blobs)?;
            let manifest =
                Manifest(keys.into_iter().zip(blobs.into_iter().map(|blob| self.add(blob, Vec::new()))).collect());
            manifests.insert(kind, self.add_manifest(&manifest));
        }
        Ok(manifests)
    }

    pub fn add_manifest<T: ChunkName>(&mut self, manifest: &Manifest<T>) -> Address {
        let blob = manifest.encode();
        let address = blob.address();
        self.0.push(Pending { blob, blobs: manifest.addresses().collect(), texts: Vec::new() });
        address
    }

    pub fn get(&self, address: Address) -> Option<&Blob> {
        self.0.iter().map(|pending| &pending.blob).find(|blob| blob.address() == address)
    }

    /// Takes out a blob that is not to be stored after all.
    pub fn take(&mut self, address: Address) -> Option<Blob> {
        let at = self.0.iter().position(|pending| pending.blob.address() == address)?;
        Some(self.0.swap_remove(at).blob)
    }

    fn add(&mut self, blob: Blob, texts: Vec<TextDigest>) -> Address {
        let address = blob.address();
        self.0.push(Pending { blob, blobs: Vec::new(), texts });
        address
    }
}

impl Content<'_> {
    /// Many blobs go in two halves at once. Manifests wait for both, since a stored one stands for its chunks.
    pub async fn save(self, Unsaved(pending): Unsaved) -> Result<()> {
        let (manifests, mut first): (Vec<_>, Vec<_>) = pending.into_iter().partition(|it| !it.blobs.is_empty());
        let second = first.split_off(halves(&first).0.len());
        if second.is_empty() {
            first.extend(manifests);
            return self.save_part(first).await;
        }
        tokio::try_join!(self.save_part(first), self.save_part(second))?;
        self.save_part(manifests).await
    }

    async fn save_part(self, mut pending: Vec<Pending>) -> Result<()> {
        let bytes = |pending: &[Pending]| pending.iter().map(|pending| pending.blob.bytes().len()).sum::<usize>();
        // For a little, asking first would cost more than sending it.
        if bytes(&pending) > INLINE_BYTES {
            let addresses: Vec<_> = pending.iter().map(|pending| pending.blob.address()).collect();
            let missing: HashSet<_> = self.app.store.missing_blobs(self.repo, &addresses).await?.into_iter().collect();
            pending.retain(|pending| missing.contains(&pending.blob.address()));
        }
        let pack = |Pending { blob, blobs, texts }| NewBlob { packed: Packed::of(&blob), blobs, texts };
        let packed = self.work(bytes(&pending), move || pending.into_iter().map(pack).collect()).await;
        Ok(self.app.store.put_blobs(self.repo, packed).await?)
    }

    pub async fn save_report(self, report: Report, sources: Sources) -> Result<StoredReport> {
        // A record takes about a byte when packed.
        let size = report.files.values().map(FileCoverage::record_count).sum();
        let encoding = self.work(size, move || {
            let mut unsaved = Unsaved::default();
            let manifest = unsaved.add_report(&report, &sources);
            let paths = PathSample::of(report.files.keys().map(String::as_str));
            (unsaved, StoredReport { manifest, files: report.files.len() as u64, paths, totals: report.totals() })
        });
        let (unsaved, stored) = encoding.await;
        self.save(unsaved).await?;
        Ok(stored)
    }
}
