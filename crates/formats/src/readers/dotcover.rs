//! dotCover's detailed XML. It has no hit counts, and a statement counts on its first line.

use super::statements::Statements;
use crate::builder::Builder;
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let statements = Statements::new(input.limits());
    xml::read(input, DotCover { builder, statements, types: Vec::new() })
}

struct DotCover<'a> {
    builder: &'a mut Builder,
    statements: Statements,
    /// The names of the open ones, the innermost last.
    types: Vec<String>,
}

impl XmlReader for DotCover<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "File" => self.statements.name_file(element.count("Index"), &element.required("Name")?)?,
            "Type" => self.types.push(element.text("Name").unwrap_or_default().into_owned()),
            "Statement" => {
                let line = element.count("Line");
                self.statements.add(element.count("FileIndex"), line..=line, element.is_true("Covered").into())?;
            }
            "OwnCoverage" => {}
            // Whatever else is in a type holds code: a method, a constructor, an accessor, a lambda.
            kind => {
                if let Some(owner) = self.types.last() {
                    self.statements.start_method(format!("{owner}.{}", element.text("Name").unwrap_or(kind.into())));
                }
            }
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        match name {
            "Type" => drop(self.types.pop()),
            "Root" => self.statements.finish(self.builder)?,
            _ => {}
        }
        Ok(())
    }
}
