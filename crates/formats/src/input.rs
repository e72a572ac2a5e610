//! A report's bytes as a metered stream of UTF-8.

use std::cell::Cell;
use std::io::{self, Chain, Cursor, Read};
use std::rc::Rc;

use coverline_core::ReportLimits;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::read::MultiGzDecoder;

use crate::Problem;

/// The size of each buffer, and of the start from which the format is recognised.
pub(crate) const BUFFER_BYTES: usize = 64 << 10;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) struct Input<'a> {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + 'a>,
    meter: Rc<Meter>,
    limits: ReportLimits,
    earlier_bytes: u64,
}

impl<'a> Input<'a> {
    pub fn open(raw: &'a mut dyn Read, limits: &ReportLimits) -> Result<Self, Problem> {
        let mut text = as_text(raw)?;
        let head = Cursor::new(read_up_to(&mut text, BUFFER_BYTES)?);
        Ok(Self { head, rest: Box::new(text), meter: Rc::default(), limits: *limits, earlier_bytes: 0 })
    }

    /// Counts what other reports have used of the limit.
    pub fn after(self, earlier_bytes: u64) -> Self {
        Self { earlier_bytes, ..self }
    }

    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// Turns the start into blank rows, which keeps the positions in errors right. Returns its first row that is
    /// neither blank nor a comment.
    pub fn blank_out(&mut self, bytes: usize) -> Option<String> {
        let start = &mut self.head.get_mut()[..bytes];
        let text = String::from_utf8_lossy(start);
        let row = text.split(['\n', '\r']).map(str::trim).find(|row| !row.is_empty() && !row.starts_with('#'));
        let row = row.map(|row| row.chars().filter(|c| !c.is_control()).take(200).collect());
        start.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        row
    }

    pub fn meter(&self) -> Rc<Meter> {
        Rc::clone(&self.meter)
    }

    pub fn limits(&self) -> ReportLimits {
        self.limits
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.check_record()?;
        let length = match self.head.read(buffer)? {
            0 => self.rest.read(buffer)?,
            length => length,
        };
        self.meter.read.set(self.meter.bytes_read() + length as u64);
        self.limits.check_expanded(self.earlier_bytes + self.meter.bytes_read()).map_err(Problem::from)?;
        Ok(length)
    }
}

/// Unpacks gzip, and turns UTF-16 and stray bytes into UTF-8.
pub(crate) fn as_text<R: Read>(mut raw: R) -> io::Result<Text<R>> {
    let magic = read_up_to(&mut raw, GZIP_MAGIC.len())?;
    let is_gzip = magic == GZIP_MAGIC;
    let raw = Cursor::new(magic).chain(raw);
    let expanded = if is_gzip { Expanded::Gzip(Box::new(MultiGzDecoder::new(raw))) } else { Expanded::Plain(raw) };
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build_with_buffer(expanded, vec![0; BUFFER_BYTES])
}

pub(crate) type Text<R> = DecodeReaderBytes<Expanded<Chain<Cursor<Vec<u8>>, R>>, Vec<u8>>;

/// Unlike a boxed reader, it can move between threads whenever its source can.
pub(crate) enum Expanded<R> {
    Gzip(Box<MultiGzDecoder<R>>),
    Plain(R),
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(input) => input.read(buffer),
            Self::Plain(input) => input.read(buffer),
        }
    }
}

fn read_up_to(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    input.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Counts the bytes read, and bounds the record that a parser is holding in memory.
#[derive(Default)]
pub(crate) struct Meter {
    read: Cell<u64>,
    record_start: Cell<u64>,
    record_limit: Cell<Option<u64>>,
}

impl Meter {
    pub fn bytes_read(&self) -> u64 {
        self.read.get()
    }

    /// Reading fails once about `limit` bytes have gone by without another call.
    pub fn start_record(&self, limit: u64) {
        self.record_start.set(self.bytes_read());
        self.record_limit.set(Some(limit));
    }

    fn check_record(&self) -> Result<(), Problem> {
        let Some(limit) = self.record_limit.get() else { return Ok(()) };
        if self.bytes_read() - self.record_start.get() > limit {
            return Err(Problem::TooLarge { what: "the size in bytes of one record", limit });
        }
        Ok(())
    }
}
