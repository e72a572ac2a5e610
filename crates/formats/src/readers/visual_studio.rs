//! The `.coveragexml` that Visual Studio exports. It has no hit counts, and every line of a range counts.

use super::statements::Statements;
use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let statements = Statements::new(input.limits());
    xml::read(input, VisualStudio { builder, statements, class: String::new(), fields: Fields::default() })
}

struct VisualStudio<'a> {
    builder: &'a mut Builder,
    statements: Statements,
    class: String,
    fields: Fields,
}

/// Of the open range or file name.
#[derive(Default)]
struct Fields {
    file: u64,
    path: String,
    first_line: u64,
    last_line: u64,
    ran: bool,
}

impl XmlReader for VisualStudio<'_> {
    fn open(&mut self, _element: &Element) -> Result<(), Problem> {
        Ok(())
    }

    fn close(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        let number = || Number::parse(text.as_bytes()).clamped();
        match name {
            "ClassName" => text.clone_into(&mut self.class),
            "MethodName" => self.statements.start_method(format!("{}.{text}", self.class)),
            "SourceFileID" => self.fields.file = number(),
            "SourceFileName" => text.clone_into(&mut self.fields.path),
            "LnStart" => self.fields.first_line = number(),
            "LnEnd" => self.fields.last_line = number(),
            // 0 is covered, 1 covered in part and 2 missed.
            "Coverage" => self.fields.ran = matches!(text, "0" | "1"),
            "Lines" => {
                let Fields { file, first_line, last_line, ran, .. } = std::mem::take(&mut self.fields);
                self.statements.add(file, first_line..=last_line, ran.into())?;
            }
            "SourceFileNames" => self.statements.name_file(self.fields.file, &self.fields.path)?,
            "CoverageDSPriv" => self.statements.finish(self.builder)?,
            _ => {}
        }
        Ok(())
    }
}
