//! Test results in JUnit XML.
#![no_main]

use coverline_formats::outcomes::OutcomeFormat;
use coverline_fuzz::{check_outcomes, outcome_reports, sow};

libfuzzer_sys::fuzz_target!(init: sow("junit", outcome_reports(".xml")), |input: &[u8]| {
    check_outcomes(OutcomeFormat::Junit, input);
});
