//! Readers of what a test run says besides its coverage: how its tests ended, and which mutants they noticed.

mod cargo_mutants;
mod junit;
mod mutation_report;
mod mutation_schema;
mod pit;

use std::io::Read;

use coverline_core::ReportLimits;
use coverline_core::test_results::TestResults;

pub use self::mutation_report::MutationReport;
use crate::input::Input;
use crate::{Problem, ReadError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutcomeFormat {
    Junit,
    /// The JSON of mutation-testing-report-schema, which Stryker and others write.
    MutationSchema,
    /// Its `outcomes.json`.
    CargoMutants,
    Pit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcomes {
    Tests(TestResults),
    Mutants(MutationReport),
}

/// Reads the input as a stream, gzipped or not. [`crate::recognise`] tells its format.
pub fn read(format: OutcomeFormat, mut input: impl Read, limits: &ReportLimits) -> Result<Outcomes, ReadError> {
    let input = Input::open(&mut input, limits)?;
    match format {
        OutcomeFormat::Junit => junit::read(input).map(Outcomes::Tests),
        OutcomeFormat::MutationSchema => mutation_schema::read(input).map(Outcomes::Mutants),
        OutcomeFormat::CargoMutants => cargo_mutants::read(input).map(Outcomes::Mutants),
        OutcomeFormat::Pit => pit::read(input).map(Outcomes::Mutants),
    }
}

fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Problem> {
    if count > limit { Err(Problem::TooLarge { what, limit: limit as u64 }) } else { Ok(()) }
}
