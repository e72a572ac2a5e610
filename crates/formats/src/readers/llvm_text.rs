//! The annotated source of `llvm-cov show`, which Codecov's uploaders make from Xcode's data. Its rows are
//! `line|hits|text`, and those of a macro or of a template's instance start with a bar.

use coverline_core::BranchId;

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = LlvmText { builder, path: String::new() };
    let last_row = rows::read(input, &mut reader)?;
    reader.builder.end_file(&reader.path).map_err(|problem| problem.at(last_row, None))
}

pub fn is_first_line(row: &str) -> bool {
    source_row(row.as_bytes()).is_some_and(|(line, _)| line == 1)
}

struct LlvmText<'a> {
    builder: &'a mut Builder,
    path: String,
}

impl RowReader for LlvmText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        match (source_row(row), row) {
            (Some((_, b"")), _) => Ok(()),
            (Some((line, hits)), _) => self.builder.line(line.into(), Number::abbreviated(hits)),
            (None, [b'|', inner @ ..]) => branch(text(inner)?).map_or(Ok(()), |(line, block, outcomes)| {
                (0..).zip(outcomes).try_for_each(|(arm, hits)| self.builder.branch(line, BranchId { block, arm }, hits))
            }),
            (None, [path @ .., b':']) => {
                self.builder.end_file(&self.path)?;
                text(path).map(|path| path.clone_into(&mut self.path))
            }
            _ => Ok(()),
        }
    }
}

fn source_row(row: &[u8]) -> Option<(u64, &[u8])> {
    let (line, rest) = split_first(row, b'|')?;
    Some((digits(line)?, split_first(rest, b'|')?.0.trim_ascii()))
}

/// The line, column and outcomes in `Branch (4:9): [True: 0, False: 1]`. An outcome may be a share.
fn branch(row: &str) -> Option<(Number, u32, [Number; 2])> {
    let (place, outcomes) = row.trim_start().strip_prefix("Branch (")?.split_once("): [True: ")?;
    let (line, column) = place.split_once(':')?;
    let hits = |count: &str| match count.strip_suffix('%') {
        Some(share) => (Number::parse(share.as_bytes()).clamped() > 0).into(),
        None => Number::abbreviated(count.as_bytes()),
    };
    let (if_true, if_false) = outcomes.strip_suffix(']')?.split_once(", False: ")?;
    Some((Number::parse(line.as_bytes()), column.parse().ok()?, [if_true, if_false].map(hits)))
}
