//! Go's coverage profiles. Every line of a block counts, and has the hits of all the blocks that touch it.

use std::ops::RangeInclusive;

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, split_last, text};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = Go { builder, path: String::new() };
    let last_row = rows::read(input, &mut reader)?;
    reader.builder.end_file(&reader.path).map_err(|problem| problem.at(last_row, None))
}

struct Go<'a> {
    builder: &'a mut Builder,
    path: String,
}

impl RowReader for Go<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        // Profiles that were joined repeat the header.
        if text(row)?.trim_start_matches('\u{FEFF}').starts_with("mode: ") {
            return Ok(());
        }
        let (path, lines, hits) =
            block(row).ok_or_else(|| Problem::damaged("expected `path:line.column,line.column statements count`"))?;
        if path != self.path.as_bytes() {
            self.builder.end_file(&self.path)?;
            text(path)?.clone_into(&mut self.path);
        }
        self.builder.line_range(lines, hits)
    }
}

/// From the right, because a path may hold spaces and colons.
fn block(row: &[u8]) -> Option<(&[u8], RangeInclusive<u64>, Number)> {
    let (path, numbers) = split_last(row, b':')?;
    let (rest, hits) = split_last(numbers, b' ')?;
    let (span, _statements) = split_last(rest, b' ')?;
    let (start, end) = split_first(span, b',')?;
    let line = |position| digits(split_first(position, b'.')?.0);
    Some((path, line(start)?..=line(end)?, Number::parse(hits)))
}
