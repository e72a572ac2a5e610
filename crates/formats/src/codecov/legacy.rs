//! The text form: the file list, and then each report between two marker lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use super::Payload;
use crate::Problem;
use crate::input::{BUFFER_BYTES, Input};

const END_OF_VARIABLES: &str = "<<<<<< ENV";
const END_OF_LIST: &str = "<<<<<< network";
const START_OF_REPORT: &str = "# path=";
const END_OF_REPORT: &str = "<<<<<< EOF";

pub(super) fn read(input: Input, payload: &mut Payload) -> Result<(), Problem> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    loop {
        let row = next_piece(&mut input)?;
        if row.is_empty() {
            return Ok(());
        }
        let row = String::from_utf8_lossy(row.trim_ascii());
        if let Some(name) = row.strip_prefix(START_OF_REPORT) {
            let mut section = Section { input: &mut input, piece: Cursor::default(), has_ended: false };
            payload.add_report(name, &mut section)?;
            io::copy(&mut section, &mut io::sink())?;
        } else if row == END_OF_VARIABLES {
            payload.tracked.clear();
        } else if row != END_OF_LIST {
            payload.track(&row)?;
        }
    }
}

/// A row with its end, or a part of a long one. It is empty at the end of the input.
fn next_piece(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    input.take(BUFFER_BYTES as u64).read_until(b'\n', &mut piece)?;
    Ok(piece)
}

/// One report, up to its marker.
struct Section<'a, R> {
    input: &'a mut R,
    piece: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl<R: BufRead> Read for Section<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = self.piece.read(buffer)?;
        while filled < buffer.len() && !self.has_ended {
            let piece = next_piece(self.input)?;
            if piece.is_empty() {
                return Err(Problem::Truncated("its `<<<<<< EOF` is missing").into());
            }
            self.has_ended = piece.trim_ascii_end() == END_OF_REPORT.as_bytes();
            self.piece = Cursor::new(if self.has_ended { Vec::new() } else { piece });
            filled += self.piece.read(&mut buffer[filled..])?;
        }
        Ok(filled)
    }
}
