//! Why a report was refused, and where.

use std::{fmt, io};

use coverline_core::LimitExceeded;

/// Reads as the rest of a sentence that starts with the report's name and a colon.
#[derive(Debug, thiserror::Error)]
pub struct ReadError {
    pub position: Option<Position>,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// From 1.
    pub line: u64,
    /// Given for XML and JSON, which are often all on one line.
    pub column: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("not a coverage report: {0}")]
    NotAReport(&'static str),
    #[error("the report has no line data; check that the tests ran with coverage on and that the tool lists lines")]
    NoLineData,
    #[error("no mutant was tried: {0}")]
    NoMutants(&'static str),
    #[error("the report is cut short: {0}; check that its tool had finished writing it")]
    Truncated(&'static str),
    #[error(
        "the listing stops at line {listed} of {file}, which has {length}, so it was cut short or is older than the \
         file; have its tool write it again"
    )]
    ShortListing { file: String, listed: u64, length: u64 },
    #[error("the report is damaged: {0}; have its tool write it again")]
    Damaged(String),
    #[error(transparent)]
    Limit(#[from] LimitExceeded),
    /// A bound that no real report comes near, and that therefore has no setting.
    #[error("{what} is past the limit of {limit}")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("cannot read the report: {0}")]
    Io(io::Error),
}

/// The kinds of refusal that callers answer differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotAReport,
    /// Well formed, but with nothing to show.
    NoLineData,
    Damaged,
    PastLimit,
    Io,
}

impl ReadError {
    pub fn kind(&self) -> ErrorKind {
        match self.problem {
            Problem::NotAReport(_) => ErrorKind::NotAReport,
            Problem::NoLineData | Problem::NoMutants(_) => ErrorKind::NoLineData,
            Problem::Truncated(_) | Problem::ShortListing { .. } | Problem::Damaged(_) => ErrorKind::Damaged,
            Problem::Limit(_) | Problem::TooLarge { .. } => ErrorKind::PastLimit,
            Problem::Io(_) => ErrorKind::Io,
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Some(Position { line, column: Some(column) }) => write!(f, "line {line}, column {column}: ")?,
            Some(Position { line, column: None }) => write!(f, "line {line}: ")?,
            None => {}
        }
        self.problem.fmt(f)
    }
}

impl Problem {
    /// Parsers quote the input, which may be long or hold control characters.
    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string().chars().filter(|c| !c.is_control()).take(200).collect())
    }

    pub(crate) fn at(self, line: u64, column: Option<u64>) -> ReadError {
        ReadError { position: Some(Position { line, column }), problem: self }
    }
}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self { position: None, problem }
    }
}

/// Limits are enforced beneath the parsers, so they travel up as I/O errors.
impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated("the compressed data ends early"),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => Self::damaged(error),
            _ => Self::Io(error),
        })
    }
}

impl From<Problem> for io::Error {
    fn from(problem: Problem) -> Self {
        Self::other(problem)
    }
}
