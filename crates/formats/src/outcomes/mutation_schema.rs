//! The JSON of mutation-testing-report-schema. Its `statusReason` holds a test's output, and is not read.

use coverline_core::mutants::MutantOutcome;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::MutationReport;
use super::mutation_report::Span;
use crate::input::Input;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Format, Problem, ReadError};

pub fn read(input: Input) -> Result<MutationReport, ReadError> {
    let mut reader = Schema { report: MutationReport::new(Format::Istanbul, input.limits()), is_report: false };
    json::read(input, &mut reader)?;
    // Stryker's configuration has `thresholds` too.
    reader.is_report.then_some(reader.report).ok_or_else(|| Problem::NoMutants("it lists none").into())
}

struct Schema {
    report: MutationReport,
    is_report: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    location: Span,
    status: String,
    replacement: Option<String>,
    description: Option<String>,
    mutator_name: Option<String>,
}

impl JsonReader for Schema {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            ["files", ITEM] => Step::Skip,
            [] | ["files"] | ["files", _] | ["files", _, "mutants"] => Step::Enter,
            ["schemaVersion" | "projectRoot"] | ["files", _, "mutants", ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        self.is_report = true;
        Ok(match keys {
            ["files", file, ..] => self.add(file, Entry::deserialize(value)?),
            ["projectRoot"] => Option::<String>::deserialize(value)?.map_or(Ok(()), |root| self.report.set_root(&root)),
            _ => IgnoredAny::deserialize(value).map(|_| Ok(()))?,
        })
    }
}

impl Schema {
    fn add(&mut self, file: &str, entry: Entry) -> Result<(), Problem> {
        let outcome = match entry.status.as_str() {
            "Killed" | "Timeout" => MutantOutcome::Killed,
            "Survived" => MutantOutcome::Survived,
            "NoCoverage" => MutantOutcome::Unreached,
            _ => MutantOutcome::Untried,
        };
        let texts = [entry.replacement, entry.description, entry.mutator_name];
        let replacement = texts.into_iter().flatten().find(|text| !text.trim().is_empty());
        self.report.add(file, entry.location, &replacement.unwrap_or_default(), outcome)
    }
}
