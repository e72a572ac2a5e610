//! SonarQube's generic coverage XML. It has no hit counts, so hits are 0 or 1.

use crate::builder::Builder;
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    xml::read(input, Sonar { builder, path: None })
}

struct Sonar<'a> {
    builder: &'a mut Builder,
    path: Option<String>,
}

impl XmlReader for Sonar<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "file" => self.path = Some(element.required("path")?.into_owned()),
            "lineToCover" if self.path.is_some() => {
                let line = element.number("lineNumber");
                self.builder.line(line, element.is_true("covered").into())?;
                if element.has("branchesToCover") {
                    let (covered, total) = (element.count("coveredBranches"), element.count("branchesToCover"));
                    self.builder.counted_branches(line, covered, total)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        if name == "file" { self.builder.end_section(&self.path.take().unwrap_or_default()) } else { Ok(()) }
    }
}
