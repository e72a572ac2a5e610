//! The `coverage.json` of SimpleCov's own formatter, and that of the simplecov-json gem.

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use super::simplecov::{Conditions, add_conditions};
use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut SimpleCovJson { builder, line: 0, path: String::new() })
}

struct SimpleCovJson<'a> {
    builder: &'a mut Builder,
    line: u64,
    /// The gem has it inside a file's entry.
    path: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Hits {
    Excluded(Excluded),
    Count(Number),
}

/// By `# :nocov:`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Excluded {
    Ignored,
}

#[derive(Deserialize)]
struct Arm {
    start_line: Number,
    /// Newer versions give the line on which their HTML shows the arm.
    report_line: Option<Number>,
    coverage: Hits,
}

impl JsonReader for SimpleCovJson<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["coverage"] | ["coverage", _] | ["coverage", _, "lines"] => Step::Enter,
            ["coverage", _, "lines", ITEM] | ["coverage", _, "branches"] => Step::Take,
            ["files"] | ["files", ITEM] | ["files", ITEM, "coverage"] | ["files", ITEM, "coverage", "lines"] => {
                Step::Enter
            }
            ["files", ITEM, "filename"] | ["files", ITEM, "coverage", ITEM | "branches"] => Step::Take,
            ["files", ITEM, "coverage", "lines", ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        Ok(match keys {
            ["files", _, "filename"] => {
                self.path = String::deserialize(value)?;
                Ok(())
            }
            ["coverage", _, "branches"] => self.arms(Option::deserialize(value)?.unwrap_or_default()),
            [.., "branches"] => {
                add_conditions(self.builder, Option::<Conditions>::deserialize(value)?.unwrap_or_default())
            }
            _ => {
                self.line += 1;
                match Option::deserialize(value)? {
                    Some(Hits::Count(hits)) => self.builder.line(self.line.into(), hits),
                    Some(Hits::Excluded(Excluded::Ignored)) | None => Ok(()),
                }
            }
        })
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        let path = match keys {
            ["coverage", path] => (*path).to_owned(),
            ["files", ITEM] => std::mem::take(&mut self.path),
            _ => return Ok(()),
        };
        self.line = 0;
        self.builder.end_file(&path)
    }
}

impl SimpleCovJson<'_> {
    /// Nothing says which arms belong to one condition, so each has its place in the file's list as its id.
    fn arms(&mut self, arms: Vec<Arm>) -> Result<(), Problem> {
        for (arm, Arm { start_line, report_line, coverage }) in (0..).zip(arms) {
            if let Hits::Count(hits) = coverage {
                self.builder.branch(report_line.unwrap_or(start_line), BranchId { block: 0, arm }, hits)?;
            }
        }
        Ok(())
    }
}
