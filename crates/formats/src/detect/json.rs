//! Recognising the JSON formats.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{NoReport, raw};
use crate::outcomes::OutcomeFormat;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Format, Problem};

pub fn format(head: &str) -> Result<Format, NoReport> {
    let mut sniffer = Sniffer(Err(NoReport::Unknown));
    json::explore(head.as_bytes(), &mut sniffer);
    sniffer.0
}

/// Stops at the first key that only one format has. The keys that name a format often come last, beyond the start.
struct Sniffer(Result<Format, NoReport>);

impl JsonReader for Sniffer {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            // Jest's coverage comes after the results of its tests, which may fill the rest of the start.
            ["numTotalTests"] => self.0 = Ok(Format::Jest),
            [key] if self.0 == Ok(Format::Jest) && *key != "coverageMap" => return Step::Skip,
            // A file's source text may fill the rest of the start, so this holds until an entry shows otherwise.
            ["source_files"] => self.0 = Ok(Format::Coveralls),
            ["source_files", ITEM, "coverage"] => return Step::Take,
            ["source_files", ..] => {}
            _ => {
                let Some(found) = by_keys(keys) else { return Step::Explore };
                self.0 = found;
                return Step::Take;
            }
        }
        Step::Explore
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        if keys.first() == Some(&"source_files") {
            // Other services' entries are like those of Coveralls, but have a percentage or a string for the hits.
            let hits = <&RawValue>::deserialize(value)?.get();
            if !hits.starts_with('[') && hits != "null" {
                self.0 = Err(NoReport::OtherService);
            }
        }
        Err(serde::de::Error::custom("recognised"))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        match keys {
            ["source_files", _] => self.0 = Err(NoReport::Unknown),
            [] if self.0 == Ok(Format::Jest) => self.0 = Err(NoReport::OtherTestResults),
            _ => {}
        }
        Ok(())
    }
}

fn by_keys(keys: &[&str]) -> Option<Result<Format, NoReport>> {
    let is_number = |key: &str| key.parse::<u32>().is_ok();
    let outcomes = |format| Some(Err(NoReport::Outcomes(format)));
    Some(Ok(match keys {
        [_, "statementMap" | "fnMap" | "branchMap"] | [_, "data", "statementMap"] => Format::Istanbul,
        ["coverageMap", _] => Format::Jest,
        [_, _, _, method, "Lines" | "Branches"] if method.contains("::") => Format::Coverlet,
        ["files", _, "executed_lines"] => Format::CoveragePy,
        ["data", ITEM, "files", ITEM, "branches" | "expansions" | "segments" | "summary"] => Format::LlvmCov,
        ["gcc_version"] | ["files", ITEM, _, ITEM, "unexecuted_block" | "blocks_executed"] => Format::Gcov,
        ["gcovr/format_version"] | ["files", ITEM, "functions", ITEM, "lineno"] => Format::Gcovr,
        ["files", ITEM, "lines", ITEM, key] if key.starts_with("gcovr/") => Format::Gcovr,
        ["meta", "simplecov_version"] | ["coverage", _, "lines", ITEM] => Format::SimpleCovJson,
        ["files", ITEM, "coverage", "lines", ITEM] | ["files", ITEM, "coverage", ITEM] => Format::SimpleCovJson,
        ["coverage", path, line] if path.contains(['.', '/']) && (*line == ITEM || is_number(line)) => Format::Codecov,
        [_, "coverage", _, "lines", ITEM] => Format::SimpleCov,
        [_, "coverage", path, ITEM] if path.ends_with(".rb") => Format::SimpleCov,
        [path, ITEM, "isExecutable"] if path.contains('/') => Format::Xccov,
        ["total", "lines", "pct"] | ["targets", ITEM, "executableLines"] | ["gcovr/summary_format_version"] => {
            return Some(Err(NoReport::Totals));
        }
        ["result", "line" | "covered_percent"] => return Some(Err(NoReport::Totals)),
        ["result", ITEM, "scriptId"] => return Some(Err(NoReport::Raw(&raw::V8))),
        ["fileReports"] | ["ci_service"] => return Some(Err(NoReport::OtherService)),
        ["files", path, "mutants" | "language"] if *path != ITEM => return outcomes(OutcomeFormat::MutationSchema),
        ["thresholds", "high"] => return outcomes(OutcomeFormat::MutationSchema),
        ["outcomes", ITEM, "scenario"] | ["total_mutants"] => return outcomes(OutcomeFormat::CargoMutants),
        _ => return None,
    }))
}
