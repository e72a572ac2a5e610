//! The JSON job that Coveralls clients send, and that gcovr and grcov can write to a file.

use std::collections::BTreeMap;
use std::io::Read;
use std::mem::take;

use coverline_core::{Branch, BranchId, FileCoverage, ReportLimits};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

/// For all the fields beside `source_files` together.
pub(crate) const MAX_FIELD_BYTES: usize = 1 << 20;

/// An entry of `source_files` with at least one relevant line. A path may come more than once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// Clean, but perhaps absolute or outside the repository.
    pub path: String,
    pub coverage: FileCoverage,
    /// `None` if it is absent, null or empty. What is not Unicode becomes U+FFFD; NUL stays.
    pub source: Option<String>,
    /// As sent: clients differ in algorithm and case.
    pub source_digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Every top-level field but `source_files`, tokens included. NUL and what is not Unicode become U+FFFD.
    pub fields: Map<String, Value>,
    pub warnings: Vec<String>,
}

/// Reads a job, gzipped or not, and hands over each file as it ends. A job without any is no error here.
///
/// The fields may follow the files, so the token is only known at the end. An error from `on_file` stops the reading.
pub fn read_job<E: From<ReadError>>(
    mut input: impl Read,
    limits: &ReportLimits,
    mut on_file: impl FnMut(SourceFile) -> Result<(), E>,
) -> Result<Job, E> {
    let input = Input::open(&mut input, limits).map_err(ReadError::from)?;
    let mut builder = Builder::new(limits, input.meter());
    let (mut refusal, mut records) = (None, 0);
    let fields = read_entries(input, &mut builder, &mut |builder, entry| {
        let Some((path, coverage)) = builder.take_file(&entry.name) else { return Ok(()) };
        records += coverage.record_count();
        limits.check_records(records)?;
        on_file(SourceFile { path, coverage, source: entry.source, source_digest: entry.digest }).map_err(|error| {
            refusal = Some(error);
            Problem::Io(std::io::ErrorKind::Interrupted.into())
        })
    });
    match refusal {
        Some(error) => Err(error),
        None => {
            let fields = fields?;
            builder.check_long_path(records).map_err(ReadError::from)?;
            Ok(Job { fields, warnings: builder.warnings() })
        }
    }
}

pub(crate) fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    read_entries(input, builder, &mut |builder, entry| builder.end_file(&entry.name)).map(drop)
}

/// Called when the builder holds the entry's records.
type OnEntry<'a> = &'a mut dyn FnMut(&mut Builder, Entry) -> Result<(), Problem>;

fn read_entries(input: Input, builder: &mut Builder, on_entry: OnEntry) -> Result<Map<String, Value>, ReadError> {
    let (limits, entry, fields) = (input.limits(), Entry::default(), Map::new());
    let mut reader = Coveralls { builder, on_entry, limits, entry, entries: None, fields, field_bytes: 0 };
    json::read(input, &mut reader)?;
    reader.entries.ok_or(Problem::NotAReport("it has no `source_files`"))?;
    Ok(reader.fields)
}

struct Coveralls<'a, 'f> {
    builder: &'a mut Builder,
    on_entry: OnEntry<'f>,
    limits: ReportLimits,
    entry: Entry,
    /// `None` until `source_files` starts.
    entries: Option<usize>,
    fields: Map<String, Value>,
    field_bytes: usize,
}

#[derive(Default)]
struct Entry {
    name: String,
    source: Option<String>,
    digest: Option<String>,
    lines: u64,
    /// The first numbers of a group of four.
    branch: Vec<Number>,
}

/// As grcov adds them.
#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    start: Number,
    exec: Number,
}

