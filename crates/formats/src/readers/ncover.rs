//! NCover 1's XML, which AltCover also writes. A sequence point counts on its first line.

use coverline_core::BranchId;

use super::statements::HIDDEN_LINES;
use crate::builder::Builder;
use crate::input::Input;
use crate::number::text_id;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    xml::read(input, NCover { builder, path: String::new(), method: None })
}

struct NCover<'a> {
    builder: &'a mut Builder,
    path: String,
    /// `None` in a method that is excluded.
    method: Option<Method>,
}

struct Method {
    symbol: String,
    /// The file, line and hits of its first sequence point.
    start: Option<(String, u64, u64)>,
    ran: bool,
}

impl XmlReader for NCover<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            _ if element.is_true("excluded") => {}
            "method" => {
                let parts: Vec<_> = ["class", "name"].iter().filter_map(|part| element.text(part)).collect();
                self.method = Some(Method { symbol: parts.join("."), start: None, ran: false });
            }
            "seqpnt" | "branch" => self.point(element)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        let ended = self.method.take_if(|_| name == "method");
        if let Some(Method { symbol, start: Some((path, line, hits)), ran }) = ended {
            self.switch_to(&path)?;
            self.builder.function(&symbol, line.into(), hits.max(ran.into()).into())?;
        }
        if name == "coverage" { self.switch_to("") } else { Ok(()) }
    }
}

impl NCover<'_> {
    fn point(&mut self, element: &Element) -> Result<(), Problem> {
        let (line, hits) = (element.count("line"), element.number("visitcount"));
        if self.method.is_none() || line == 0 || HIDDEN_LINES.contains(&line) {
            return Ok(());
        }
        self.switch_to(&element.required("document")?)?;
        let Some(method) = &mut self.method else { return Ok(()) };
        if element.name == "branch" {
            let block = text_id(format!("{} {}", method.symbol, element.count("offset")).as_bytes());
            return self.builder.branch(line.into(), BranchId { block, arm: element.count("path") as u32 }, hits);
        }
        method.start.get_or_insert_with(|| (self.path.clone(), line, hits.clamped()));
        method.ran |= hits.clamped() > 0;
        self.builder.line(line.into(), hits)
    }

    fn switch_to(&mut self, path: &str) -> Result<(), Problem> {
        if path != self.path {
            self.builder.end_file(&self.path)?;
            path.clone_into(&mut self.path);
        }
        Ok(())
    }
}
