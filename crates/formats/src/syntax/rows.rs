//! Text with one record to a row.

use std::io::{BufRead, BufReader};

use crate::input::{BUFFER_BYTES, Input};
use crate::{Problem, ReadError};

const MAX_ROW_BYTES: u64 = 16 << 20;
/// A 1 in each byte.
const EACH: u64 = u64::from_le_bytes([1; 8]);

pub trait RowReader {
    /// Takes a row that is trimmed and not blank.
    fn row(&mut self, row: &[u8]) -> Result<(), Problem>;

    /// Precedes [`Self::row`], for formats in which a row's number and indentation have a meaning.
    #[inline]
    fn position(&mut self, _number: u64, _untrimmed: &[u8]) {}

    /// A shortcut for the commonest rows, which saves looking for their ends first. Takes rows from the start of
    /// `text`, each with its LF, and returns how many. With none, the next is passed to [`Self::row`].
    fn plain_rows(&mut self, _text: &mut &[u8]) -> usize {
        0
    }
}

/// Hands over rows straight from the read buffer. Returns the number of the last.
pub fn read(input: Input, reader: &mut impl RowReader) -> Result<u64, ReadError> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut rows = Splitter { number: 1, last_taken: 1, carried: Vec::new() };
    loop {
        let buffer = input.fill_buf().map_err(|error| Problem::from(error).at(rows.number, None))?;
        let length = buffer.len();
        let buffer = if length == 0 { b"\n" } else { buffer };
        rows.split(buffer, reader).map_err(|problem| problem.at(rows.number, None))?;
        if length == 0 {
            return Ok(rows.last_taken);
        }
        input.consume(length);
    }
}

struct Splitter {
    number: u64,
    last_taken: u64,
    /// The start of a row that the last buffer ended in.
    carried: Vec<u8>,
}

impl Splitter {
    fn split(&mut self, mut text: &[u8], reader: &mut impl RowReader) -> Result<(), Problem> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', text) {
            let mut row = &text[..end];
            if !self.carried.is_empty() {
                self.carried.extend_from_slice(row);
                row = &self.carried;
            }
            let trimmed = row.trim_ascii();
            if !trimmed.is_empty() {
                reader.position(self.number, row);
                reader.row(trimmed)?;
                self.last_taken = self.number;
            }
            self.carried.clear();
            self.number += u64::from(text[end] == b'\n');
            text = &text[end + 1..];
            while let plain @ 1.. = reader.plain_rows(&mut text) {
                self.number += plain as u64;
                self.last_taken = self.number - 1;
            }
        }
        self.carried.extend_from_slice(text);
        if self.carried.len() as u64 > MAX_ROW_BYTES {
            return Err(Problem::TooLarge { what: "the size in bytes of one record", limit: MAX_ROW_BYTES });
        }
        Ok(())
    }
}

/// The number at the start of `text` and what follows its `end`, if there is nothing unusual about it.
#[inline]
pub fn plain_number(text: &[u8], end: u8) -> Option<(u64, &[u8])> {
    let mut value = 0_u64;
    for (at, &byte) in text.iter().enumerate() {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return (byte == end && (1..20).contains(&at)).then(|| (value, &text[at + 1..]));
        }
        value = value.wrapping_mul(10).wrapping_add(digit.into());
    }
    None
}

/// Like [`plain_number`], for up to seven digits. It reads them all at once, because the processor cannot foresee how
/// many a count has.
#[inline]
pub fn plain_count(text: &[u8], end: u8) -> Option<(u64, &[u8])> {
    let values = u64::from_le_bytes(*text.first_chunk()?) ^ (EACH * u64::from(b'0'));
    let above_nine = (values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80);
    let length = above_nine.trailing_zeros() as usize / 8;
    (length > 0 && *text[..8].get(length)? == end).then_some(())?;
    let digits = values << (64 - 8 * length);
    let pairs = (digits.wrapping_mul((10 << 8) + 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul((100 << 16) + 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul((10_000 << 32) + 1) >> 32, &text[length + 1..]))
}

/// The rest of the row and what follows its LF, if it is printable ASCII that needs no trimming.
#[inline]
pub fn plain_text(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = text.as_chunks().0.iter().enumerate().find_map(|(at, word)| {
        let word = u64::from_le_bytes(*word);
        let unprintable = (word.wrapping_sub(EACH * 0x20) | word.wrapping_add(EACH) | word) & (EACH * 0x80);
        (unprintable != 0).then(|| 8 * at + unprintable.trailing_zeros() as usize / 8)
    })?;
    let (row, rest) = text.split_at(end);
    Some((row, rest.strip_prefix(b"\n")?)).filter(|_| !row.ends_with(b" "))
}

/// Fields are a few bytes long, where a plain loop beats `memchr`.
#[inline]
pub fn split_first(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter().position(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

#[inline]
pub fn split_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter().rposition(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

/// Part of a row, cut at ASCII bytes. The input is UTF-8 by now.
#[inline]
pub fn text(bytes: &[u8]) -> Result<&str, Problem> {
    str::from_utf8(bytes).map_err(Problem::damaged)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_count_is_read_as_any_number_is(digits in "[0-9]{0,9}", next in prop_oneof![Just(b','), any::<u8>()], rest: [u8; 8]) {
            let text = [digits.as_bytes(), &[next], &rest].concat();
            let is_short = |(_, after): &(u64, &[u8])| text.len() - after.len() <= 8;
            prop_assert_eq!(plain_count(&text, b','), plain_number(&text, b',').filter(is_short));
        }

        #[test]
        fn text_is_plain_up_to_a_line_feed_unless_it_needs_care(row in "[ a~\t\r\x7fé]{0,2}[!-~]{0,18} ?", rest: [u8; 8]) {
            let text = [row.as_bytes(), b"\n", &rest].concat();
            let is_plain = row.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !row.ends_with(' ');
            prop_assert_eq!(plain_text(&text), is_plain.then_some((row.as_bytes(), &rest[..])));
        }
    }
}
