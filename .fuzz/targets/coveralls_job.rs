//! A Coveralls job, and the scan for its token that comes first.
#![no_main]

use coverline_core::Report;
use coverline_formats::ReadError;
use coverline_formats::coveralls::read_job;
use coverline_formats::scan::{Progress, TokenScan};
use coverline_fuzz::{LIMITS, check_report, gzip, sow};

const REAL: &[u8] = include_bytes!("../../crates/formats/tests/fixtures/reports/gcovr-coveralls.json");
const WITH_SOURCE: &[u8] =
    br#"{"git": {"repo_token": "inner"}, "source_files": [{"name": "a.py", "source": "a\n\ud83d\"",
    "coverage": [1, null, 2.0], "branches": [1, 0, 0, 1]}], "repo_token": "se\u0063ret"}"#;

/// `None` if the scan refuses the job.
fn scanned_token(job: &[u8], piece_bytes: u64) -> Option<Option<String>> {
    let mut scan = TokenScan::new(job, &LIMITS).ok()?;
    loop {
        match scan.advance(piece_bytes).ok()? {
            Progress::More(rest) => scan = rest,
            Progress::Done(scanned) => return Some(scanned.token),
        }
    }
}

libfuzzer_sys::fuzz_target!(init: sow("coveralls_job", [REAL, WITH_SOURCE, &gzip(WITH_SOURCE)]), |job: &[u8]| {
    assert_eq!(scanned_token(job, 61), scanned_token(job, 1 << 16));
    let mut report = Report::default();
    let outcome = read_job::<ReadError>(job, &LIMITS, |file| {
        report.add(file.path, file.coverage);
        Ok(())
    });
    if outcome.is_ok() {
        check_report(&report);
    }
});
