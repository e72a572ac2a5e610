//! The annotated source that `gcov` writes to `.gcov` files. Its rows are `hits:line:text`.

use coverline_core::BranchId;

use super::listing::{Listing, is_start_of_row, without_colours};
use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

const RULE: &[u8] = b"------------------";

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let listing = Listing::default();
    let mut reader = GcovText { builder, listing, line: 0, arm: 0, function: None, at: Part::Source };
    let last_row = rows::read(input, &mut reader)?;
    reader.listing.is_unfinished |= reader.function.is_some() || reader.at == Part::Instance;
    let has_text = reader.listing.has_text();
    reader.listing.finish(reader.builder, last_row, has_text)
}

/// Whether the row starts a file. In colour, a key to the colours comes first.
pub fn is_first_row(row: &str) -> bool {
    heading(row.as_bytes()).is_some_and(|text| text.starts_with(b"Source:") || text.starts_with(b"Colorization:"))
}

fn heading(row: &[u8]) -> Option<&[u8]> {
    row.strip_prefix(b"-:")?.trim_ascii_start().strip_prefix(b"0:")
}

struct GcovText<'a> {
    builder: &'a mut Builder,
    listing: Listing,
    /// The line that the next branches are on.
    line: u64,
    arm: u32,
    /// The symbol and calls of the function that starts on the next line.
    function: Option<(String, Number)>,
    at: Part,
}

/// A template's lines come first with their sums, and then again for each instance, between rules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Source,
    Rule,
    Instance,
}

impl RowReader for GcovText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        let row = &*without_colours(row);
        self.listing.is_unfinished = false;
        self.at = match self.at {
            _ if row == RULE => Part::Rule,
            Part::Rule if source_row(row).is_none() => Part::Instance,
            Part::Rule => Part::Source,
            part => part,
        };
        if let Some(heading) = heading(row) {
            self.listing.is_unfinished = self.listing.last_line > 0;
            if let Some(path) = heading.strip_prefix(b"Source:") {
                self.line = 0;
                return self.listing.start_file(path, self.builder);
            }
        } else if let Some(rest) = row.strip_prefix(b"branch ") {
            return self.branch(text(rest)?);
        } else if let Some(rest) = row.strip_prefix(b"function ") {
            let calls = |rest: &str| Number::abbreviated(rest.split(' ').next().unwrap_or_default().as_bytes());
            self.function = text(rest)?.rsplit_once(" called ").map(|(symbol, rest)| (symbol.to_owned(), calls(rest)));
            self.listing.is_unfinished = true;
        } else if let Some((hits, line, text)) = source_row(row) {
            return self.source_line(hits, line, text);
        } else {
            self.listing.is_unfinished = row != RULE && is_start_of_row(row);
        }
        Ok(())
    }
}

/// The hits, the line and its text.
fn source_row(row: &[u8]) -> Option<(&[u8], u64, &[u8])> {
    let (hits, rest) = split_first(row, b':')?;
    let (line, text) = split_first(rest, b':')?;
    Some((hits, digits(line.trim_ascii_start())?, text))
}

impl GcovText<'_> {
    fn source_line(&mut self, hits: &[u8], line: u64, text: &[u8]) -> Result<(), Problem> {
        (self.line, self.arm) = (line, 0);
        if let Some((symbol, calls)) = self.function.take() {
            self.builder.function(&symbol, line.into(), calls)?;
        }
        if line <= self.listing.last_line {
            return Ok(());
        }
        self.listing.note_line(line, text);
        match hits {
            b"-" => Ok(()),
            // The second is a line that only an exception can reach.
            b"#####" | b"=====" => self.builder.line(line.into(), 0.into()),
            // A star marks a line of which some block did not run.
            _ => self.builder.line(line.into(), Number::abbreviated(hits.strip_suffix(b"*").unwrap_or(hits))),
        }
    }

    /// From `0 taken 3 (fallthrough)`, `1 taken 50%` or `2 never executed`.
    fn branch(&mut self, fields: &str) -> Result<(), Problem> {
        let hits = match fields.split_once("taken ").and_then(|(_, rest)| rest.split(' ').next()) {
            None => {
                self.listing.is_unfinished = !fields.contains("never executed");
                0.into()
            }
            Some(share) if share.ends_with('%') => (share != "0%").into(),
            Some(count) => Number::abbreviated(count.as_bytes()),
        };
        // gcov numbers a line's calls and branches together, and its JSON the branches alone.
        let id = BranchId { block: 0, arm: self.arm };
        self.arm = self.arm.saturating_add(1);
        self.builder.branch(self.line.into(), id, hits)
    }
}
