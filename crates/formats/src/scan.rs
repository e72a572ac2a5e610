//! Finding a Coveralls job's token, and holding the job to the limits, in constant memory.
//!
//! The token is inside the JSON and may come last, so this is all the work that a stranger can cause.

use std::io::Read;

use coverline_core::ReportLimits;
use serde_json::{Map, Value};

use crate::Problem;
use crate::coveralls::{MAX_FIELD_BYTES, check_fields};
use crate::input::{self, Text};

/// Room for a token that is a signed document.
const MAX_TOKEN_BYTES: usize = 8 << 10;
/// These say which repository and pull request a job with no token is for.
const ORIGIN_FIELDS: [&str; 4] = ["git", "repo_name", "service_branch", "service_pull_request"];
const MAX_ORIGIN_BYTES: usize = 64 << 10;
/// The longest string, or list of numbers, that the job's reader takes inside `source_files`.
const MAX_VALUE_BYTES: usize = 64 << 20;

/// Follows strings and brackets alone. Whether the rest is JSON is for [`crate::coveralls::read_job`] to say.
pub struct TokenScan<R> {
    text: Text<R>,
    limits: ReportLimits,
    bytes: u64,
    lexeme: Lexeme,
    depth: usize,
    has_object: bool,
    /// Whether the top level's current field is `source_files`.
    is_in_files: bool,
    files: usize,
    bytes_beside_files: usize,
    /// The bytes since the last bracket or quotation mark.
    stretch: usize,
    /// The start of the last string of the top level, still escaped.
    string: Vec<u8>,
    token_is_next: bool,
    token: Option<String>,
    /// The name and the JSON so far of the field of the origin that is being passed.
    keeping: Option<(&'static str, Vec<u8>)>,
    origin: Map<String, Value>,
}

pub struct Scanned {
    pub token: Option<String>,
    /// The fields that name the job's repository and pull request.
    pub origin: Map<String, Value>,
    pub expanded_bytes: u64,
}

pub enum Progress<R> {
    More(Box<TokenScan<R>>),
    Done(Scanned),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lexeme {
    Structure,
    String,
    Escape,
}

impl<R: Read> TokenScan<R> {
    /// The job may be gzipped.
    pub fn new(job: R, limits: &ReportLimits) -> Result<Box<Self>, Problem> {
        Ok(Box::new(Self {
            text: input::as_text(job)?,
            limits: *limits,
            bytes: 0,
            lexeme: Lexeme::Structure,
            depth: 0,
            has_object: false,
            is_in_files: false,
            files: 0,
            bytes_beside_files: 0,
            stretch: 0,
            string: Vec::new(),
            token_is_next: false,
            token: None,
            keeping: None,
            origin: Map::new(),
        }))
    }

    /// Looks through the next `bytes` of the expanded job.
    pub fn advance(mut self: Box<Self>, bytes: u64) -> Result<Progress<R>, Problem> {
        let mut piece = Vec::new();
        let length = self.text.by_ref().take(bytes).read_to_end(&mut piece)? as u64;
        self.bytes += length;
        self.limits.check_expanded(self.bytes)?;
        let mut rest = piece.as_slice();
        while !rest.is_empty() {
            rest = self.step(rest)?;
        }
        if length == bytes {
            Ok(Progress::More(self))
        } else if !self.has_object {
            Err(Problem::NotAReport("it is not a JSON object; send the job that a Coveralls client writes"))
        } else if self.depth > 0 {
            Err(Problem::Truncated("it ends inside a JSON value"))
        } else {
            Ok(Progress::Done(Scanned { token: self.token, origin: self.origin, expanded_bytes: self.bytes }))
        }
    }

    /// Takes everything up to and including the next byte that matters, and returns the rest.
    fn step<'a>(&mut self, text: &'a [u8]) -> Result<&'a [u8], Problem> {
        let next = match self.lexeme {
            Lexeme::Escape => Some(0),
            Lexeme::String => memchr::memchr2(b'"', b'\\', text),
            Lexeme::Structure if self.depth == 1 => text.iter().position(|byte| b"\"[]{}:,".contains(byte)),
            Lexeme::Structure => find_bracket_or_quote(text),
        };
        let (taken, rest) = text.split_at(next.map_or(text.len(), |at| at + 1));
        self.lengthen(taken)?;
        let Some(&byte) = taken.last().filter(|_| next.is_some()) else { return Ok(rest) };
        match (self.lexeme, byte) {
            (Lexeme::Escape, _) => self.lexeme = Lexeme::String,
            (Lexeme::String, b'\\') => self.lexeme = Lexeme::Escape,
            (Lexeme::String, _) => self.end_string(),
            (Lexeme::Structure, _) => self.punctuate(byte)?,
        }
        Ok(rest)
    }

