//! A body, put aside until its turn: in memory if it is small, and otherwise in a temporary file with no name.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use tempfile::{SpooledData, SpooledTempFile};

use super::body::cut_short;
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 256 << 10;

pub struct Spooler {
    file: SpooledTempFile,
    bytes: u64,
}

impl Spooler {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(MEMORY_BYTES), bytes: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.write_all(bytes).context("cannot write an upload to the temporary directory")?)
    }

    pub fn finish(self) -> Spool {
        let place = match self.file.into_inner() {
            SpooledData::InMemory(bytes) => Place::Memory(bytes.into_inner().into()),
            SpooledData::OnDisk(file) => Place::Disk(Arc::new(file)),
        };
        Spool { place, bytes: self.bytes }
    }
}

impl Write for Spooler {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&length| self.bytes += length as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub struct Spool {
    place: Place,
    pub bytes: u64,
}

enum Place {
    Memory(Bytes),
    Disk(Arc<File>),
}

impl Spool {
    /// `limit` is for a route that takes less than `limits.body_bytes`.
    pub async fn of(body: Body, limit: Option<usize>) -> Result<Self> {
        let (mut body, mut spooler) = (body.into_data_stream(), Spooler::new());
        while let Some(bytes) = body.try_next().await.map_err(cut_short)? {
            if let Some(limit) = limit.filter(|&limit| spooler.bytes + bytes.len() as u64 > limit as u64) {
                return Err(past_route_limit(limit));
            }
            spooler.add(&bytes)?;
        }
        Ok(spooler.finish())
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.place, Place::Memory(_))
    }

    /// Reads from the start.
    pub fn reader(&self) -> Box<dyn Read + Send> {
        match &self.place {
            Place::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Place::Disk(file) => Box::new(FileReader { file: file.clone(), position: 0 }),
        }
    }

    pub fn into_body(self) -> Body {
        let mut reader = self.reader();
        Body::from_stream(stream::iter(std::iter::from_fn(move || {
            let mut piece = Vec::new();
            let length = reader.by_ref().take(MEMORY_BYTES as u64).read_to_end(&mut piece);
            length.map(|length| (length > 0).then_some(piece)).transpose()
        })))
    }

    pub fn into_bytes(self) -> Result<Bytes> {
        let file = match self.place {
            Place::Memory(bytes) => return Ok(bytes),
            Place::Disk(file) => file,
        };
        let mut bytes = vec![0; self.bytes as usize];
        file.read_exact_at(&mut bytes, 0).context("cannot read an upload back from the temporary directory")?;
        Ok(bytes.into())
    }
}

fn past_route_limit(limit: usize) -> Error {
    Error::TooLarge(format!(
        "Refused: the size of the request in bytes is past the limit of {limit}, which is fixed for this route."
    ))
}

struct FileReader {
    file: Arc<File>,
    position: u64,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}
