//! LuaCov's `luacov.report.out`: each file's name between two rules, and then its text beside a column of hits.

use crate::builder::Builder;
use crate::input::Input;
use crate::number::digits;
use crate::syntax::rows::{self, RowReader, text};
use crate::{Problem, ReadError};

const RULE_BYTES: usize = 78;
const SUMMARY: &str = "Summary";

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = LuaCov { builder, at: Part::Start, path: String::new(), row: 0, indent: 0, width: usize::MAX };
    let last_row = rows::read(input, &mut reader)?;
    match reader.path.as_str() {
        SUMMARY => Ok(()),
        _ => Err(Problem::Truncated("its summary is missing").at(last_row, None)),
    }
}

pub fn is_rule(row: &[u8]) -> bool {
    row == [b'='; RULE_BYTES]
}

struct LuaCov<'a> {
    builder: &'a mut Builder,
    at: Part,
    path: String,
    row: u64,
    indent: usize,
    /// Of the column of hits, as far as the rows so far show. A number further right is part of the text.
    width: usize,
}

#[derive(Clone, Copy)]
enum Part {
    Start,
    Heading,
    /// The lines are counted from this row.
    Text(u64),
}

impl RowReader for LuaCov<'_> {
    fn position(&mut self, number: u64, untrimmed: &[u8]) {
        (self.row, self.indent) = (number, untrimmed.len() - untrimmed.trim_ascii_start().len());
    }

    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        match (self.at, self.indent == 0 && is_rule(row)) {
            (Part::Heading, true) => self.at = Part::Text(self.row),
            (Part::Heading, false) => text(row)?.clone_into(&mut self.path),
            (_, true) => {
                self.at = Part::Heading;
                self.builder.end_file(&self.path)?;
            }
            (Part::Text(heading), false) if self.path != SUMMARY => self.line(self.row - heading, row)?,
            _ => {}
        }
        Ok(())
    }
}

impl LuaCov<'_> {
    fn line(&mut self, line: u64, row: &[u8]) -> Result<(), Problem> {
        let word = row.split(|byte| *byte == b' ').next().unwrap_or_default();
        let stars = if self.indent == 0 { word.iter().take_while(|byte| **byte == b'*').count() } else { 0 };
        let hits = digits(&word[stars..]);
        let end = if hits.is_some() { self.indent + word.len() } else { self.indent.saturating_sub(1) };
        if end > 0 {
            self.width = self.width.min(end);
        }
        hits.filter(|_| end == self.width).map_or(Ok(()), |hits| self.builder.line(line.into(), hits.into()))
    }
}
