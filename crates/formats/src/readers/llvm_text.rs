//! The annotated source of `llvm-cov show`, which Codecov's uploaders make from Xcode's data. Its rows are
//! `line|hits|text`, and those of a macro or of a template's instance start with a bar.

use coverline_core::BranchId;

use super::listing::{Listing, is_start_of_row, without_colours};
use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, digits};
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = LlvmText { builder, listing: Listing::default() };
    let last_row = rows::read(input, &mut reader)?;
    let has_text = reader.listing.has_text();
    reader.listing.finish(reader.builder, last_row, has_text)
}

pub fn starts_listing<'t>(first: &str, second: impl FnOnce() -> &'t str) -> bool {
    without_colours(first.as_bytes()).ends_with(b":")
        && source_row(&without_colours(second().as_bytes())).is_some_and(|(line, ..)| line == 1)
}

struct LlvmText<'a> {
    builder: &'a mut Builder,
    listing: Listing,
}

impl RowReader for LlvmText<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        let row = &*without_colours(row);
        self.listing.is_unfinished = false;
        match (source_row(row), row) {
            (Some((line, hits, text)), _) => {
                self.listing.note_line(line, text);
                if hits.is_empty() { Ok(()) } else { self.builder.line(line.into(), Number::abbreviated(hits)) }
            }
            (None, [b'|', inner @ ..]) => {
                let branch = branch(text(inner)?);
                self.listing.is_unfinished = branch.is_none();
                let Some((line, block, outcomes)) = branch else { return Ok(()) };
                (0..).zip(outcomes).try_for_each(|(arm, hits)| self.builder.branch(line, BranchId { block, arm }, hits))
            }
            (None, [path @ .., b':']) => self.listing.start_file(path, self.builder),
            (None, _) => {
                self.listing.is_unfinished = !row.starts_with(b"-") && is_start_of_row(row);
                Ok(())
            }
        }
    }
}

/// The line, its hits and its text.
fn source_row(row: &[u8]) -> Option<(u64, &[u8], &[u8])> {
    let (line, rest) = split_first(row, b'|')?;
    let (hits, text) = split_first(rest, b'|')?;
    Some((digits(line)?, hits.trim_ascii(), text))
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
