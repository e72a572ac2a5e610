//! The `.lst` file that a D program built with `-cov` writes for each module. Its rows are `hits|text`, one for each
//! line, and the last names the file.

use crate::builder::Builder;
use crate::input::Input;
use crate::number::digits;
use crate::syntax::rows::{self, RowReader, split_first, text};
use crate::{Problem, ReadError};

const MIN_HITS_WIDTH: usize = 7;

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = DListing { builder, line: 0 };
    let last_row = rows::read(input, &mut reader)?;
    match reader.line {
        0 => Ok(()),
        _ => Err(Problem::Truncated("the row that names its file is missing").at(last_row, None)),
    }
}

pub fn is_source_row(untrimmed: &str) -> bool {
    let is_count = |hits: &str| hits.trim_start_matches(' ').bytes().all(|byte| byte.is_ascii_digit());
    untrimmed.split_at_checked(MIN_HITS_WIDTH).is_some_and(|(hits, rest)| is_count(hits) && rest.starts_with('|'))
}

struct DListing<'a> {
    builder: &'a mut Builder,
    line: u64,
}

impl RowReader for DListing<'_> {
    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        if let Some((hits, _)) = split_first(row, b'|') {
            self.line += 1;
            return digits(hits).map_or(Ok(()), |hits| self.builder.line(self.line.into(), hits.into()));
        }
        let row = text(row)?;
        let measured = row.strip_suffix("% covered").and_then(|rest| Some(rest.rsplit_once(" is ")?.0));
        let Some(path) = measured.or_else(|| row.strip_suffix(" has no code")) else { return Ok(()) };
        self.line = 0;
        self.builder.end_file(path)
    }
}
