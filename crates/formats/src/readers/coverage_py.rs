//! coverage.py's JSON. It has no hit counts, so hits are 0 or 1.

use std::collections::BTreeMap;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut CoveragePy(builder))
}

struct CoveragePy<'a>(&'a mut Builder);

/// A file, or a function in it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Region {
    executed_lines: Vec<u64>,
    missing_lines: Vec<u64>,
    excluded_lines: Vec<u64>,
    /// From a line to a line, or to a negative number for an exit.
    executed_branches: Vec<(Number, i32)>,
    missing_branches: Vec<(Number, i32)>,
    start_line: Option<u64>,
    functions: BTreeMap<String, Region>,
}

impl Region {
    /// An excluded line that ran is listed as executed too.
    fn drop_excluded(&mut self) {
        self.excluded_lines.sort_unstable();
        self.executed_lines.retain(|line| *line > 0 && self.excluded_lines.binary_search(line).is_err());
    }
}

impl JsonReader for CoveragePy<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["files"] => Step::Enter,
            ["files", _] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        Ok(self.file(keys.last().unwrap_or(&""), Region::deserialize(value)?))
    }
}

impl CoveragePy<'_> {
    fn file(&mut self, path: &str, mut file: Region) -> Result<(), Problem> {
        file.drop_excluded();
        for (lines, ran) in [(file.executed_lines, true), (file.missing_lines, false)] {
            lines.into_iter().try_for_each(|line| self.0.line(line.into(), ran.into()))?;
        }
        for (jumps, taken) in [(file.executed_branches, true), (file.missing_branches, false)] {
            for (from, to) in jumps {
                self.0.branch(from, BranchId { block: (to < 0).into(), arm: to.unsigned_abs() }, taken.into())?;
            }
        }
        // The entry without a name is the code outside any function.
        for (name, mut function) in file.functions.into_iter().filter(|(name, _)| !name.is_empty()) {
            function.drop_excluded();
            if let Some(&first) = function.executed_lines.iter().chain(&function.missing_lines).min() {
                let ran = !function.executed_lines.is_empty();
                self.0.function(&name, function.start_line.unwrap_or(first).into(), ran.into())?;
            }
        }
        self.0.end_file(path)
    }
}
