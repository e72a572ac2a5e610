//! Recognising a format from the start of a report.

use std::fmt;

use crate::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Go,
    Lcov,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Go => "Go",
            Self::Lcov => "LCOV",
        })
    }
}

pub(crate) fn format(head: &[u8]) -> Result<Format, Problem> {
    let head = String::from_utf8_lossy(head);
    let first = head.lines().map(str::trim).find(|row| !row.is_empty());
    match first.ok_or(Problem::NotAReport("it is empty"))? {
        "mode: set" | "mode: count" | "mode: atomic" => Ok(Format::Go),
        row if row.starts_with("TN:") || row.starts_with("SF:") => Ok(Format::Lcov),
        _ => Err(Problem::NotAReport("its content is in no known format")),
    }
}
