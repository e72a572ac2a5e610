//! JSON as a stream: a reader says which values to enter, skip or take, so only what it takes is ever in memory.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::rc::Rc;

use coverline_core::ReportLimits;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::input::{BUFFER_BYTES, Input, Meter};
use crate::{Problem, ReadError};

/// Stands for an item of an array among the keys that lead to a value.
pub const ITEM: &str = "[]";
/// The most that is taken at once is one file's coverage or source text.
const MAX_VALUE_BYTES: u64 = 64 << 20;
/// Keys and white space.
const MAX_BYTES_BETWEEN_VALUES: u64 = 1 << 20;
/// No format has anything of interest deeper.
const MAX_KEYS: usize = 5;

pub enum Step {
    /// The value must be an object, an array or null.
    Enter,
    /// Enters the value if it is an object or an array.
    Explore,
    Skip,
    Take,
}

/// The outer error is the parser's, the inner one the reader's.
pub type Taken<E> = Result<Result<(), Problem>, E>;

pub trait JsonReader {
    fn step(&mut self, keys: &[&str]) -> Step;

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error>;

    /// Called at the end of each value that was entered.
    fn leave(&mut self, _keys: &[&str]) -> Result<(), Problem> {
        Ok(())
    }
}

/// Reads one document or, as gcov writes them, several.
pub fn read(input: Input, reader: &mut impl JsonReader) -> Result<(), ReadError> {
    let mut walk = Walk { reader, meter: input.meter(), problem: None };
    let input = NestingGuard { limits: input.limits(), input, depth: 0, lexeme: Lexeme::Structure };
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(BUFFER_BYTES, input));
    loop {
        let document = Value { walk: &mut walk, keys: Keys::default() };
        document.deserialize(&mut json).map_err(|error| explain(error, walk.problem.take()))?;
        match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => return Err(explain(error, None)),
            Err(_another_document) => {}
        }
    }
}

/// Shows the reader as much of a document as there is.
pub fn explore(start: &[u8], reader: &mut impl JsonReader) {
    let mut walk = Walk { reader, meter: Rc::default(), problem: None };
    let document = Value { walk: &mut walk, keys: Keys::default() };
    // The start of a longer document ends in an error.
    document.deserialize(&mut serde_json::Deserializer::from_slice(start)).ok();
}

fn explain(error: serde_json::Error, known: Option<Problem>) -> ReadError {
    let (line, column) = (error.line() as u64, error.column() as u64);
    let problem = known.unwrap_or_else(|| match error.classify() {
        serde_json::error::Category::Io => io::Error::from(error).into(),
        serde_json::error::Category::Eof => Problem::Truncated("it ends inside a JSON value"),
        _ => Problem::damaged(error.to_string().trim_end_matches(&format!(" at line {line} column {column}"))),
    });
    if line == 0 { problem.into() } else { problem.at(line, Some(column)) }
}

struct Walk<'r, R> {
    reader: &'r mut R,
    meter: Rc<Meter>,
    /// Waits here while an error of the parser's type unwinds and picks up the position.
    problem: Option<Problem>,
}

impl<R> Walk<'_, R> {
    fn stop<E: de::Error>(&mut self, problem: Problem) -> E {
        self.problem = Some(problem);
        E::custom("refused")
    }
}

#[derive(Clone, Copy, Default)]
struct Keys<'k> {
    parts: [&'k str; MAX_KEYS],
    length: usize,
}

impl<'k> Keys<'k> {
    fn as_slice(&self) -> &[&'k str] {
        &self.parts[..self.length]
    }

    /// Only values with room for another key are entered.
    fn then(mut self, key: &'k str) -> Self {
        self.parts[self.length] = key;
        self.length += 1;
        self
    }
}

struct Value<'w, 'r, R> {
    walk: &'w mut Walk<'r, R>,
    keys: Keys<'w>,
}

impl<'de, R: JsonReader> DeserializeSeed<'de> for Value<'_, '_, R> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        let Self { walk, keys } = self;
        let outcome = match walk.reader.step(keys.as_slice()) {
            Step::Take => {
                walk.meter.start_record(MAX_VALUE_BYTES);
                walk.reader.take(keys.as_slice(), value)?
            }
            step @ (Step::Enter | Step::Explore) if keys.length < MAX_KEYS => {
                walk.meter.start_record(MAX_BYTES_BETWEEN_VALUES);
                value.deserialize_any(Container { walk, keys, step })?;
                walk.reader.leave(keys.as_slice())
            }
            _ => {
                // Skipping holds nothing in memory.
                walk.meter.start_record(u64::MAX);
                IgnoredAny::deserialize(value)?;
                Ok(())
            }
        };
        walk.meter.start_record(MAX_BYTES_BETWEEN_VALUES);
        outcome.map_err(|problem| walk.stop(problem))
    }
}

struct Container<'w, 'r, R> {
    walk: &'w mut Walk<'r, R>,
    keys: Keys<'w>,
    step: Step,
}

impl<R: JsonReader> Container<'_, '_, R> {
    fn scalar<E: de::Error>(self, kind: &str) -> Result<(), E> {
        match self.step {
            Step::Explore => Ok(()),
            _ => Err(E::invalid_type(de::Unexpected::Other(kind), &self)),
        }
    }
}

impl<'de, R: JsonReader> Visitor<'de> for Container<'_, '_, R> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            entries.next_value_seed(Value { walk: self.walk, keys: self.keys.then(&key) })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Value { walk: self.walk, keys: self.keys.then(ITEM) })?.is_some() {}
        Ok(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<(), E> {
        self.scalar("boolean")
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<(), E> {
        self.scalar("number")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        self.scalar("string")
    }
}

/// serde_json has no setting for depth, and does not count it in the values that it skips.
struct NestingGuard<'a> {
    input: Input<'a>,
    limits: ReportLimits,
    depth: usize,
    lexeme: Lexeme,
}

#[derive(Clone, Copy)]
enum Lexeme {
    Structure,
    String,
    Escape,
}

impl Read for NestingGuard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        for byte in &buffer[..length] {
            match (self.lexeme, byte) {
                (Lexeme::Structure, b'[' | b'{') => {
                    self.depth += 1;
                    self.limits.check_nesting(self.depth).map_err(Problem::from)?;
                }
                (Lexeme::Structure, b']' | b'}') => self.depth = self.depth.saturating_sub(1),
                (Lexeme::Structure, b'"') | (Lexeme::Escape, _) => self.lexeme = Lexeme::String,
                (Lexeme::String, b'"') => self.lexeme = Lexeme::Structure,
                (Lexeme::String, b'\\') => self.lexeme = Lexeme::Escape,
                _ => {}
            }
        }
        Ok(length)
    }
}
