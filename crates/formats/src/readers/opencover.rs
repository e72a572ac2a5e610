//! OpenCover XML, which Coverlet and AltCover also write.

use std::collections::{BTreeMap, HashMap};

use coverline_core::{BranchId, ReportLimits};

use super::statements::HIDDEN_LINES;
use crate::builder::Builder;
use crate::input::Input;
use crate::number::text_id;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let limits = input.limits();
    xml::read(input, OpenCover { builder, limits, paths: HashMap::new(), file: None, method: None })
}

struct OpenCover<'a> {
    builder: &'a mut Builder,
    limits: ReportLimits,
    paths: HashMap<u64, String>,
    /// The id of the file whose records the builder is taking.
    file: Option<u64>,
    method: Option<Method>,
}

#[derive(Default)]
struct Method {
    symbol: String,
    /// The file, line and hits of its first sequence point.
    start: Option<(Option<u64>, u64, u64)>,
    ran: bool,
    /// The file and line of each sequence point, by its offset.
    places: BTreeMap<u64, (Option<u64>, u64)>,
}

impl XmlReader for OpenCover<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match element.name {
            "File" => {
                let path = element.required("fullPath")?;
                self.paths.insert(element.count("uid"), path.into_owned());
                self.limits.check_files(self.paths.len())?;
            }
            "Method" => self.method = Some(Method::default()),
            "FileRef" => self.switch_to(Some(element.count("uid")))?,
            "SequencePoint" | "BranchPoint" => self.point(element)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        match (name, &mut self.method) {
            ("Name", Some(method)) => text.clone_into(&mut method.symbol),
            ("Method", _) => {
                if let Some(Method { symbol, start: Some((file, line, hits)), ran, .. }) = self.method.take() {
                    self.switch_to(file)?;
                    self.builder.function(&symbol, line.into(), hits.max(ran.into()).into())?;
                }
                self.switch_to(None)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl OpenCover<'_> {
    fn point(&mut self, element: &Element) -> Result<(), Problem> {
        let (line, hits) = (element.count("sl"), element.number("vc"));
        // A constructor also has the initialisers from other parts of a partial class.
        let file = element.has("fileid").then(|| element.count("fileid")).or(self.file);
        let (file, line) = match &self.method {
            // Older versions give a branch only its offset, which lies in the statement that starts before it.
            Some(method) if element.name == "BranchPoint" && !element.has("sl") => {
                let statement = method.places.range(..=element.count("offset")).next_back();
                statement.map_or((file, 0), |(_, place)| *place)
            }
            _ if line == 0 || HIDDEN_LINES.contains(&line) => return Ok(()),
            _ => (file, line),
        };
        self.switch_to(file)?;
        let Some(method) = &mut self.method else { return Ok(()) };
        if element.name == "BranchPoint" {
            // Offsets count from the start of a method, and a lambda shares its line with another method.
            let block = text_id(format!("{} {}", method.symbol, element.count("offset")).as_bytes());
            return self.builder.branch(line.into(), BranchId { block, arm: element.count("path") as u32 }, hits);
        }
        method.places.insert(element.count("offset"), (file, line));
        method.start.get_or_insert((self.file, line, hits.clamped()));
        method.ran |= hits.clamped() > 0;
        self.builder.line(line.into(), hits)
    }

    fn switch_to(&mut self, file: Option<u64>) -> Result<(), Problem> {
        if file != self.file {
            self.builder.end_file(self.file.and_then(|id| self.paths.get(&id)).map_or("", String::as_str))?;
            self.file = file;
        }
        Ok(())
    }
}
