//! The output of `xccov view --archive`: each file's path, and then rows of `line: hits`.

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = XccovText { builder, path: String::new() };
    let last_row = rows::read(input, &mut reader)?;
    reader.builder.end_file(&reader.path).map_err(|problem| problem.at(last_row, None))
}

pub fn is_first_line(row: &str) -> bool {
    line_row(row.as_bytes()).is_some_and(|(line, hits)| line == 1 && (hits == b"*" || digits(hits).is_some()))
}

struct XccovText<'a> {
    builder: &'a mut Builder,
    path: String,
}

impl RowReader for XccovText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        match (line_row(row), row) {
            (Some((_, b"*")), _) => Ok(()),
            (Some((line, hits)), _) => self.builder.line(line.into(), Number::parse(hits)),
            (None, [path @ .., b':']) => {
                self.builder.end_file(&self.path)?;
                text(path).map(|path| path.clone_into(&mut self.path))
            }
            // The parts of a line that ran less often than it.
            _ => Ok(()),
        }
    }
}

fn line_row(row: &[u8]) -> Option<(u64, &[u8])> {
    let (line, hits) = split_first(row, b':')?;
    Some((digits(line)?, hits.strip_suffix(b"[").unwrap_or(hits).trim_ascii()))
}
