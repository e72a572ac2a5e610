//! LCOV in the 1.x spelling, which every consumer reads.

use std::io::{self, Write};

use coverline_core::{Count, FileCoverage};

use crate::input::BUFFER_BYTES;

/// Reading the result back gives the same lines, branches and functions.
pub fn lcov<'a>(files: impl Iterator<Item = (&'a str, &'a FileCoverage)>, mut out: impl Write) -> io::Result<()> {
    let mut rows = Rows(Vec::with_capacity(2 * BUFFER_BYTES));
    for (path, file) in files {
        rows.text("TN:\nSF:").text(path).text("\n");
        let totals = file.totals();
        rows.functions(file, totals.functions);
        rows.branches(file, totals.branches);
        rows.lines(file, totals.lines);
        rows.text("end_of_record\n");
        if rows.0.len() >= BUFFER_BYTES {
            out.write_all(&rows.0)?;
            rows.0.clear();
        }
    }
    out.write_all(&rows.0)?;
    out.flush()
}

struct Rows(Vec<u8>);

impl Rows {
    fn functions(&mut self, file: &FileCoverage, count: Count) {
        for function in file.functions() {
            self.text("FN:").number(function.line).text(",");
            // A name such as `1,2` would be taken for an end line and a name, unless an end line comes first.
            if function.symbol.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(',') {
                self.number(function.line).text(",");
            }
            self.text(function.symbol).text("\n");
        }
        for function in file.functions() {
            self.text("FNDA:").number(function.hits).text(",").text(function.symbol).text("\n");
        }
        self.summary("FN", count);
    }

    fn branches(&mut self, file: &FileCoverage, count: Count) {
        for branch in file.branches() {
            self.text("BRDA:").number(branch.line).text(",").number(branch.id.block).text(",");
            self.number(branch.id.arm).text(",").number(branch.hits).text("\n");
        }
        self.summary("BR", count);
    }

    fn lines(&mut self, file: &FileCoverage, count: Count) {
        for line in file.lines() {
            self.text("DA:").number(line.number).text(",").number(line.hits).text("\n");
        }
        self.summary("L", count);
    }

    fn summary(&mut self, tag: &str, count: Count) {
        if count.total > 0 {
            self.text(tag).text("F:").number(count.total).text("\n");
            self.text(tag).text("H:").number(count.covered).text("\n");
        }
    }

    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let number = number.into();
        let digit = |unit: u64| b'0' + (number / unit % 10) as u8;
        // Most numbers are short, and copies of a fixed length need no call.
        match number {
            0..10 => self.0.push(digit(1)),
            10..100 => self.0.extend_from_slice(&[digit(10), digit(1)]),
            100..1000 => self.0.extend_from_slice(&[digit(100), digit(10), digit(1)]),
            _ => self.0.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        }
        self
    }
}
