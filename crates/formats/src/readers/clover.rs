//! Clover XML, from OpenClover and from the tools that imitate it (PHPUnit, Istanbul, gcovr).

use coverline_core::BranchId;

use crate::builder::Builder;
use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    xml::read(input, Clover { builder, path: None, in_tests: false })
}

struct Clover<'a> {
    builder: &'a mut Builder,
    path: Option<String>,
    /// OpenClover lists test classes apart, and leaves them out of its totals.
    in_tests: bool,
}

impl XmlReader for Clover<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "testproject" => self.in_tests = true,
            "file" if !self.in_tests => {
                self.path = Some(element.required("path").or_else(|_| element.required("name"))?.into_owned());
            }
            "line" if self.path.is_some() => self.line(element)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, _text: &str) -> Result<(), Problem> {
        match name {
            "testproject" => self.in_tests = false,
            "file" => self.builder.end_section(&self.path.take().unwrap_or_default())?,
            _ => {}
        }
        Ok(())
    }
}

impl Clover<'_> {
    fn line(&mut self, element: &Element) -> Result<(), Problem> {
        let (line, hits) = (element.number("num"), element.number("count"));
        match element.text("type").as_deref() {
            Some("method") => {
                let symbol = element.text("signature").or_else(|| element.text("name")).unwrap_or_default();
                self.builder.function(&symbol, line, hits)
            }
            // Istanbul: a statement, with its numbers of covered and missed branches.
            Some("cond") if element.has("count") => {
                let covered = element.count("truecount");
                self.builder.line(line, hits)?;
                self.builder.counted_branches(line, covered, covered.saturating_add(element.count("falsecount")))
            }
            // OpenClover: one of the line's conditions, with the hits of its two outcomes.
            Some("cond") => {
                let previous = self.builder.branches().last().filter(|last| u64::from(last.line) == line.clamped());
                let block = previous.map_or(0, |last| last.id.block.wrapping_add(1));
                self.builder.branch(line, BranchId { block, arm: 0 }, element.number("truecount"))?;
                self.builder.branch(line, BranchId { block, arm: 1 }, element.number("falsecount"))
            }
            _ => self.builder.line(line, hits),
        }
    }
}
