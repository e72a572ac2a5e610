//! Coverlet's own JSON, which nests assemblies, files, classes and methods.

use std::collections::BTreeMap;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, text_id};
use crate::syntax::json::{self, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut Coverlet(builder))
}

struct Coverlet<'a>(&'a mut Builder);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Method {
    lines: BTreeMap<u64, Number>,
    branches: Vec<Arm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Arm {
    line: Number,
    /// Of the instruction that branches.
    offset: u64,
    path: u32,
    hits: Number,
}

impl JsonReader for Coverlet<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        if let [_assembly, _file, _class, _method] = keys { Step::Take } else { Step::Enter }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        Ok(self.method(keys.last().unwrap_or(&""), &Method::deserialize(value)?))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        if let [_assembly, file] = keys { self.0.end_file(file) } else { Ok(()) }
    }
}

impl Coverlet<'_> {
    fn method(&mut self, symbol: &str, method: &Method) -> Result<(), Problem> {
        if let Some((line, hits)) = method.lines.first_key_value() {
            let ran = method.lines.values().any(|hits| hits.clamped() > 0);
            self.0.function(symbol, (*line).into(), hits.clamped().max(ran.into()).into())?;
        }
        method.lines.iter().try_for_each(|(line, hits)| self.0.line((*line).into(), *hits))?;
        method.branches.iter().try_for_each(|arm| {
            // Offsets count from the start of a method, and a lambda shares its line with another method.
            let block = text_id(format!("{symbol} {}", arm.offset).as_bytes());
            self.0.branch(arm.line, BranchId { block, arm: arm.path }, arm.hits)
        })
    }
}
