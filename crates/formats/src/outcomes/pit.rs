//! The `mutations.xml` of PIT. It changes bytecode, so a mutant has a description in place of its code.

use coverline_core::mutants::MutantOutcome;

use super::MutationReport;
use super::mutation_report::{Position, Span};
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Format, Problem, ReadError};

pub fn read(input: Input) -> Result<MutationReport, ReadError> {
    let mut report = MutationReport::new(Format::Jacoco, input.limits());
    xml::read(input, Pit { report: &mut report, entry: Entry::default() })?;
    Ok(report)
}

struct Pit<'a> {
    report: &'a mut MutationReport,
    entry: Entry,
}

#[derive(Default)]
struct Entry {
    status: String,
    /// Without a folder.
    file: String,
    class: String,
    line: u64,
    /// Of its first instruction. Code that the compiler copied has several.
    index: Option<u32>,
    description: String,
}

impl XmlReader for Pit<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        if element.name == "mutation" {
            self.entry = Entry { status: element.required("status")?.into_owned(), ..Entry::default() };
        }
        Ok(())
    }

    fn close(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        let entry = &mut self.entry;
        match name {
            "sourceFile" => text.clone_into(&mut entry.file),
            "mutatedClass" => text.clone_into(&mut entry.class),
            "description" => text.clone_into(&mut entry.description),
            "lineNumber" => entry.line = text.parse().unwrap_or(0),
            "index" => entry.index = entry.index.or(text.parse().ok()),
            "mutation" => return std::mem::take(entry).add_to(self.report),
            _ => {}
        }
        Ok(())
    }
}

impl Entry {
    fn add_to(self, report: &mut MutationReport) -> Result<(), Problem> {
        let outcome = match self.status.as_str() {
            "KILLED" | "TIMED_OUT" | "MEMORY_ERROR" => MutantOutcome::Killed,
            "SURVIVED" => MutantOutcome::Survived,
            "NO_COVERAGE" => MutantOutcome::Unreached,
            _ => MutantOutcome::Untried,
        };
        let folder = self.class.rsplit_once('.').map(|(package, _)| package.replace('.', "/") + "/");
        let start = Position { line: self.line, column: self.index.unwrap_or(0) };
        report.add(&(folder.unwrap_or_default() + &self.file), Span { start, end: None }, &self.description, outcome)
    }
}
