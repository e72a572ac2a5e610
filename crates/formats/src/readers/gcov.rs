//! gcov's JSON, and gcovr's, which is modelled on it. Both repeat a template's lines for each instance.

use coverline_core::{BranchId, FileCoverage, ReportLimits};
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::paths::is_absolute;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let limits = input.limits();
    json::read(input, &mut Gcov { builder, limits, folder: None, files: Vec::new() })
}

struct Gcov<'a> {
    builder: &'a mut Builder,
    limits: ReportLimits,
    /// Where the compiler ran. Each document has its own, and may name it last, so its files wait for its end.
    folder: Option<String>,
    files: Vec<(String, FileCoverage)>,
}

#[derive(Deserialize)]
struct File {
    file: String,
    #[serde(default)]
    lines: Vec<Line>,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    line_number: Number,
    count: Number,
    branches: Vec<Branch>,
    #[serde(rename = "gcovr/excluded")]
    excluded: bool,
    #[serde(rename = "gcovr/noncode")]
    is_not_code: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Branch {
    count: Number,
    #[serde(rename = "gcovr/excluded")]
    excluded: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: Option<String>,
    demangled_name: Option<String>,
    #[serde(alias = "lineno")]
    start_line: Number,
    execution_count: Option<Number>,
    #[serde(rename = "gcovr/excluded")]
    excluded: bool,
}

impl JsonReader for Gcov<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["files"] => Step::Enter,
            ["files", ITEM] | ["current_working_directory"] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        if let ["files", ITEM] = keys {
            return Ok(self.file(File::deserialize(value)?));
        }
        self.folder = Option::deserialize(value)?;
        Ok(Ok(()))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        if !keys.is_empty() {
            return Ok(());
        }
        let folder = self.folder.take();
        self.files.drain(..).try_for_each(|(path, file)| match &folder {
            Some(folder) if !is_absolute(&path) => self.builder.add_file(&format!("{folder}/{path}"), file),
            _ => self.builder.add_file(&path, file),
        })
    }
}

impl Gcov<'_> {
    fn file(&mut self, file: File) -> Result<(), Problem> {
        for line in file.lines.into_iter().filter(|line| !line.excluded && !line.is_not_code) {
            self.builder.line(line.line_number, line.count)?;
            for (arm, branch) in (0..).zip(line.branches).filter(|(_, branch)| !branch.excluded) {
                self.builder.branch(line.line_number, BranchId { block: 0, arm }, branch.count)?;
            }
        }
        for function in file.functions.into_iter().filter(|function| !function.excluded) {
            if let Some((symbol, calls)) = function.name.or(function.demangled_name).zip(function.execution_count) {
                self.builder.function(&symbol, function.start_line, calls)?;
            }
        }
        self.files.extend(self.builder.take_file(&file.file));
        Ok(self.limits.check_files(self.files.len())?)
    }
}
