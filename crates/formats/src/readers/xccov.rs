//! The output of `xccov view --archive --json`: a list of lines for each path.

use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut Xccov(builder))
}

struct Xccov<'a>(&'a mut Builder);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    line: Number,
    is_executable: bool,
    execution_count: Number,
}

impl JsonReader for Xccov<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        if keys.len() < 2 { Step::Enter } else { Step::Take }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, _keys: &[&str], value: D) -> Taken<D::Error> {
        let Line { line, is_executable, execution_count } = Line::deserialize(value)?;
        Ok(if is_executable { self.0.line(line, execution_count) } else { Ok(()) })
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        if let [path] = keys { self.0.end_file(path) } else { Ok(()) }
    }
}
