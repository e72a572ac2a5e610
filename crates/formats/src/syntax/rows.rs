//! Text with one record to a row.

use std::io::{BufRead, BufReader};

use crate::input::{BUFFER_BYTES, Input};
use crate::{Problem, ReadError};

const MAX_ROW_BYTES: u64 = 16 << 20;

/// Calls `visit` with each row that is not blank, trimmed, straight from the read buffer. Returns the number of the
/// last one.
pub fn for_each(input: Input, mut visit: impl FnMut(&[u8]) -> Result<(), Problem>) -> Result<u64, ReadError> {
    let meter = input.meter();
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let (mut number, mut last_visited) = (1, 1);
    // The start of a row that the buffer ended in.
    let mut carried = Vec::new();
    meter.start_record(MAX_ROW_BYTES);
    loop {
        let buffer = input.fill_buf().map_err(|error| Problem::from(error).at(number, None))?;
        let length = buffer.len();
        let buffer = if length == 0 { b"\n" } else { buffer };
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', buffer) {
            let mut row = &buffer[start..end];
            if !carried.is_empty() {
                carried.extend_from_slice(row);
                row = &carried;
            }
            let row = row.trim_ascii();
            if !row.is_empty() {
                visit(row).map_err(|problem| problem.at(number, None))?;
                last_visited = number;
            }
            carried.clear();
            number += u64::from(buffer[end] == b'\n');
            start = end + 1;
        }
        if length == 0 {
            return Ok(last_visited);
        }
        if start > 0 {
            meter.start_record(MAX_ROW_BYTES);
        }
        carried.extend_from_slice(&buffer[start..]);
        input.consume(length);
    }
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
