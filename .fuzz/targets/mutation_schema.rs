//! The JSON of mutation-testing-report-schema.
#![no_main]

use coverline_formats::outcomes::OutcomeFormat;
use coverline_fuzz::{check_outcomes, outcome_reports, sow};

libfuzzer_sys::fuzz_target!(init: sow("mutation_schema", outcome_reports("stryker.json")), |input: &[u8]| {
    check_outcomes(OutcomeFormat::MutationSchema, input);
});
