//! The outcomes of cargo-mutants.
#![no_main]

use coverline_formats::outcomes::OutcomeFormat;
use coverline_fuzz::{check_outcomes, outcome_reports, sow};

libfuzzer_sys::fuzz_target!(init: sow("cargo_mutants", outcome_reports("cargo-mutants.json")), |input: &[u8]| {
    check_outcomes(OutcomeFormat::CargoMutants, input);
});
