//! The annotated source that `gcov` writes to `.gcov` files. Its rows are `hits:line:text`.

use coverline_core::BranchId;

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = GcovText { builder, path: String::new(), line: 0, last_line: 0, arm: 0, function: None };
    let last_row = rows::read(input, &mut reader)?;
    reader.builder.end_file(&reader.path).map_err(|problem| problem.at(last_row, None))
}

/// From the row that starts a file.
pub fn source_path(row: &[u8]) -> Option<&[u8]> {
    row.strip_prefix(b"-:")?.trim_ascii_start().strip_prefix(b"0:Source:")
}

struct GcovText<'a> {
    builder: &'a mut Builder,
    path: String,
    /// The line that the next branches are on.
    line: u64,
    /// A template's lines come first with their sums, and then again for each instance.
    last_line: u64,
    arm: u32,
    /// The symbol and calls of the function that starts on the next line.
    function: Option<(String, Number)>,
}

impl RowReader for GcovText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        if let Some(path) = source_path(row) {
            self.builder.end_file(&self.path)?;
            (self.path, self.line, self.last_line) = (text(path)?.to_owned(), 0, 0);
        } else if let Some(rest) = row.strip_prefix(b"branch ") {
            return self.branch(text(rest)?);
        } else if let Some(rest) = row.strip_prefix(b"function ") {
            let calls = |rest: &str| Number::abbreviated(rest.split(' ').next().unwrap_or_default().as_bytes());
            self.function = text(rest)?.rsplit_once(" called ").map(|(symbol, rest)| (symbol.to_owned(), calls(rest)));
        } else if let Some((hits, line)) = source_row(row) {
            return self.source_line(hits, line);
        }
        Ok(())
    }
}

fn source_row(row: &[u8]) -> Option<(&[u8], u64)> {
    let (hits, rest) = split_first(row, b':')?;
    Some((hits, digits(split_first(rest, b':')?.0.trim_ascii_start())?))
}

impl GcovText<'_> {
    fn source_line(&mut self, hits: &[u8], line: u64) -> Result<(), Problem> {
        let is_repeat = line <= self.last_line;
        (self.line, self.last_line, self.arm) = (line, line.max(self.last_line), 0);
        if let Some((symbol, calls)) = self.function.take() {
            self.builder.function(&symbol, line.into(), calls)?;
        }
        match hits {
            _ if is_repeat => Ok(()),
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
            None => 0.into(),
            Some(share) if share.ends_with('%') => (share != "0%").into(),
            Some(count) => Number::abbreviated(count.as_bytes()),
        };
        // gcov numbers a line's calls and branches together, and its JSON the branches alone.
        let id = BranchId { block: 0, arm: self.arm };
        self.arm = self.arm.saturating_add(1);
        self.builder.branch(self.line.into(), id, hits)
    }
}
