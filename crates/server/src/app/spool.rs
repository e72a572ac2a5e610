//! A body, put aside until its turn: in memory if it is small, and otherwise in a temporary file with no name.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use coverline_core::LimitExceeded;
use futures_util::{TryStreamExt, stream};

use super::client::Client;
use super::temp_space::{TempFile, TempSpace};
use crate::app::App;
use crate::app::error::{Error, Result};

/// The largest body that stays in memory.
pub const MEMORY_BYTES: usize = 256 << 10;
/// How much of a reply is read back at a time. A stalled reader holds a few such pieces.
const PIECE_BYTES: u64 = 64 << 10;

pub struct Spooler {
    space: Arc<TempSpace>,
    client: Option<Arc<Client>>,
    /// All of the body, until there is a file.
    memory: Vec<u8>,
    file: Option<TempFile>,
    bytes: u64,
}

impl Spooler {
    /// Its room counts against the client of the current request.
    pub fn new(app: &App) -> Self {
        Self {
            space: app.capacity.temp_space.clone(),
            client: Client::current(),
            memory: Vec::new(),
            file: None,
            bytes: 0,
        }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(no_room)
    }

    pub fn finish(self) -> Spool {
        let storage =
            self.file.map_or_else(|| Storage::Memory(self.memory.into()), |file| Storage::Disk(Arc::new(file)));
        Spool { storage, bytes: self.bytes }
    }
}

impl Write for Spooler {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.file.is_none() && self.memory.len() + bytes.len() > MEMORY_BYTES {
            self.file.insert(self.space.create(self.client.take())?).append(&std::mem::take(&mut self.memory))?;
        }
        match &self.file {
            Some(file) => file.append(bytes)?,
            None => self.memory.extend_from_slice(bytes),
        }
        self.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For a failure to write to a [`Spooler`], or to read it back.
pub fn no_room(error: io::Error) -> Error {
    tracing::error!(%error, "cannot use the temporary directory");
    let reason = error.downcast::<LimitExceeded>().map(|limit| format!(": {limit}")).unwrap_or_default();
    Error::Unavailable(format!("The server has no room for this request now{reason}. Try again shortly."))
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
            let length = reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece);
            length.map(|length| (length > 0).then_some(piece)).transpose()
        })))
    }

    pub fn into_bytes(self) -> Result<Bytes> {
        if let Storage::Memory(bytes) = self.storage {
            return Ok(bytes);
        }
        let mut bytes = vec![0; self.bytes as usize];
        self.reader().read_exact(&mut bytes).map_err(no_room)?;
        Ok(bytes.into())
    }

    /// Fails if its room was taken away, which is then the cause of any failure to read it.
    pub fn check_is_kept(&self) -> Result<()> {
        match &self.storage {
            Storage::Memory(_) => Ok(()),
            Storage::Disk(temp) => temp.check_is_kept().map_err(no_room),
        }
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
        let length = self.temp.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}
