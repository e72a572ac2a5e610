//! Reading stored reports, a batch of chunks at a time so that memory stays small and other work gets its turn.

use std::ops::Deref;
use std::slice;
use std::sync::Arc;

use coverline_core::blob::{Address, Blob, DecodeError};
use coverline_core::chunk::{ChunkRef, Shape};
use coverline_core::{FileCoverage, Report};
use coverline_store::blobs::Packed;

use super::{Content, DECODED_GROWTH, packed_bytes};
use crate::app::error::Result;

const CHUNKS_PER_BATCH: usize = 64;

/// A decoded chunk. The cache may share it.
pub type Files = Arc<DecodedChunk>;

pub struct DecodedChunk {
    pub name: ChunkRef,
    files: Vec<(String, FileCoverage)>,
}

impl DecodedChunk {
    pub fn new(name: ChunkRef, files: Vec<(String, FileCoverage)>) -> Files {
        Arc::new(Self { name, files })
    }
}

/// How much of a chunk the cache has decoded.
enum Known {
    Files(Files),
    ShapeAndCounts(Arc<Shape>, Arc<Blob>),
    Shape(Arc<Shape>),
    Nothing,
}

impl Known {
    /// In packed bytes, of which a record takes about one.
    fn work_size(&self) -> usize {
        match self {
            Self::Files(files) => files.iter().map(|(_, file)| file.record_count()).sum(),
            Self::ShapeAndCounts(shape, _) | Self::Shape(shape) => shape.bytes_in_memory() / DECODED_GROWTH,
            Self::Nothing => 0,
        }
    }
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
            let known: Vec<_> = batch.iter().map(|chunk| self.known_of(chunk)).collect();
            let addresses = batch.iter().zip(&known).flat_map(|(chunk, known)| match known {
                Known::Files(_) | Known::ShapeAndCounts(..) => [None, None],
                Known::Shape(_) => [None, Some(chunk.counts)],
                Known::Nothing => [Some(chunk.shape), Some(chunk.counts)],
            });
            let packed = self.app.store.get_blobs(self.repo, &Vec::from_iter(addresses.flatten())).await?;
            let size = packed_bytes(&packed) + known.iter().map(Known::work_size).sum::<usize>();
            let (app, repo, names) = (self.app.clone(), self.repo, batch.to_vec());
            let folding = self.work(size, move || -> Result<S> {
                let mut packed = packed.iter();
                for (name, known) in names.into_iter().zip(known) {
                    step(&mut state, app.content(repo).decode_chunk(name, known, &mut packed)?)?;
                }
                Ok(state)
            });
            state = folding.await?;
        }
        Ok(state)
    }

    fn known_of(self, chunk: &ChunkRef) -> Known {
        let parts = || match (self.cached(chunk.shape), self.take_cached(chunk.counts)) {
            (Some(shape), Some(counts)) => Known::ShapeAndCounts(shape, counts),
            (Some(shape), None) => Known::Shape(shape),
            (None, _) => Known::Nothing,
        };
        self.cached(cache_key(chunk)).map_or_else(parts, Known::Files)
    }

    /// Takes from `packed` the blobs that `known` lacks.
    fn decode_chunk(
        self,
        name: ChunkRef,
        known: Known,
        packed: &mut slice::Iter<Packed>,
    ) -> Result<Files, DecodeError> {
        let mut next = || packed.next().expect("what was not known has been fetched").unpack();
        let shape = match known {
            Known::Files(files) => return Ok(files),
            Known::ShapeAndCounts(shape, counts) => return Ok(DecodedChunk::new(name, shape.with_counts(&counts)?)),
            Known::Shape(shape) => shape,
            Known::Nothing => self.decode_shape(&next()?)?,
        };
        Ok(DecodedChunk::new(name, shape.with_counts(&next()?)?))
    }

    /// Also keeps it. Shapes are most of a report, and the next job and the next commit have nearly the same.
    pub fn decode_shape(self, blob: &Blob) -> Result<Arc<Shape>, DecodeError> {
        let shape = Arc::new(Shape::decode(blob)?);
        self.remember(blob.address(), &shape, shape.bytes_in_memory());
        Ok(shape)
    }

    /// For counts that have just been sent. They are kept expanded until their chunk is first decoded.
    pub fn keep_counts(self, counts: Blob) {
        let (address, bytes) = (counts.address(), counts.bytes().len());
        self.remember(address, &Arc::new(counts), bytes);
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

fn cache_key(chunk: &ChunkRef) -> Address {
    Address::of([chunk.shape.0, chunk.counts.0].as_flattened())
}
