//! The crate through its public functions.

mod coveralls;
mod dialects;
mod evidence;
mod line_tests;
mod listings;
mod mutations;
mod outcomes;
mod paths;
mod real_tools;
mod refusals;
mod symbols;
mod writers;

use std::path::PathBuf;

use coverline_core::{Count, FileCoverage, ReportLimits};
use coverline_formats::{Parsed, ReadError};

fn try_read(report: impl AsRef<[u8]>) -> Result<Parsed, ReadError> {
    coverline_formats::read(report.as_ref(), &ReportLimits::default())
}

#[track_caller]
fn read(report: impl AsRef<[u8]>) -> Parsed {
    try_read(report).expect("the report is accepted")
}

/// The reports that `fixtures/generate.sh` had real tools write, by name.
fn real_reports() -> std::collections::BTreeMap<String, String> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/reports");
    let reports = folder.read_dir().expect("the fixtures exist").flatten();
    let text = |path| std::fs::read_to_string(path).expect("a fixture is text");
    reports.map(|entry| (entry.file_name().to_string_lossy().into_owned(), text(entry.path()))).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).and_then(|()| encoder.finish()).expect("memory is writable")
}

/// Covered and total.
fn fraction(count: Count) -> (u64, u64) {
    (count.covered, count.total)
}

fn lines(file: &FileCoverage) -> Vec<(u32, u64)> {
    file.lines().map(|line| (line.number, line.hits)).collect()
}

/// Line and hits.
fn branches(file: &FileCoverage) -> Vec<(u32, u64)> {
    file.branches().map(|branch| (branch.line, branch.hits)).collect()
}

/// Symbol, line and hits.
fn functions(file: &FileCoverage) -> Vec<(&str, u32, u64)> {
    file.functions().map(|function| (function.symbol, function.line, function.hits)).collect()
}
