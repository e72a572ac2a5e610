//! JaCoCo XML. It counts instructions, not runs, so hits are 0 or 1.

use crate::builder::{Builder, Oddity};
use crate::input::Input;
use crate::number::Number;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let (groups, package, class, path) = Default::default();
    xml::read(input, Jacoco { builder, groups, package, class, path, method: None })
}

struct Jacoco<'a> {
    builder: &'a mut Builder,
    /// The names of the open ones, the innermost last.
    groups: Vec<String>,
    package: String,
    /// Without its package.
    class: String,
    /// Of the open class or source file. A class that was compiled without debug information has none.
    path: Option<String>,
    /// The symbol and line of the open method.
    method: Option<(String, Number)>,
}

impl XmlReader for Jacoco<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "group" => {
                self.builder.end_group(&self.groups.join("/"))?;
                self.groups.push(element.text("name").unwrap_or_default().into_owned());
            }
            "package" => self.package = element.required("name")?.into_owned(),
            "class" => {
                coverline_core::path::file_name(&element.required("name")?).clone_into(&mut self.class);
                self.path = element.text("sourcefilename").map(|name| self.in_package(&name));
            }
            "sourcefile" => self.path = Some(self.in_package(&element.required("name")?)),
            "method" if self.path.is_some() => {
                let (name, signature) = (element.required("name")?, element.text("desc").unwrap_or_default());
                self.method = Some((format!("{}.{name}{signature}", self.class), element.number("line")));
            }
            "counter" if element.text("type").is_some_and(|kind| kind == "METHOD") => {
                if let Some((symbol, line)) = self.method.take() {
                    self.builder.function(&symbol, line, (element.count("covered") > 0).into())?;
                }
            }
            "method" if !element.has("line") => self.builder.skip(Oddity::NoDebugInformation, &self.class),
            // gcovr writes lines with neither count, which say nothing about what ran.
            "line" if element.has("ci") || element.has("mi") => self.line(element)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        match name {
            "group" => {
                self.builder.end_group(&self.groups.join("/"))?;
                self.groups.pop();
            }
            "method" => self.method = None,
            "class" | "sourcefile" => self.builder.end_file(&self.path.take().unwrap_or_default())?,
            _ => {}
        }
        Ok(())
    }
}

impl Jacoco<'_> {
    fn in_package(&self, name: &str) -> String {
        if self.package.is_empty() { name.to_owned() } else { format!("{}/{name}", self.package) }
    }

    fn line(&mut self, element: &Element) -> Result<(), Problem> {
        let (line, covered) = (element.number("nr"), element.count("cb"));
        self.builder.line(line, (element.count("ci") > 0).into())?;
        match covered.saturating_add(element.count("mb")) {
            0 => Ok(()),
            total => self.builder.counted_branches(line, covered, total),
        }
    }
}
