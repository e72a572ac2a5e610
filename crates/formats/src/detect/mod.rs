//! Recognising a format from the start of a report.

mod json;
mod raw;
mod text;
mod xml;

pub use raw::RawData;

use crate::outcomes::OutcomeFormat;
use crate::{Format, Problem};

/// Each is parsed, so their number is bounded.
const MAX_FALSE_STARTS: usize = 20;

/// What a file is instead of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoReport {
    Empty,
    Unknown,
    /// A tool's summary.
    Totals,
    /// What another service's uploader made of a report.
    OtherService,
    /// The outcomes of tests or of mutants, which [`crate::outcomes`] reads.
    Outcomes(OutcomeFormat),
    /// Test results in a format that is not read.
    OtherTestResults,
    Raw(&'static RawData),
    Zip,
}

impl NoReport {
    /// It names the remedy, and follows a colon.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Empty => "it is empty",
            Self::Unknown => "its content is in no known format; try the tool's LCOV or Cobertura output",
            Self::Totals => "it has only totals, no lines; use the tool's LCOV, Cobertura or detailed output",
            Self::OtherService => "it is another service's upload; use the report that it was made from",
            Self::Outcomes(_) => {
                "it has the results of tests, not their coverage; only `coverline upload` and `coverline check` read those"
            }
            Self::OtherTestResults => "it has the results of tests in a format that is not read; use JUnit XML",
            Self::Raw(data) => data.advice,
            Self::Zip => "it is a zip archive; unpack it first",
        }
    }
}

impl From<NoReport> for Problem {
    fn from(content: NoReport) -> Self {
        Self::NotAReport(content.reason())
    }
}

pub(crate) struct Detected {
    pub format: Format,
    /// What a tool printed before its report, such as a warning, takes this many bytes.
    pub preamble_bytes: usize,
}

/// `head` is UTF-8, but may end inside a character.
pub(crate) fn format(head: &[u8]) -> Result<Detected, NoReport> {
    let head = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut rest = head.trim_start();
    if let Some(data) = RawData::starting(rest) {
        return Err(NoReport::Raw(data));
    }
    let opening = rest.chars().next();
    match opening {
        None => return Err(NoReport::Empty),
        Some('P') if rest.starts_with("PK\u{3}\u{4}") => return Err(NoReport::Zip),
        Some('<' | '{') => match document_format(rest) {
            // A warning may start like a document, as `<unknown>:0: warning` does.
            Err(NoReport::Unknown) => rest = head,
            found => return found.map(|format| Detected { format, preamble_bytes: 0 }),
        },
        Some(_) => rest = head,
    }
    let mut false_starts = 0;
    while false_starts < MAX_FALSE_STARTS {
        let found = match rest.starts_with(['<', '{']) {
            // What follows the start of an unknown document in the same syntax is a part of it.
            true if opening.is_some_and(|bracket| rest.starts_with(bracket)) => None,
            true => document_format(rest).inspect_err(|_| false_starts += 1).ok(),
            false => text::format(rest, head[..head.len() - rest.len()].trim_start().is_empty()),
        };
        if let Some(format) = found {
            return Ok(Detected { format, preamble_bytes: head.len() - rest.len() });
        }
        let Some((_, next)) = rest.split_once(['\n', '\r']) else { break };
        rest = next;
    }
    Err(NoReport::Unknown)
}

fn document_format(start: &str) -> Result<Format, NoReport> {
    if start.starts_with('<') { xml::format(start) } else { json::format(start) }
}
