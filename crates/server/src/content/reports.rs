//! Reading stored reports, a batch of chunks at a time so that memory stays small and other work gets its turn.

use coverline_core::blob::{Address, DecodeError};
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::manifest::ChunkName;
use coverline_core::{FileCoverage, Report};
use coverline_store::blobs::Packed;

use super::{Content, packed_bytes};
use crate::error::Result;

const CHUNKS_PER_BATCH: usize = 64;
/// Roughly, in memory.
const BYTES_PER_RECORD: usize = 24;

/// One chunk's files, in order.
pub type Files = Vec<(String, FileCoverage)>;

impl Content<'_> {
    /// Passes each chunk's files to `step`, in order.
    pub async fn fold_chunks<S: Send + 'static>(
        self,
        chunks: &[ChunkRef],
        mut state: S,
        step: fn(&mut S, Files) -> Result<()>,
    ) -> Result<S> {
        for batch in chunks.chunks(CHUNKS_PER_BATCH) {
            let addresses: Vec<_> = batch.iter().flat_map(ChunkRef::addresses).collect();
            let packed = self.app.store.get_blobs(self.repo, &addresses).await?;
            let folding = self.work(packed_bytes(&packed), move || -> Result<S> {
                packed.as_chunks().0.iter().try_for_each(|pair| step(&mut state, decode(pair)?))?;
                Ok(state)
            });
            state = folding.await?;
        }
        Ok(state)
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
        let collect = |report: &mut Report, files| {
            report.files.extend(files);
            Ok(())
        };
        self.fold_report(report, Report::default(), collect).await
    }

    /// Reads one chunk, whatever the size of the report.
    pub async fn file(self, report: Address, path: &str) -> Result<Option<FileCoverage>> {
        let Some(chunk) = self.manifest::<ChunkRef>(report).await?.chunk_for(path) else { return Ok(None) };
        let decoding = async {
            let keep = |all: &mut Files, files| {
                *all = files;
                Ok(())
            };
            let files = self.fold_chunks(&[chunk], Vec::new(), keep).await?;
            let records: usize = files.iter().map(|(_, file)| file.record_count()).sum();
            Ok((files, records * BYTES_PER_RECORD))
        };
        let files = self.derived(chunk, decoding).await?;
        Ok(files.iter().find(|(known, _)| known == path).map(|(_, file)| file.clone()))
    }
}

/// Two parts to work on at once. The second is empty where that would cost more than it saves.
pub fn halves<T>(chunks: &[T]) -> (&[T], &[T]) {
    chunks.split_at(if chunks.len() < CHUNKS_PER_BATCH { chunks.len() } else { chunks.len() / 2 })
}

fn decode([shape, counts]: &[Packed; 2]) -> Result<Files, DecodeError> {
    chunk::decode(&shape.unpack()?, &counts.unpack()?)
}
