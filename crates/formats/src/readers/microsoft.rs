//! The XML of `dotnet-coverage` and `CodeCoverage.exe`. It has no hit counts, and every line of a range counts.

use super::statements::Statements;
use crate::builder::Builder;
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let statements = Statements::new(input.limits());
    xml::read(input, Microsoft { builder, statements })
}

struct Microsoft<'a> {
    builder: &'a mut Builder,
    statements: Statements,
}

impl XmlReader for Microsoft<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "source_file" => self.statements.name_file(element.count("id"), &element.required("path")?)?,
            "function" => {
                let parts: Vec<_> = ["type_name", "name"].iter().filter_map(|part| element.text(part)).collect();
                self.statements.start_method(parts.join("."));
            }
            "range" => {
                let ran = matches!(element.required("covered")?.as_ref(), "yes" | "partial");
                let lines = element.count("start_line")..=element.count("end_line");
                self.statements.add(element.count("source_id"), lines, ran.into())?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Each module numbers its files anew.
    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        if name == "module" { self.statements.finish(self.builder) } else { Ok(()) }
    }
}
