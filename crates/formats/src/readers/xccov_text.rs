//! The output of `xccov view --archive`: each file's path, and then rows of `line: hits`.

use super::listing::{Listing, is_start_of_row};
use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = XccovText { builder, listing: Listing::default(), ends_on_code: true, lists_every_line: false };
    let last_row = rows::read(input, &mut reader)?;
    reader.listing.finish(reader.builder, last_row, reader.lists_every_line || !reader.ends_on_code)
}

pub fn is_first_line(row: &str) -> bool {
    line_row(row.as_bytes()).is_some_and(|(line, hits)| line == 1 && (hits == b"*" || digits(hits).is_some()))
}

struct XccovText<'a> {
    builder: &'a mut Builder,
    listing: Listing,
    /// Of the current file so far.
    ends_on_code: bool,
    /// Some file has gone on after its last line of code.
    lists_every_line: bool,
}

impl RowReader for XccovText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        // Brackets hold the parts of a line that ran less often than it.
        self.listing.is_unfinished = row.ends_with(b"[") || row.starts_with(b"(");
        match (line_row(row), row) {
            (Some((_, b"")), _) => self.listing.is_unfinished = true,
            (Some((line, hits)), _) => {
                self.listing.note_line(line, b"");
                self.ends_on_code = hits != b"*";
                if self.ends_on_code {
                    return self.builder.line(line.into(), Number::parse(hits));
                }
            }
            (None, [path @ .., b':']) => {
                self.lists_every_line |= !self.ends_on_code;
                return self.listing.start_file(path, self.builder);
            }
            (None, _) => self.listing.is_unfinished |= is_start_of_row(row),
        }
        Ok(())
    }
}

fn line_row(row: &[u8]) -> Option<(u64, &[u8])> {
    let (line, hits) = split_first(row, b':')?;
    Some((digits(line)?, hits.strip_suffix(b"[").unwrap_or(hits).trim_ascii()))
}
