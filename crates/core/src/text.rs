//! Source text: its digests and its lines.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};
use md5::Md5;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use sha2::{Sha256, Sha512};

/// The id that git gives a file's content.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent))]
pub struct GitBlobId(#[serde(with = "crate::blob::hex_or_bytes")] pub [u8; 20]);

impl GitBlobId {
    pub fn of(text: &[u8]) -> Self {
        Self(Sha1::new().chain_update(format!("blob {}\0", text.len())).chain_update(text).finalize().into())
    }

    pub fn from_hex(digits: impl AsRef<[u8]>) -> Option<Self> {
        hex::FromHex::from_hex(digits).ok().map(Self)
    }
}

impl fmt::Display for GitBlobId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for GitBlobId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// How an upload names the text that it measured, from the most useful kind to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextDigest {
    Git(GitBlobId),
    Md5(#[serde(with = "crate::blob::hex_or_bytes")] [u8; 16]),
    /// The start of a digest of another kind. No text can be found by it.
    Other(#[serde(with = "crate::blob::hex_or_bytes")] [u8; 16]),
}

impl TextDigest {
    /// Reads a Coveralls `source_digest`: MD5, or something longer. Anything else names no text.
    pub fn from_source_digest(digits: &str) -> Option<Self> {
        let bytes = hex::decode(digits.trim()).ok()?;
        let start = *bytes.first_chunk()?;
        Some(if bytes.len() == 16 { Self::Md5(start) } else { Self::Other(start) })
    }

    /// Whether this is a digest of `text`. Of the other kinds, Maven's plugin sends SHA-512.
    pub fn names(&self, text: &[u8]) -> bool {
        match self {
            Self::Git(id) => *id == GitBlobId::of(text),
            Self::Md5(md5) => Md5::digest(text).starts_with(md5),
            Self::Other(start) => Sha512::digest(text).starts_with(start) || Sha256::digest(text).starts_with(start),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Git(id) => &id.0,
            Self::Md5(bytes) | Self::Other(bytes) => bytes,
        }
    }
}

/// Every digest by which a stored text can be found or compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextIdentity {
    pub git: GitBlobId,
    pub md5: [u8; 16],
    /// Equal for texts that differ only in line ends and a byte order mark.
    pub normalised: [u8; 16],
}

impl TextIdentity {
    pub fn of(text: &[u8]) -> Self {
        let mut plain = Vec::with_capacity(text.len() + 1);
        for line in lines(text) {
            plain.extend_from_slice(line);
            plain.push(b'\n');
        }
        let mut normalised = [0; 16];
        blake3::Hasher::new().update(&plain).finalize_xof().fill(&mut normalised);
        Self { git: GitBlobId::of(text), md5: Md5::digest(text).into(), normalised }
    }

    /// `None` if the digest is of a kind that cannot be checked.
    pub fn matches(&self, digest: TextDigest) -> Option<bool> {
        match digest {
            TextDigest::Git(id) => Some(id == self.git),
            TextDigest::Md5(md5) => Some(md5 == self.md5),
            TextDigest::Other(_) => None,
        }
    }
}

/// Turns a file that a byte order mark shows to be UTF-16 into UTF-8. Digests are of the bytes before this.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => Cow::Owned(encoding.decode(bytes).0.into_owned().into()),
        _ => Cow::Borrowed(bytes),
    }
}

/// A text's lines as coverage tools number them, without line ends or a byte order mark.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = without_byte_order_mark(text);
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        let line = rest.split_off(..length).filter(|line| !line.is_empty())?;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        Some(line.strip_suffix(b"\r").unwrap_or(line))
    })
}

/// How many [`lines`] it has.
pub fn line_count(text: &[u8]) -> usize {
    let text = without_byte_order_mark(text);
    memchr::memchr_iter(b'\n', text).count() + usize::from(text.last().is_some_and(|&last| last != b'\n'))
}

fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_as_they_are_listed() {
        for text in ["", "\n", "a", "a\r\n\n", "a\nb", "a\n\r", "\u{feff}", "\u{feff}a", "a\n\u{feff}"] {
            assert_eq!(line_count(text.as_bytes()), lines(text.as_bytes()).count(), "{text:?}");
        }
    }

    #[test]
    fn the_blob_id_is_gits() {
        assert_eq!(GitBlobId::of(b"").to_string(), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
    }

    #[test]
    fn line_ends_change_only_the_exact_digests() {
        let (unix, windows) = (TextIdentity::of(b"a\nb\n"), TextIdentity::of(b"\xEF\xBB\xBFa\r\nb"));
        assert_eq!(unix.normalised, windows.normalised);
        assert_ne!(unix.md5, windows.md5);
        assert_ne!(unix.normalised, TextIdentity::of(b"a\n\nb\n").normalised);
    }

    #[test]
    fn utf_16_has_the_lines_of_its_characters() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let saved: Vec<u8> = "\u{feff}# 上\r\nb".encode_utf16().flat_map(order).collect();
            assert!(lines(&decode(&saved)).eq(["# 上".as_bytes(), b"b"]));
        }
        assert_eq!(&*decode(b"gr\xF6\xDFe"), b"gr\xF6\xDFe");
    }

    #[test]
    fn a_sha_512_digest_names_its_text() {
        let digest = TextDigest::from_source_digest(&hex::encode_upper(Sha512::digest(b"a\n"))).unwrap();
        assert!(digest.names(b"a\n") && !digest.names(b"b\n"));
    }

    #[test]
    fn a_random_uuid_names_no_text() {
        assert_eq!(TextDigest::from_source_digest("0b0e7a52-5c1f-4d7e-9c55-3f1f0f6f2a10"), None);
        assert!(matches!(TextDigest::from_source_digest(&"AB".repeat(16)), Some(TextDigest::Md5(_))));
        assert!(matches!(TextDigest::from_source_digest(&"AB".repeat(64)), Some(TextDigest::Other(_))));
    }
}
