//! scoverage XML. A line has the hits of all the statements that start on it.

use coverline_core::BranchId;

use crate::builder::Builder;
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    xml::read(input, Scoverage { builder, path: String::new(), method: None })
}

struct Scoverage<'a> {
    builder: &'a mut Builder,
    path: String,
    method: Option<Method>,
}

struct Method {
    symbol: String,
    first_line: Option<u64>,
    ran: bool,
}

impl XmlReader for Scoverage<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "method" => {
                let symbol = element.required("name")?.replace('/', ".");
                self.method = Some(Method { symbol, first_line: None, ran: false });
            }
            "statement" if !element.is_true("ignored") => self.statement(element)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        if let Some(Method { symbol, first_line: Some(line), ran }) = self.method.take_if(|_| name == "method") {
            self.builder.function(&symbol, line.into(), ran.into())?;
        }
        if name == "scoverage" { self.builder.end_file(&self.path) } else { Ok(()) }
    }
}

impl Scoverage<'_> {
    fn statement(&mut self, element: &Element) -> Result<(), Problem> {
        let source = element.required("source")?;
        if source != self.path {
            self.builder.end_file(&self.path)?;
            self.path = source.into_owned();
        }
        let (line, hits) = (element.number("line"), element.number("invocation-count"));
        self.builder.line(line, hits)?;
        if let Some(method) = &mut self.method {
            method.first_line = method.first_line.into_iter().chain([line.clamped()]).min();
            method.ran |= hits.clamped() > 0;
        }
        if element.is_true("branch") {
            // Its offsets in the file are all that identifies a statement.
            let id = BranchId { block: element.count("start") as u32, arm: element.count("end") as u32 };
            self.builder.branch(line, id, hits)?;
        }
        Ok(())
    }
}
