//! coverage.py's JSON. It has no hit counts, so hits are 0 or 1.
//!
//! It is read field by field, because the contexts of one file can be larger than any single value may be.

use std::mem::take;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

/// pytest-cov ends a test's context with one of these.
const PHASES: [&str; 3] = ["|run", "|setup", "|teardown"];

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut CoveragePy { builder, file: Region::default(), function: Region::default() })
}

struct CoveragePy<'a> {
    builder: &'a mut Builder,
    file: Region,
    function: Region,
}

/// A file, or a function in it.
#[derive(Default)]
struct Region {
    executed_lines: Vec<u64>,
    missing_lines: Vec<u64>,
    excluded_lines: Vec<u64>,
    /// From a line to a line, or to a negative number for an exit.
    executed_branches: Vec<(Number, i32)>,
    missing_branches: Vec<(Number, i32)>,
    start_line: Option<u64>,
}

impl Region {
    fn set<'de, D: Deserializer<'de>>(&mut self, field: &str, value: D) -> Result<(), D::Error> {
        match field {
            "executed_lines" => self.executed_lines = Vec::deserialize(value)?,
            "missing_lines" => self.missing_lines = Vec::deserialize(value)?,
            "excluded_lines" => self.excluded_lines = Vec::deserialize(value)?,
            "executed_branches" => self.executed_branches = Vec::deserialize(value)?,
            "missing_branches" => self.missing_branches = Vec::deserialize(value)?,
            _ => self.start_line = Option::deserialize(value)?,
        }
        Ok(())
    }

    /// An excluded line that ran is listed as executed too.
    fn without_excluded(mut self) -> Self {
        self.excluded_lines.sort_unstable();
        self.executed_lines.retain(|line| *line > 0 && self.excluded_lines.binary_search(line).is_err());
        self
    }
}

impl JsonReader for CoveragePy<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["files"] | ["files", _] | ["files", _, "functions" | "contexts"] => Step::Enter,
            // The entry without a name is the code outside any function.
            ["files", _, "functions", name] if !name.is_empty() => Step::Enter,
            ["files", _, "contexts", _]
            | ["files", _, "executed_branches" | "missing_branches"]
            | ["files", _, .., "executed_lines" | "missing_lines" | "excluded_lines" | "start_line"] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        match keys {
            [_, _, "contexts", line] => self.contexts(line, &Vec::deserialize(value)?),
            [_, _, "functions", _, field] => self.function.set(field, value)?,
            _ => self.file.set(keys.last().unwrap_or(&""), value)?,
        }
        Ok(Ok(()))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        match keys {
            ["files", path] => self.end_file(path),
            ["files", _, "functions", name] => self.end_function(name),
            _ => Ok(()),
        }
    }
}

impl CoveragePy<'_> {
    /// A context is `LABEL|TEST|PHASE`, and may lack any of the three. The label is that of `coverage run --context`.
    fn contexts(&mut self, line: &str, contexts: &[String]) {
        let (Ok(line), tests) = (line.parse(), self.builder.tests()) else { return };
        for context in contexts {
            let without_phase = PHASES.iter().find_map(|phase| context.strip_suffix(phase));
            let mut name = without_phase.unwrap_or(context);
            // A bar after a bracket is in a test's parameters.
            if let Some((label, test)) = name.split_once('|').filter(|(label, _)| !label.contains('[')) {
                tests.note_label(label);
                name = test;
            }
            // Only a run that tells its tests apart has a phase, or a blank context beside others.
            if without_phase.is_some() || context.is_empty() {
                tests.note_sure_test();
            }
            if let Some(test) = tests.id(name) {
                tests.ran(test, [line]);
            }
        }
    }

    fn end_function(&mut self, name: &str) -> Result<(), Problem> {
        let function = take(&mut self.function).without_excluded();
        let Some(&first) = function.executed_lines.iter().chain(&function.missing_lines).min() else { return Ok(()) };
        let ran = !function.executed_lines.is_empty();
        self.builder.function(name, function.start_line.unwrap_or(first).into(), ran.into())
    }

    fn end_file(&mut self, path: &str) -> Result<(), Problem> {
        let mut file = take(&mut self.file).without_excluded();
        file.executed_lines.sort_unstable();
        self.builder.tests().retain_lines(|line| file.executed_lines.binary_search(&line.into()).is_ok());
        for (lines, ran) in [(file.executed_lines, true), (file.missing_lines, false)] {
            lines.into_iter().try_for_each(|line| self.builder.line(line.into(), ran.into()))?;
        }
        for (jumps, taken) in [(file.executed_branches, true), (file.missing_branches, false)] {
            for (from, to) in jumps {
                self.builder.branch(from, BranchId { block: (to < 0).into(), arm: to.unsigned_abs() }, taken.into())?;
            }
        }
        self.builder.end_file(path)
    }
}
