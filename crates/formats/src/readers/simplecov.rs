//! SimpleCov's `.resultset.json`. The suites add up.

use std::collections::BTreeMap;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut SimpleCov { builder, line: 0 })
}

struct SimpleCov<'a> {
    builder: &'a mut Builder,
    line: u64,
}

/// The hits of each arm of each condition. Both are named like `[:then, id, line, column, end line, end column]`.
pub type Conditions = BTreeMap<String, BTreeMap<String, Number>>;

impl JsonReader for SimpleCov<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | [_] | [_, "coverage"] | [_, "coverage", _] | [_, "coverage", _, "lines"] => Step::Enter,
            // Before 0.18, a file was just the array of its lines.
            [_, "coverage", _, ITEM | "branches"] | [_, "coverage", _, "lines", ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        if let [.., "branches"] = keys {
            return Ok(add_conditions(self.builder, Option::deserialize(value)?.unwrap_or_default()));
        }
        self.line += 1;
        Ok(Option::deserialize(value)?.map_or(Ok(()), |hits| self.builder.line(self.line.into(), hits)))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        let [_, "coverage", path] = keys else { return Ok(()) };
        self.line = 0;
        self.builder.end_file(path)
    }
}

/// The arms go on their condition's line, where they can be seen together.
pub fn add_conditions(builder: &mut Builder, conditions: Conditions) -> Result<(), Problem> {
    for (condition, arms) in conditions {
        let (block, line) = id_and_line(&condition)?;
        // Ruby numbers the conditions and arms of a file together, so only the order of the arms holds between suites.
        let mut by_id = BTreeMap::new();
        for (name, hits) in arms {
            by_id.insert(id_and_line(&name)?.0, hits);
        }
        for (arm, hits) in (0..).zip(by_id.into_values()) {
            builder.branch(line, BranchId { block, arm }, hits)?;
        }
    }
    Ok(())
}

fn id_and_line(name: &str) -> Result<(u32, Number), Problem> {
    let mut numbers = name.rsplit(',').skip(3).map(|field| Number::parse(field.as_bytes()));
    match (numbers.next(), numbers.next()) {
        (Some(line), Some(Number::Whole(id))) => Ok((id as u32, line)),
        _ => Err(Problem::damaged("expected a branch such as `[:if, 0, 4, 2, 6, 5]`")),
    }
}
