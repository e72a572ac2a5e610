//! Reading stored reports, a batch of chunks at a time so that memory stays small and other work gets its turn.

use std::ops::Deref;
use std::sync::Arc;

use coverline_core::blob::{Address, DecodeError};
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::manifest::ChunkName;
use coverline_core::{FileCoverage, Report};
use coverline_store::blobs::Packed;

use super::{Content, packed_bytes};
use crate::app::error::Result;

const CHUNKS_PER_BATCH: usize = 64;

/// A decoded chunk. The cache may share it.
pub type Files = Arc<DecodedChunk>;

pub struct DecodedChunk {
    pub name: ChunkRef,
    files: Vec<(String, FileCoverage)>,
}

impl Deref for DecodedChunk {
    type Target = [(String, FileCoverage)];

    fn deref(&self) -> &Self::Target {
        &self.files
    }
}

impl Content<'_> {
    /// Passes each chunk's files to `step`, in order.
    pub async fn fold_chunks<S: Send + 'static>(
        self,
        chunks: &[ChunkRef],
        mut state: S,
        step: fn(&mut S, Files) -> Result<()>,
    ) -> Result<S> {
        for batch in chunks.chunks(CHUNKS_PER_BATCH) {
            let kept: Vec<Option<Files>> = batch.iter().map(|chunk| self.cached(cache_key(chunk))).collect();
            let wanted = batch.iter().zip(&kept).filter(|(_, kept)| kept.is_none());
            let addresses: Vec<_> = wanted.flat_map(|(chunk, _)| chunk.addresses()).collect();
            let packed = self.app.store.get_blobs(self.repo, &addresses).await?;
            // A record takes about a byte when packed.
            let size = packed_bytes(&packed) + kept.iter().flatten().map(records).sum::<usize>();
            let folding = self.work(size, move || -> Result<S> {
                let mut decoded = packed.as_chunks().0.iter().map(decode);
                let mut in_order = kept.into_iter().filter_map(|kept| kept.map(Ok).or_else(|| decoded.next()));
                in_order.try_for_each(|files| step(&mut state, files?))?;
                Ok(state)
            });
            state = folding.await?;
        }
        Ok(state)
    }

    /// For a chunk that is likely to be read again soon.
    pub fn keep_decoded(self, files: &Files) {
        let key = cache_key(&files.name);
        if self.cached::<DecodedChunk>(key).is_none() {
            self.remember(key, files, files.iter().map(|(path, file)| path.len() + file.bytes_in_memory()).sum());
        }
    }

    pub async fn fold_report<S: Send + 'static>(
        self,
        report: Address,
        state: S,
        step: fn(&mut S, Files) -> Result<()>,
    ) -> Result<S> {
        let chunks: Vec<_> = self.manifest::<ChunkRef>(report).await?.chunks().collect();
        self.fold_chunks(&chunks, state, step).await
    }

    pub async fn report(self, report: Address) -> Result<Report> {
        let collect = |report: &mut Report, files: Files| {
            report.files.extend(files.iter().cloned());
            Ok(())
        };
        self.fold_report(report, Report::default(), collect).await
    }

    /// Reads one chunk, whatever the size of the report.
    pub async fn file(self, report: Address, path: &str) -> Result<Option<FileCoverage>> {
        let Some(chunk) = self.manifest::<ChunkRef>(report).await?.chunk_for(path) else { return Ok(None) };
        let take = |only: &mut Option<Files>, files| {
            *only = Some(files);
            Ok(())
        };
        let Some(files) = self.fold_chunks(&[chunk], None, take).await? else { return Ok(None) };
        self.keep_decoded(&files);
        Ok(files.iter().find(|(known, _)| known == path).map(|(_, file)| file.clone()))
    }
}

/// Two parts to work on at once. The second is empty where that would cost more than it saves.
pub fn halves<T>(chunks: &[T]) -> (&[T], &[T]) {
    chunks.split_at(if chunks.len() < CHUNKS_PER_BATCH { chunks.len() } else { chunks.len() / 2 })
}

pub(super) fn decode([shape, counts]: &[Packed; 2]) -> Result<Files, DecodeError> {
    let files = chunk::decode(&shape.unpack()?, &counts.unpack()?)?;
    Ok(Arc::new(DecodedChunk { name: ChunkRef { shape: shape.address, counts: counts.address }, files }))
}

fn cache_key(chunk: &ChunkRef) -> Address {
    Address::of([chunk.shape.0, chunk.counts.0].as_flattened())
}

fn records(files: &Files) -> usize {
    files.iter().map(|(_, file)| file.record_count()).sum()
}
