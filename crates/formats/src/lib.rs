//! Readers and writers of coverage reports, and the matching of their paths to a repository.

mod builder;
pub mod codecov;
mod detect;
mod error;
pub mod form;
mod input;
mod number;
pub mod paths;
mod readers;
pub mod scan;
pub mod symbols;
mod syntax;
pub mod write;

use std::io::Read;

use coverline_core::{Report, ReportLimits};

use builder::Builder;
pub use detect::Format;
pub use error::{ErrorKind, Position, Problem, ReadError};
use input::Input;
pub use readers::coveralls;

/// A report as its tool wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    pub format: Format,
    /// Its paths are clean, but not yet matched to a repository: see [`paths::Resolver`].
    pub report: Report,
    /// The folders to which the report says that its relative paths are relative.
    pub source_roots: Vec<String>,
    pub warnings: Vec<String>,
}

/// Recognises a report by its content, gzipped or not, and reads it as a stream.
pub fn read(input: impl Read, limits: &ReportLimits) -> Result<Parsed, ReadError> {
    read_after(input, limits, &mut 0)
}

/// For one of several reports that share a limit. `expanded_bytes` is their size so far, and this one's is added.
fn read_after(mut input: impl Read, limits: &ReportLimits, expanded_bytes: &mut u64) -> Result<Parsed, ReadError> {
    let input = Input::open(&mut input, limits)?.after(*expanded_bytes);
    let (meter, head_bytes) = (input.meter(), input.head().len() as u64);
    let mut builder = Builder::new(limits, input.meter());
    let outcome = detect::format(input.head())
        .map_err(ReadError::from)
        .and_then(|format| readers::read(format, input, &mut builder).map(|()| format));
    *expanded_bytes += meter.bytes_read().max(head_bytes);
    limits.check_expanded(*expanded_bytes).map_err(Problem::from)?;
    Ok(builder.finish(outcome?)?)
}

/// Whether the input starts as a report in a known format does. Reads only the start.
pub fn looks_like_report(mut input: impl Read) -> bool {
    Input::open(&mut input, &ReportLimits::default()).is_ok_and(|input| detect::format(input.head()).is_ok())
}

/// Reads the input in the given format, whatever it looks like.
pub fn read_as(format: Format, mut input: impl Read, limits: &ReportLimits) -> Result<Parsed, ReadError> {
    let input = Input::open(&mut input, limits)?;
    let mut builder = Builder::new(limits, input.meter());
    readers::read(format, input, &mut builder)?;
    Ok(builder.finish(format)?)
}
