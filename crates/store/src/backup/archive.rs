//! The backup file: `MAGIC`, a format version, then one zstd frame with a checksum.
//!
//! The frame holds sections: the manifest as JSON, then each table in `COPY`'s text format, which every PostgreSQL
//! version reads. A section is a series of pieces, each after its 32-bit big-endian length, ended by an empty piece.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::BackupError;
use super::catalogue::Table;

const MAGIC: &[u8] = b"coverline backup\n";
const FORMAT_VERSION: u8 = 1;
const PIECE_BYTES: usize = 1 << 18;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub schema_version: i64,
    pub tables: Vec<Table>,
    pub sequences: BTreeMap<String, i64>,
}

/// Writes to a temporary file beside the destination, which only its owner can read.
pub(super) struct Writer {
    frame: zstd::Encoder<'static, NamedTempFile>,
    piece: Vec<u8>,
    destination: PathBuf,
}

impl Writer {
    pub fn create(destination: &Path, manifest: &Manifest) -> io::Result<Self> {
        if fs::symlink_metadata(destination).is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("that name is a directory, link or device. Name an ordinary file"));
        }
        if File::open(destination).and_then(header).is_ok_and(|found| !found.is_empty() && !found.starts_with(MAGIC)) {
            return Err(io::Error::other("a file that is not a backup has that name. Choose another"));
        }
        let destination = std::path::absolute(destination)?;
        let mut file = NamedTempFile::with_prefix_in(".coverline-backup-", folder_of(&destination))?;
        file.write_all(&[MAGIC, &[FORMAT_VERSION]].concat())?;
        let mut frame = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        frame.include_checksum(true)?;
        let mut writer = Self { frame, piece: Vec::with_capacity(PIECE_BYTES), destination };
        writer.write_data(&serde_json::to_vec(manifest)?)?;
        writer.end_section()?;
        Ok(writer)
    }

    pub fn write_data(&mut self, data: &[u8]) -> io::Result<()> {
        for part in data.chunks(PIECE_BYTES) {
            if self.piece.len() + part.len() > PIECE_BYTES {
                self.write_piece()?;
            }
            self.piece.extend_from_slice(part);
        }
        Ok(())
    }

    pub fn end_section(&mut self) -> io::Result<()> {
        if !self.piece.is_empty() {
            self.write_piece()?;
        }
        self.write_piece()
    }

    pub fn finish(self) -> io::Result<()> {
        let file = self.frame.finish()?;
        file.as_file().sync_all()?;
        file.persist(&self.destination)?;
        File::open(folder_of(&self.destination))?.sync_all()
    }

    fn write_piece(&mut self) -> io::Result<()> {
        self.frame.write_all(&(self.piece.len() as u32).to_be_bytes())?;
        self.frame.write_all(&self.piece)?;
        self.piece.clear();
        Ok(())
    }
}

fn header(file: impl Read) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    file.take(MAGIC.len() as u64 + 1).read_to_end(&mut header)?;
    Ok(header)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub(super) struct Reader {
    frame: zstd::Decoder<'static, BufReader<File>>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(Self, Manifest), BackupError> {
        let mut file = File::open(path).map_err(BackupError::Read)?;
        match header(&mut file).map_err(BackupError::Read)?.strip_prefix(MAGIC) {
            Some([FORMAT_VERSION]) => {}
            Some([version]) if *version > FORMAT_VERSION => return Err(BackupError::Newer),
            _ => return Err(BackupError::NotABackup),
        }
        let mut reader = Self { frame: zstd::Decoder::new(file).map_err(BackupError::Read)? };
        let mut json = Vec::new();
        while let Some(piece) = reader.next_data()? {
            json.extend(piece);
        }
        let manifest = serde_json::from_slice(&json).map_err(|error| BackupError::Damaged(error.into()))?;
        Ok((reader, manifest))
    }

    /// The next piece of the current section, or `None` at its end.
    pub fn next_data(&mut self) -> Result<Option<Vec<u8>>, BackupError> {
        let mut length = [0; 4];
        self.frame.read_exact(&mut length).map_err(BackupError::Damaged)?;
        let length = u32::from_be_bytes(length) as usize;
        if length > PIECE_BYTES {
            return Err(BackupError::Damaged(io::Error::other("a piece is too long")));
        }
        let mut piece = vec![0; length];
        self.frame.read_exact(&mut piece).map_err(BackupError::Damaged)?;
        Ok((length > 0).then_some(piece))
    }

    /// Reads to the end of the frame, where the checksum is compared.
    pub fn finish(mut self) -> Result<(), BackupError> {
        io::copy(&mut self.frame, &mut io::sink()).map(drop).map_err(BackupError::Damaged)
    }
}
