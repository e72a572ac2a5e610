//! XML as a stream of elements. A DTD is neither fetched nor expanded.

use std::borrow::Cow;
use std::io::{self, BufReader};
use std::sync::Arc;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::input::{BUFFER_BYTES, Input};
use crate::number::Number;
use crate::{Problem, ReadError};

const MAX_EVENT_BYTES: u64 = 16 << 20;
/// The texts that readers use are paths and names.
const MAX_TEXT_BYTES: usize = 64 << 10;

pub trait XmlReader {
    fn open(&mut self, element: &Element) -> Result<(), Problem>;
    /// `text` is what stands between the last tag and this one.
    fn close(&mut self, name: &str, text: &str) -> Result<(), Problem>;
}

pub struct Element<'a> {
    pub name: &'a str,
    attributes: Vec<(&'a str, Cow<'a, str>)>,
}

impl<'a> Element<'a> {
    pub fn new(tag: &'a BytesStart) -> Result<Self, Problem> {
        let mut attributes = tag.attributes();
        let attributes = attributes.with_checks(false).map(|found| found.map(|found| (found.key.0, found.value)));
        Ok(Self { name: tag.name().0, attributes: attributes.collect::<Result<_, _>>().map_err(Problem::damaged)? })
    }

    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        self.raw(name).map(unescaped)
    }

    pub fn required(&self, name: &str) -> Result<Cow<'_, str>, Problem> {
        self.text(name).ok_or_else(|| Problem::damaged(format_args!("<{}> has no `{name}`", self.name)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn number(&self, name: &str) -> Number {
        self.raw(name).map_or(Number::MISSING, |value| Number::parse(value.as_bytes()))
    }

    /// 0 if it is absent.
    pub fn count(&self, name: &str) -> u64 {
        self.number(name).clamped()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.raw(name).is_some_and(|value| value.eq_ignore_ascii_case("true") || value == "1")
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_ref())
    }
}

/// A tool that leaves a bare `&`, as nyc does, has escaped nothing.
fn unescaped(raw: &str) -> Cow<'_, str> {
    unescape(raw).unwrap_or(raw.into())
}

pub fn read(input: Input, mut reader: impl XmlReader) -> Result<(), ReadError> {
    let (meter, limits) = (input.meter(), input.limits());
    let mut xml = quick_xml::Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, input));
    xml.config_mut().allow_dangling_amp = true;
    let (mut buffer, mut state) = (Vec::new(), State::default());
    let (mut line, mut line_start) = (1, 0);
    loop {
        meter.start_record(MAX_EVENT_BYTES);
        let column = Some(xml.buffer_position().saturating_sub(line_start) + 1);
        let step = match xml.read_event_into(&mut buffer) {
            Ok(Event::Eof) if state.depth == 0 => return Ok(()),
            Ok(event) => state.take(event, &mut reader),
            Err(error) => Err(problem(error)),
        };
        step.and_then(|()| Ok(limits.check_nesting(state.depth)?)).map_err(|problem| problem.at(line, column))?;
        if let Some(last) = memchr::memrchr(b'\n', &buffer) {
            line += memchr::memchr_iter(b'\n', &buffer).count() as u64;
            line_start = xml.buffer_position().saturating_sub((buffer.len() - last - 1) as u64);
        }
        buffer.clear();
    }
}

#[derive(Default)]
struct State {
    depth: usize,
    text: String,
}

impl State {
    fn take(&mut self, event: Event, reader: &mut impl XmlReader) -> Result<(), Problem> {
        match event {
            Event::Start(tag) => {
                self.depth += 1;
                self.text.clear();
                reader.open(&Element::new(&tag)?)?;
            }
            Event::Empty(tag) => {
                reader.open(&Element::new(&tag)?)?;
                reader.close(tag.name().0, "")?;
            }
            Event::End(tag) => {
                self.depth = self.depth.saturating_sub(1);
                reader.close(tag.name().0, self.text.trim())?;
                self.text.clear();
            }
            Event::Eof => return Err(Problem::Truncated("it ends inside an element")),
            _ if self.text.len() > MAX_TEXT_BYTES => {}
            Event::Text(text) => self.text.push_str(&text),
            Event::CData(text) => self.text.push_str(&text),
            Event::GeneralRef(name) => self.text.push_str(&unescaped(&format!("&{};", &*name))),
            _ => {}
        }
        Ok(())
    }
}

fn problem(error: quick_xml::Error) -> Problem {
    use quick_xml::errors::SyntaxError;
    match error {
        quick_xml::Error::Io(error) => Arc::try_unwrap(error).unwrap_or_else(io::Error::other).into(),
        // The other syntax errors all name something that the end of the input left open.
        quick_xml::Error::Syntax(error) if error != SyntaxError::InvalidBangMarkup => {
            Problem::Truncated("it ends inside a tag")
        }
        error => Problem::damaged(error),
    }
}
