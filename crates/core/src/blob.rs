//! Content-addressed blobs: the unit in which coverage travels and is stored.
//!
//! A blob is its kind's format version, its kind, and a postcard value. Its address is the BLAKE3 of those bytes before
//! compression, so that the version of zstd plays no part in it.

use std::cell::RefCell;
use std::fmt;
use std::io::Read;

use serde::{Deserialize, Serialize};

/// The most that one blob or text may expand to.
pub const MAX_BYTES: usize = 64 << 20;
const ZSTD_LEVEL: i32 = 1;
const KEPT_BUFFER_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent))]
pub struct Address(#[serde(with = "hex_or_bytes")] pub [u8; 32]);

impl Address {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// The numbers are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Shape = 1,
    Counts = 2,
    Tree = 3,
    Listing = 4,
    Manifest = 5,
    Comparison = 6,
    Flips = 7,
    Judgement = 8,
    TestNames = 9,
    TestLines = 10,
    TestResults = 11,
    Mutants = 12,
    CodeOwners = 13,
}

impl Kind {
    /// The version that is written. Values are positional, so a kind that gains or loses a field takes a new version,
    /// and goes on reading the earlier ones.
    const fn version(self) -> u8 {
        match self {
            Self::Comparison => 2,
            _ => 1,
        }
    }

    /// How a blob of this kind begins.
    pub(crate) fn header(self) -> Vec<u8> {
        vec![self.version(), self as u8]
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the data has format version {found}, and this Coverline reads version {known}")]
    Version { found: u8, known: u8 },
    #[error("the data is not a {0:?} blob")]
    Kind(Kind),
    #[error("the data expands to more than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the data is damaged: {0}")]
    Damaged(String),
}

impl DecodeError {
    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// An uncompressed blob and its address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    address: Address,
    bytes: Vec<u8>,
}

impl Blob {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { address: Address::of(&bytes), bytes }
    }

    pub fn encode(kind: Kind, value: &impl Serialize) -> Self {
        Self::from_bytes(append(kind.header(), value))
    }

    pub fn decode<'a, T: Deserialize<'a>>(&'a self, kind: Kind) -> Result<T, DecodeError> {
        self.decode_version(kind, kind.version())
    }

    pub(crate) fn decode_version<'a, T: Deserialize<'a>>(&'a self, kind: Kind, known: u8) -> Result<T, DecodeError> {
        match postcard::take_from_bytes(self.body_of_version(kind, known)?) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(DecodeError::damaged("bytes follow its end")),
            Err(error) => Err(DecodeError::damaged(error)),
        }
    }

    /// Its value, still encoded.
    pub(crate) fn body(&self, kind: Kind) -> Result<&[u8], DecodeError> {
        self.body_of_version(kind, kind.version())
    }

    fn body_of_version(&self, kind: Kind, known: u8) -> Result<&[u8], DecodeError> {
        match self.bytes.as_slice() {
            [found, ..] if self.is(kind) && *found != known => Err(DecodeError::Version { found: *found, known }),
            [_, _, body @ ..] if self.is(kind) => Ok(body),
            _ => Err(DecodeError::Kind(kind)),
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.bytes.get(1) == Some(&(kind as u8))
    }

    pub fn address(&self) -> Address {
        self.address
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

pub(crate) fn append(bytes: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    postcard::serialize_with_flavor(value, Varints(bytes)).expect("writing plain data to memory cannot fail")
}

/// A buffer for numbers that are mostly one byte long, and so not worth a copy.
struct Varints(Vec<u8>);

impl postcard::ser_flavors::Flavor for Varints {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

thread_local! {
    // Setting up a context, or room for the worst case, costs more than a small blob does.
    static COMPRESSOR: RefCell<(zstd::zstd_safe::CCtx<'static>, Vec<u8>)> = RefCell::default();
    static DECOMPRESSOR: RefCell<zstd::zstd_safe::DCtx<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR.with_borrow_mut(|(context, packed)| {
        packed.reserve(zstd::zstd_safe::compress_bound(bytes.len()));
        context.compress(packed, bytes, ZSTD_LEVEL).expect("the buffer has room for the worst case");
        let exact = packed.to_vec();
        packed.clear();
        packed.shrink_to(KEPT_BUFFER_BYTES);
        exact
    })
}

pub fn decompress(packed: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let declared = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().unwrap_or(0);
    if declared > MAX_BYTES as u64 {
        return Err(DecodeError::TooLarge);
    }
    let mut bytes = vec![0; declared as usize];
    DECOMPRESSOR.with_borrow_mut(|context| {
        context.reset(zstd::zstd_safe::ResetDirective::SessionOnly).map_err(DecodeError::damaged)?;
        let mut decoder = zstd::stream::read::Decoder::with_context(packed, context).take(MAX_BYTES as u64 + 1);
        // Given room for a whole frame at once, zstd needs no buffer of its own.
        decoder.read_exact(&mut bytes).and_then(|()| decoder.read_to_end(&mut bytes)).map_err(DecodeError::damaged)
    })?;
    if bytes.len() > MAX_BYTES { Err(DecodeError::TooLarge) } else { Ok(bytes) }
}

/// Cuts items sorted by path after each path whose hash is 0 modulo `average`. A cut depends on one path alone, so a
/// change to one file changes one chunk.
pub(crate) fn cut<T>(items: &[T], average: u16, path: impl Fn(&T) -> &str) -> impl Iterator<Item = &[T]> {
    items.split_inclusive(move |item| {
        let [low, high, ..] = *blake3::hash(path(item).as_bytes()).as_bytes();
        u16::from_le_bytes([low, high]) % average == 0
    })
}

/// Hexadecimal in JSON, and plain bytes in blobs.
pub(crate) mod hex_or_bytes {
    use hex::serde::no_prefix;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer, const N: usize>(bytes: &[u8; N], out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() { no_prefix::serialize(bytes, out) } else { serde_bytes::serialize(bytes, out) }
    }

    pub fn deserialize<'de, D: Deserializer<'de>, const N: usize>(input: D) -> Result<[u8; N], D::Error> {
        if input.is_human_readable() { no_prefix::deserialize(input) } else { serde_bytes::deserialize(input) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_its_version() {
        let newer = Blob::from_bytes(vec![2, Kind::Tree as u8, 0]);
        assert!(matches!(newer.decode::<Vec<u8>>(Kind::Tree), Err(DecodeError::Version { found: 2, known: 1 })));
    }

    #[test]
    fn expansion_is_bounded_whatever_the_frames_declare() {
        let frames = compress(&vec![0; MAX_BYTES / 2 + 1]).repeat(2);
        assert!(matches!(decompress(&frames), Err(DecodeError::TooLarge)));
        assert!(decompress(b"not zstd").is_err());
        assert_eq!(decompress(&compress(b"text")).unwrap(), b"text");
    }
}