    fn lengthen(&mut self, taken: &[u8]) -> Result<(), Problem> {
        if self.depth == 1 && self.lexeme != Lexeme::Structure {
            self.string.extend(taken.iter().take(MAX_TOKEN_BYTES.saturating_sub(self.string.len())));
        }
        if let Some((_, json)) = &mut self.keeping {
            json.extend(taken.iter().take(MAX_ORIGIN_BYTES.saturating_sub(json.len())));
        }
        self.stretch += taken.len();
        let limit = if self.depth > 1 { MAX_VALUE_BYTES } else { MAX_FIELD_BYTES };
        if self.stretch > limit {
            let what = "the expanded size in bytes of one value, or of the space between two,";
            return Err(Problem::TooLarge { what, limit: limit as u64 });
        }
        self.bytes_beside_files += if self.is_in_files { 0 } else { taken.len() };
        check_fields(self.bytes_beside_files)
    }

    fn end_string(&mut self) {
        (self.lexeme, self.stretch) = (Lexeme::Structure, 0);
        if self.token_is_next {
            self.token = serde_json::from_slice(&self.string).ok();
        }
    }

    /// Takes the punctuation between the top level's names and values.
    fn keep_origin(&mut self, byte: u8) {
        if byte == b':' {
            let is_named =
                |name: &&str| self.string.get(1..).and_then(|rest| rest.strip_suffix(b"\"")) == Some(name.as_bytes());
            self.keeping = ORIGIN_FIELDS.into_iter().find(is_named).map(|name| (name, Vec::new()));
        } else if let Some((name, mut json)) = self.keeping.take() {
            json.pop();
            self.origin.insert(name.to_owned(), serde_json::from_slice(&json).unwrap_or_default());
        }
    }

    fn punctuate(&mut self, byte: u8) -> Result<(), Problem> {
        self.stretch = 0;
        if self.depth == 1 && matches!(byte, b':' | b',' | b'}') {
            self.is_in_files = byte == b':' && self.string == br#""source_files""#;
            self.keep_origin(byte);
        }
        match byte {
            b'"' => {
                (self.lexeme, self.string) = (Lexeme::String, if self.depth == 1 { vec![byte] } else { Vec::new() })
            }
            b':' => self.token_is_next = self.string == br#""repo_token""#,
            b'[' | b'{' => {
                self.has_object |= self.depth == 0 && byte == b'{';
                self.files += usize::from(self.is_in_files && self.depth == 2);
                self.limits.check_files(self.files)?;
                self.depth += 1;
                self.limits.check_nesting(self.depth)?;
            }
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.token_is_next &= matches!(byte, b'"' | b':');
        Ok(())
    }
}

/// Most of a job is lists of numbers, so they are passed in blocks that the compiler can test at once.
fn find_bracket_or_quote(text: &[u8]) -> Option<usize> {
    const BLOCK_BYTES: usize = 32;
    // A square bracket differs from a curly one in one bit.
    let is_wanted = |byte: &u8| (*byte == b'"') | (byte | 0x20 == b'{') | (byte | 0x20 == b'}');
    let is_plain = |block: &&[u8]| !block.iter().fold(false, |found, byte| found | is_wanted(byte));
    let start = text.chunks_exact(BLOCK_BYTES).take_while(is_plain).count() * BLOCK_BYTES;
    text[start..].iter().position(is_wanted).map(|at| start + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token_of(job: &[u8], piece_bytes: u64) -> Result<Option<String>, Problem> {
        Ok(scanned(job, piece_bytes)?.token)
    }

    fn scanned(job: &[u8], piece_bytes: u64) -> Result<Scanned, Problem> {
        let mut scan = TokenScan::new(job, &ReportLimits::default())?;
        loop {
            match scan.advance(piece_bytes)? {
                Progress::More(rest) => scan = rest,
                Progress::Done(scanned) => return Ok(scanned),
            }
        }
    }

    #[test]
    fn only_the_top_level_field_is_the_token() {
        let job = br#"{"a": "repo_token", "b": {"repo_token": "inner"}, "c": ["\\", "\"}", 1],
                       "repo_token" : "se\u0063ret", "d": "\"repo_token\": \"quoted\""}"#;
        for piece_bytes in 1..=job.len() as u64 {
            assert_eq!(token_of(job, piece_bytes).unwrap().as_deref(), Some("secret"));
        }
        assert_eq!(token_of(br#"{"repo_token": null, "next": "field"}"#, 100).unwrap(), None);
        assert_eq!(token_of(br#"{"repo_token": ["listed"]}"#, 100).unwrap(), None);
    }

    #[test]
    fn the_origin_is_kept_and_nothing_else() {
        let job = br#"{"git": {"remotes": [{"url": "a,}"}], "branch": null}, "source_files": [{"repo_name": "inner"}],
                       "service_pull_request": 7}"#;
        let origin =
            serde_json::json!({"git": {"remotes": [{"url": "a,}"}], "branch": null}, "service_pull_request": 7});
        for piece_bytes in 1..=job.len() as u64 {
            assert_eq!(Value::from(scanned(job, piece_bytes).unwrap().origin), origin);
        }
    }

    #[test]
    fn what_is_no_whole_object_is_refused() {
        assert!(matches!(token_of(b"SF:a.py\n", 100), Err(Problem::NotAReport(_))));
        assert!(matches!(token_of(br#"{"repo_token": "secret", "a": ["#, 100), Err(Problem::Truncated(_))));
        assert!(matches!(token_of(&[b'['; 200], 100), Err(Problem::Limit(_))));
    }
}
