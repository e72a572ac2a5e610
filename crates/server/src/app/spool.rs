//! A body, put aside until its turn: in memory if it is small, and otherwise in a temporary file with no name.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use axum::body::Body;
use bytes::Bytes;
use coverline_core::LimitExceeded;
use futures_util::{TryStreamExt, stream};
use tempfile::{SpooledData, SpooledTempFile};

use crate::app::App;
use crate::app::error::{Error, Result};

const MEMORY_BYTES: usize = 256 << 10;

pub struct Spooler {
    file: SpooledTempFile,
    share: Share,
    bytes: u64,
}

impl Spooler {
    pub fn new(app: &App) -> Self {
        let share = Share { total: app.capacity.spooled.clone(), limit: app.config.limits.spooled_bytes, bytes: 0 };
        Self { file: SpooledTempFile::new(MEMORY_BYTES), share, bytes: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(no_room)
    }

    pub fn finish(self) -> Spool {
        let storage = match self.file.into_inner() {
            SpooledData::InMemory(bytes) => Storage::Memory(bytes.into_inner().into()),
            SpooledData::OnDisk(file) => Storage::Disk(Arc::new(TempFile { file, _share: self.share })),
        };
        Spool { storage, bytes: self.bytes }
    }
}

impl Write for Spooler {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = self.bytes + bytes.len() as u64;
        if size > MEMORY_BYTES as u64 {
            self.share.grow_to(size).map_err(io::Error::other)?;
        }
        self.file.write(bytes).inspect(|&length| self.bytes += length as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// For a failure to write to a [`Spooler`].
pub fn no_room(error: io::Error) -> Error {
    tracing::error!(%error, "cannot write to the temporary directory");
    let reason = error.downcast::<LimitExceeded>().map(|limit| format!(": {limit}")).unwrap_or_default();
    Error::Unavailable(format!("The server has no room for this request now{reason}. Try again shortly."))
}

/// One file's part of `limits.spooled_bytes`, given back when it is dropped.
struct Share {
    total: Arc<AtomicU64>,
    limit: u64,
    bytes: u64,
}

impl Share {
    fn grow_to(&mut self, bytes: u64) -> Result<(), LimitExceeded> {
        let more = bytes.saturating_sub(self.bytes);
        self.bytes += more;
        let total = self.total.fetch_add(more, Ordering::Relaxed) + more;
        LimitExceeded::check(
            "the size in bytes of all the large requests under way",
            "spooled_bytes",
            total,
            self.limit,
        )
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

struct TempFile {
    file: File,
    _share: Share,
}

pub struct Spool {
    storage: Storage,
    pub bytes: u64,
}

enum Storage {
    Memory(Bytes),
    Disk(Arc<TempFile>),
}

impl Spool {
    /// `limit` is for a route that takes less than `limits.body_bytes`.
    pub async fn of(app: &App, body: Body, limit: Option<usize>) -> Result<Self> {
        let (mut body, mut spooler) = (body.into_data_stream(), Spooler::new(app));
        while let Some(bytes) = body.try_next().await.map_err(cut_short)? {
            if let Some(limit) = limit.filter(|&limit| spooler.bytes + bytes.len() as u64 > limit as u64) {
                return Err(past_route_limit(limit));
            }
            spooler.add(&bytes)?;
        }
        Ok(spooler.finish())
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory(_))
    }

    /// Reads from the start.
    pub fn reader(&self) -> Box<dyn Read + Send> {
        match &self.storage {
            Storage::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Storage::Disk(temp) => Box::new(FileReader { temp: temp.clone(), position: 0 }),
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
        let temp = match self.storage {
            Storage::Memory(bytes) => return Ok(bytes),
            Storage::Disk(temp) => temp,
        };
        let mut bytes = vec![0; self.bytes as usize];
        temp.file.read_exact_at(&mut bytes, 0).context("cannot read an upload back from the temporary directory")?;
        Ok(bytes.into())
    }
}

pub fn cut_short(_: axum::Error) -> Error {
    Error::Invalid("The request was cut short. Send it again.".to_owned())
}

fn past_route_limit(limit: usize) -> Error {
    Error::TooLarge(format!(
        "Refused: the size of the request in bytes is past the limit of {limit}, which is fixed for this route."
    ))
}

struct FileReader {
    temp: Arc<TempFile>,
    position: u64,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.temp.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}
