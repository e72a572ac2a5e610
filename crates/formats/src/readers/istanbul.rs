//! Istanbul's `coverage-final.json`, from nyc, c8, Jest and Vitest, and its copy in the results that Jest writes.

use std::collections::BTreeMap;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::{Builder, Oddity};
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, JsonReader, Step, Taken};
use crate::{NoReport, Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut Istanbul(builder))
}

/// The output of `jest --json`, which has coverage only after `--coverage`.
pub fn read_jest_results(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = JestResults { coverage: Istanbul(builder), has_coverage: false };
    json::read(input, &mut reader)?;
    if reader.has_coverage { Ok(()) } else { Err(Problem::from(NoReport::OtherTestResults).into()) }
}

struct Istanbul<'a>(&'a mut Builder);

struct JestResults<'a> {
    coverage: Istanbul<'a>,
    has_coverage: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    /// Holds all the rest where a tool serialised Istanbul's object instead of its data.
    data: Option<Box<File>>,
    statement_map: Option<BTreeMap<u32, Span>>,
    fn_map: BTreeMap<u32, Site>,
    branch_map: BTreeMap<u32, Site>,
    s: BTreeMap<u32, Number>,
    f: BTreeMap<u32, Number>,
    b: BTreeMap<u32, Vec<Number>>,
}

/// A function, or a statement that branches.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Site {
    name: String,
    decl: Option<Span>,
    loc: Option<Span>,
    line: Number,
    /// Of a branch's arms.
    locations: Vec<Span>,
    skip: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Span {
    start: Point,
    /// It is under an `istanbul ignore` comment.
    skip: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Point {
    line: Number,
}

impl Site {
    fn line(&self) -> Number {
        self.decl.or(self.loc).map(|span| span.start.line).filter(|line| line.clamped() > 0).unwrap_or(self.line)
    }
}

impl JsonReader for Istanbul<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        if keys.is_empty() { Step::Enter } else { Step::Take }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        Ok(self.file(keys.last().unwrap_or(&""), File::deserialize(value)?))
    }
}

impl JsonReader for JestResults<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] => Step::Enter,
            ["coverageMap", inner @ ..] => self.coverage.step(inner),
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        self.has_coverage = true;
        self.coverage.take(keys, value)
    }
}

impl Istanbul<'_> {
    fn file(&mut self, path: &str, mut file: File) -> Result<(), Problem> {
        let mut file = file.data.take().map_or(file, |inner| *inner);
        let Some(statements) = file.statement_map.take() else {
            self.0.skip(Oddity::UnknownEntry, path);
            return Ok(());
        };
        // As in Istanbul's own reports, a line has the hits of the busiest statement that starts on it.
        let mut lines: BTreeMap<u64, u64> = BTreeMap::new();
        for (_, span, hits) in paired(&statements, &file.s).filter(|(_, span, _)| !span.skip) {
            let busiest = lines.entry(span.start.line.clamped()).or_default();
            *busiest = self.0.count(*hits).max(*busiest);
        }
        lines.into_iter().try_for_each(|(line, hits)| self.0.line(line.into(), hits.into()))?;
        for (_, site, hits) in paired(&file.fn_map, &file.f).filter(|(_, site, _)| !site.skip) {
            self.0.function(&site.name, site.line(), *hits)?;
        }
        for (block, site, arms) in paired(&file.branch_map, &file.b).filter(|(_, site, _)| !site.skip) {
            let is_skipped = |arm: u32| site.locations.get(arm as usize).is_some_and(|span| span.skip);
            let mut arms = (0..).zip(arms).filter(|(arm, _)| !is_skipped(*arm));
            arms.try_for_each(|(arm, hits)| self.0.branch(site.line(), BranchId { block, arm }, *hits))?;
        }
        self.0.end_section(path)
    }
}

fn paired<'a, P, H>(
    places: &'a BTreeMap<u32, P>,
    hits: &'a BTreeMap<u32, H>,
) -> impl Iterator<Item = (u32, &'a P, &'a H)> {
    hits.iter().filter_map(|(id, hits)| Some((*id, places.get(id)?, hits)))
}
