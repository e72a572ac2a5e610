//! Readers and writers of coverage reports, and the matching of their paths to a repository.

mod builder;
pub mod codecov;
mod detect;
mod error;
pub mod form;
mod format;
mod input;
mod number;
pub mod outcomes;
pub mod paths;
mod readers;
pub mod scan;
pub mod symbols;
mod syntax;
pub mod write;

use std::io::Read;

use coverline_core::{Report, ReportLimits};

use builder::Builder;
pub use builder::Sections;
pub use detect::{NoReport, RawData};
pub use error::{ErrorKind, Position, Problem, ReadError};
pub use format::Format;
use input::Input;
pub use readers::coveralls;
pub use readers::listing::ListingEnd;

/// A report as its tool wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    pub format: Format,
    /// Its paths are clean, but not yet matched to a repository: see [`paths::Resolver`].
    pub report: Report,
    /// The same files by module, if the report has modules. One path in two of them may be two files.
    pub groups: Vec<Group>,
    pub sections: Sections,
    /// The folders to which the report says that its relative paths are relative.
    pub source_roots: Vec<String>,
    /// See [`paths::Resolver::check_listing`].
    pub listing_end: Option<ListingEnd>,
    /// Its paths were written on Windows, where the case of a name does not matter.
    pub has_backslashes: bool,
    pub warnings: Vec<String>,
}

impl Parsed {
    /// A report of which nothing else is known.
    pub fn new(format: Format, report: Report) -> Self {
        let (groups, sections, source_roots, warnings) = Default::default();
        Self { format, report, groups, sections, source_roots, listing_end: None, has_backslashes: false, warnings }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// With those of the groups around it, joined by slashes. It is empty for the files outside any group.
    pub name: String,
    pub report: Report,
}

/// Recognises a report by its content, gzipped or not, and reads it as a stream.
pub fn read(input: impl Read, limits: &ReportLimits) -> Result<Parsed, ReadError> {
    read_after(input, limits, &mut 0)
}

/// For one of several reports that share a limit. `expanded_bytes` is their size so far, and this one's is added.
fn read_after(mut input: impl Read, limits: &ReportLimits, expanded_bytes: &mut u64) -> Result<Parsed, ReadError> {
    let mut input = Input::open(&mut input, limits)?.after(*expanded_bytes);
    let (meter, head_bytes) = (input.meter(), input.head().len() as u64);
    let mut builder = Builder::new(limits, input.meter());
    let outcome = detect::format(input.head()).map_err(|content| Problem::from(content).into()).and_then(|found| {
        let preamble = input.blank_out(found.preamble_bytes);
        readers::read(found.format, input, &mut builder).map(|()| (found.format, preamble))
    });
    *expanded_bytes += meter.bytes_read().max(head_bytes);
    limits.check_expanded(*expanded_bytes).map_err(Problem::from)?;
    let (format, preamble) = outcome?;
    let mut parsed = builder.finish(format)?;
    parsed.warnings.extend(preamble.map(|row| format!("The text before the report was skipped. It starts: {row}")));
    Ok(parsed)
}

/// What the input starts as. Reads only the start.
pub fn recognise(mut input: impl Read) -> Result<Format, NoReport> {
    let input = Input::open(&mut input, &ReportLimits::default()).map_err(|_| NoReport::Unknown)?;
    detect::format(input.head()).map(|found| found.format)
}

/// Reads the input in the given format, whatever it looks like.
pub fn read_as(format: Format, mut input: impl Read, limits: &ReportLimits) -> Result<Parsed, ReadError> {
    let input = Input::open(&mut input, limits)?;
    let mut builder = Builder::new(limits, input.meter());
    readers::read(format, input, &mut builder)?;
    Ok(builder.finish(format)?)
}
