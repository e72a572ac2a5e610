//! Go's coverage profiles. Every line of a block with a statement counts, and has the hits of all the blocks that touch it.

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

/// A filter such as `grep` may have dropped the row with the mode.
pub fn starts_profile(row: &str) -> bool {
    matches!(row, "mode: set" | "mode: count" | "mode: atomic")
        || block(row.as_bytes()).is_some_and(|block| block.path.ends_with(b".go"))
}

struct Block<'r> {
    path: &'r [u8],
    lines: RangeInclusive<u64>,
    statements: u64,
    hits: Number,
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
        let Block { path, lines, statements, hits } =
            block(row).ok_or_else(|| Problem::damaged("expected `path:line.column,line.column statements count`"))?;
        if path != self.path.as_bytes() {
            self.builder.end_file(&self.path)?;
            text(path)?.clone_into(&mut self.path);
        }
        // Go's own figure leaves out an empty function or case.
        if statements == 0 { Ok(()) } else { self.builder.line_range(lines, hits) }
    }
}

/// From the right, because a path may hold spaces and colons.
fn block(row: &[u8]) -> Option<Block<'_>> {
    let (path, numbers) = split_last(row, b':')?;
    let (rest, hits) = split_last(numbers, b' ')?;
    let (span, statements) = split_last(rest, b' ')?;
    let (start, end) = split_first(span, b',')?;
    let line = |position| digits(split_first(position, b'.')?.0);
    Some(Block { path, lines: line(start)?..=line(end)?, statements: digits(statements)?, hits: Number::parse(hits) })
}
