//! What the annotated sources of gcov, llvm-cov and xccov have in common. Nothing marks the end of one, so its last
//! row and the length of its last file have to show that it is whole.

use std::borrow::Cow;

use crate::builder::{Builder, Oddity};
use crate::syntax::rows::{split_first, text};
use crate::{Problem, ReadError};

const ESCAPE: u8 = 0x1b;

/// How far a listing goes in its last file, for the matcher to compare with that file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListingEnd {
    pub(crate) path: String,
    pub(crate) lines: u64,
    /// The number and trimmed text of the last line that is not blank, if the format has texts.
    pub(crate) last_text: Option<(u64, Vec<u8>)>,
}

/// The file that is being listed.
#[derive(Default)]
pub struct Listing {
    path: String,
    pub last_line: u64,
    /// A filter has taken rows out, so the last row need not be the file's last line.
    has_gaps: bool,
    last_text_line: u64,
    last_text: Vec<u8>,
    /// The rows so far stop inside a row, or inside a block of them.
    pub is_unfinished: bool,
}

impl Listing {
    pub fn start_file(&mut self, path: &[u8], builder: &mut Builder) -> Result<(), Problem> {
        self.end_file(builder)?;
        *self = Self { path: text(path)?.to_owned(), ..Self::default() };
        Ok(())
    }

    pub fn note_line(&mut self, line: u64, text: &[u8]) {
        self.has_gaps |= line.checked_sub(1) != Some(self.last_line);
        self.last_line = line;
        if !text.trim_ascii().is_empty() {
            self.last_text_line = line;
            text.trim_ascii().clone_into(&mut self.last_text);
        }
    }

    pub fn has_text(&self) -> bool {
        self.last_text_line > 0
    }

    /// `lists_every_line` is whether the tool goes on to the end of a file.
    pub fn finish(self, builder: &mut Builder, last_row: u64, lists_every_line: bool) -> Result<(), ReadError> {
        if self.is_unfinished {
            return Err(Problem::Truncated("it ends inside a record").at(last_row, None));
        }
        self.end_file(builder).map_err(|problem| problem.at(last_row, None))?;
        if lists_every_line && !self.has_gaps && self.last_line > 0 {
            let last_text = self.has_text().then_some((self.last_text_line, self.last_text));
            let path = coverline_core::path::clean(&self.path);
            builder.end_listing(ListingEnd { path, lines: self.last_line, last_text });
        }
        Ok(())
    }

    fn end_file(&self, builder: &mut Builder) -> Result<(), Problem> {
        if self.last_line == 0 && !self.path.is_empty() {
            builder.skip(Oddity::EmptyListing, &self.path);
        }
        builder.end_file(&self.path)
    }
}

/// A trimmed row without the codes that colour it in a terminal, such as `ESC[41m`.
pub fn without_colours(row: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(ESCAPE, row).is_none() {
        return row.into();
    }
    let (mut plain, mut rest) = (Vec::new(), row);
    while let Some((before, code)) = split_first(rest, ESCAPE) {
        plain.extend_from_slice(before);
        rest = code.iter().position(u8::is_ascii_alphabetic).map_or(&[], |end| &code[end + 1..]);
    }
    plain.extend_from_slice(rest);
    plain.trim_ascii().to_vec().into()
}

/// Whether a row that is no record starts as a row of counts does, or as a path.
pub fn is_start_of_row(row: &[u8]) -> bool {
    let is_in_count = |byte: &u8| byte.is_ascii_digit() || b" #=-*.:|kMG".contains(byte);
    row.starts_with(b"/") || (!row.is_empty() && row.iter().all(is_in_count))
}
