//! The `mutants.out/outcomes.json` of cargo-mutants.

use coverline_core::mutants::MutantOutcome;
use serde::{Deserialize, Deserializer};

use super::MutationReport;
use super::mutation_report::Span;
use crate::input::Input;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Format, Problem, ReadError};

pub fn read(input: Input) -> Result<MutationReport, ReadError> {
    let mut reader = CargoMutants(MutationReport::new(Format::Lcov, input.limits()));
    json::read(input, &mut reader)?;
    Ok(reader.0)
}

struct CargoMutants(MutationReport);

#[derive(Deserialize)]
struct Run {
    scenario: Scenario,
    summary: String,
}

#[derive(Deserialize)]
enum Scenario {
    /// The tests on the code as it is.
    Baseline,
    Mutant(Entry),
}

#[derive(Deserialize)]
struct Entry {
    file: String,
    span: Span,
    replacement: String,
    /// As `src/lib.rs:2:12: replace < with <= in fare`. Older versions have none.
    name: Option<String>,
}

impl JsonReader for CargoMutants {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["outcomes"] => Step::Enter,
            ["outcomes", ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, _keys: &[&str], value: D) -> Taken<D::Error> {
        let Run { scenario, summary } = Run::deserialize(value)?;
        let entry = match scenario {
            Scenario::Mutant(entry) => entry,
            Scenario::Baseline if summary == "Success" => return Ok(Ok(())),
            Scenario::Baseline => return Ok(Err(Problem::NoMutants("the tests failed on the unchanged code"))),
        };
        let outcome = match summary.as_str() {
            "CaughtMutant" | "Timeout" => MutantOutcome::Killed,
            "MissedMutant" => MutantOutcome::Survived,
            _ => MutantOutcome::Untried,
        };
        // The replacement alone may be a bare operator, or nothing.
        let described = entry.name.as_ref().and_then(|name| name.strip_prefix(&entry.file)?.split_once(": "));
        let replacement = described.map_or(entry.replacement.as_str(), |(_, description)| description);
        Ok(self.0.add(&entry.file, entry.span, replacement, outcome))
    }
}
