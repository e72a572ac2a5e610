//! Cobertura XML. A method mostly repeats lines of its class, so only those that the class lacks count.

use std::collections::{HashMap, HashSet};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::{Number, text_id};
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

const MAX_METHOD_LINES: usize = 1_000_000;

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let (class, listed, method_lines) = Default::default();
    xml::read(input, Cobertura { builder, path: None, class, listed, method: None, method_lines })
}

struct Cobertura<'a> {
    builder: &'a mut Builder,
    path: Option<String>,
    /// A digest of the open class's name.
    class: u32,
    /// The classes in the last section of each path of the open package.
    listed: HashMap<String, HashSet<u32>>,
    method: Option<Method>,
    /// Of the open class.
    method_lines: Vec<Line>,
}

struct Line {
    number: Number,
    hits: Number,
    /// Covered and total.
    conditions: Option<(u64, u64)>,
    /// Many tools give a method one line, which says only where it is declared.
    is_methods_only_line: bool,
}

struct Method {
    symbol: String,
    /// Only some tools count calls.
    calls: Option<Number>,
    /// Istanbul gives a function the line of its name, which is no statement.
    is_istanbuls: bool,
    /// The number and hits of its first line.
    start: Option<(u64, u64)>,
    ran: bool,
}

impl XmlReader for Cobertura<'_> {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match (element.name, &mut self.method) {
            ("package", _) => self.listed = HashMap::new(),
            ("class", _) => {
                self.path = Some(element.required("filename")?.into_owned());
                self.class = text_id(element.text("name").unwrap_or_default().as_bytes());
            }
            ("method", _) => self.method = Some(Method::new(element)),
            ("line", Some(method)) => {
                let is_first = method.start.is_none();
                method.add_line(element.count("number"), element.count("hits"));
                if !method.is_istanbuls && self.method_lines.len() < MAX_METHOD_LINES {
                    if let Some(previous) = self.method_lines.last_mut().filter(|_| !is_first) {
                        previous.is_methods_only_line = false;
                    }
                    self.method_lines.push(Line { is_methods_only_line: is_first, ..Line::new(element) });
                }
            }
            ("line", None) if self.path.is_some() => Line::new(element).add_to(self.builder)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        match name {
            "source" => self.builder.source_root(text),
            "method" => self.method.take().map_or(Ok(()), |method| method.finish(self.builder)),
            "class" => self.end_class(),
            _ => Ok(()),
        }
    }
}

impl Cobertura<'_> {
    fn end_class(&mut self) -> Result<(), Problem> {
        if !self.builder.has_lines() && self.method_lines.len() == MAX_METHOD_LINES {
            let what = "the number of lines in the methods of a class";
            return Err(Problem::TooLarge { what, limit: MAX_METHOD_LINES as u64 });
        }
        if !self.method_lines.is_empty() {
            let mut listed: Vec<u64> = self.builder.lines().iter().map(|line| u64::from(line.number)).collect();
            listed.sort_unstable();
            self.method_lines.retain(|line| listed.is_empty() || !line.is_methods_only_line);
            self.method_lines.retain(|line| listed.binary_search(&line.number.clamped()).is_err());
            self.method_lines.iter().try_for_each(|line| line.add_to(self.builder))?;
        }
        self.method_lines.clear();
        let path = self.path.take().unwrap_or_default();
        if !self.builder.has_lines() {
            return self.builder.end_file(&path);
        }
        // A file has many classes, but a class or a package that comes again may be another project's.
        if self.listed.get_mut(&path).is_some_and(|classes| classes.insert(self.class)) {
            return self.builder.end_file(&path);
        }
        self.builder.end_section(&path)?;
        self.listed.insert(path, HashSet::from([self.class]));
        Ok(())
    }
}

impl Line {
    fn new(element: &Element) -> Self {
        let conditions = element.text("condition-coverage").and_then(|text| fraction(&text));
        Self { number: element.number("number"), hits: element.number("hits"), conditions, is_methods_only_line: false }
    }

    fn add_to(&self, builder: &mut Builder) -> Result<(), Problem> {
        builder.line(self.number, self.hits)?;
        self.conditions.map_or(Ok(()), |(covered, total)| builder.counted_branches(self.number, covered, total))
    }
}

/// From `50% (1/2)`.
fn fraction(text: &str) -> Option<(u64, u64)> {
    let (covered, total) = text.split_once('(')?.1.split_once(')')?.0.split_once('/')?;
    Some((Number::parse(covered.as_bytes()).clamped(), Number::parse(total.as_bytes()).clamped()))
}

impl Method {
    fn new(element: &Element) -> Self {
        let name = element.text("name").unwrap_or_default();
        let calls = element.has("hits").then(|| element.number("hits"));
        let signature = element.text("signature").unwrap_or_default();
        // Istanbul, which counts calls, gives every function this signature.
        let is_istanbuls = calls.is_some() && signature == "()V";
        let symbol = match &*signature {
            _ if is_istanbuls => name.into_owned(),
            signature if signature.is_empty() || signature.starts_with('(') => format!("{name}{signature}"),
            parameters => format!("{name}({parameters})"),
        };
        Self { symbol, calls, is_istanbuls, start: None, ran: false }
    }

    fn add_line(&mut self, number: u64, hits: u64) {
        self.start = self.start.filter(|(first, _)| *first <= number).or(Some((number, hits)));
        self.ran |= hits > 0;
    }

    fn finish(self, builder: &mut Builder) -> Result<(), Problem> {
        // With neither lines nor calls, nothing says whether it ran.
        let Some((line, hits)) = self.start.or(self.calls.map(|_| (0, 0))) else { return Ok(()) };
        builder.function(&self.symbol, line.into(), self.calls.unwrap_or(hits.max(self.ran.into()).into()))
    }
}