impl JsonReader for Coveralls<'_, '_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            ["source_files"] => {
                self.entries.get_or_insert(0);
                Step::Enter
            }
            [] | [_, _] | [_, _, "coverage" | "branches" | "functions"] => Step::Enter,
            [_] | [_, _, "name" | "source" | "source_digest"] | [_, _, _, ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        match keys {
            [_, _, "coverage", _] => return Ok(self.line(Option::deserialize(value)?)),
            [_, _, "branches", _] => return Ok(self.branch_number(Number::deserialize(value)?)),
            [_, _, "functions", _] => {
                let Function { name, start, exec } = Function::deserialize(value)?;
                return Ok(self.builder.function(&name, start, exec));
            }
            [_, _, "name"] => self.entry.name = text(value)?.unwrap_or_default(),
            [_, _, "source"] => self.entry.source = text(value)?,
            // Only a hint, so one of another type is none.
            [_, _, _] => self.entry.digest = serde_json::from_str(Box::<RawValue>::deserialize(value)?.get()).ok(),
            _ => return Ok(self.field(&keys.concat(), &Box::<RawValue>::deserialize(value)?)),
        }
        Ok(Ok(()))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        let ([_, _], Some(entries)) = (keys, &mut self.entries) else { return Ok(()) };
        *entries += 1;
        self.limits.check_files(*entries)?;
        if !self.entry.branch.is_empty() {
            return Err(Problem::damaged("the numbers in `branches` are not in groups of four"));
        }
        separate_namesakes(self.builder.branches());
        (self.on_entry)(self.builder, take(&mut self.entry))
    }
}

impl Coveralls<'_, '_> {
    fn line(&mut self, hits: Option<Number>) -> Result<(), Problem> {
        self.entry.lines += 1;
        self.limits.check_line(self.entry.lines)?;
        hits.map_or(Ok(()), |hits| self.builder.line(self.entry.lines.into(), hits))
    }

    fn branch_number(&mut self, number: Number) -> Result<(), Problem> {
        let [line, block, arm] = self.entry.branch[..] else {
            self.entry.branch.push(number);
            return Ok(());
        };
        self.entry.branch.clear();
        self.builder.branch(line, BranchId { block: block.clamped() as u32, arm: arm.clamped() as u32 }, number)
    }

    fn field(&mut self, name: &str, raw: &RawValue) -> Result<(), Problem> {
        self.field_bytes += name.len() + raw.get().len();
        check_fields(self.field_bytes)?;
        self.fields.insert(without_nul(name), storable(raw).map_err(Problem::damaged)?);
        Ok(())
    }
}

pub(crate) fn check_fields(bytes: usize) -> Result<(), Problem> {
    if bytes > MAX_FIELD_BYTES {
        let what = "the size in bytes of the fields beside `source_files`";
        return Err(Problem::TooLarge { what, limit: MAX_FIELD_BYTES as u64 });
    }
    Ok(())
}

/// A repeated id is usually another instance of a template, and adds up. Two kinds of client mean different branches:
/// those that turn every text id of LCOV into 0, and Ruby's, which counts from 1 again for each condition.
fn separate_namesakes(branches: &mut [Branch]) {
    branches.sort_by_key(|branch| branch.line);
    for on_line in branches.chunk_by_mut(|a, b| a.line == b.line) {
        if on_line.len() > 1 && on_line.windows(2).all(|pair| pair[0].id == pair[1].id) {
            (0..).zip(on_line).for_each(|(arm, branch)| branch.id.arm = arm);
        } else if on_line.iter().all(|branch| branch.id.block == 0 && branch.id.arm > 0) {
            on_line.sort_by_key(|branch| branch.id.arm);
            for namesakes in on_line.chunk_by_mut(|a, b| a.id == b.id) {
                (0..).zip(namesakes).for_each(|(block, branch)| branch.id.block = block);
            }
        }
    }
}

/// Read as bytes, because JavaScript strings can hold half of a surrogate pair.
fn text<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    let bytes: Option<Vec<u8>> = serde_bytes::deserialize(value)?;
    Ok(bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The value with strings that a database accepts.
fn storable(raw: &RawValue) -> serde_json::Result<Value> {
    let json = raw.get();
    match json.as_bytes().first() {
        Some(b'"') => Ok(without_nul(&text(&mut serde_json::Deserializer::from_str(json))?.unwrap_or_default()).into()),
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json)?.into_iter().map(storable).collect(),
        Some(b'{') => {
            let entries = serde_json::from_str::<BTreeMap<String, &RawValue>>(json)?.into_iter();
            entries.map(|(key, raw)| Ok((without_nul(&key), storable(raw)?))).collect()
        }
        _ => serde_json::from_str(json),
    }
}

fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}
