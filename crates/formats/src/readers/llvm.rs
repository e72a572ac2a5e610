//! `llvm-cov export` JSON. It has regions, not lines, so lines are worked out as `llvm-cov show` does.

use std::collections::HashMap;

use coverline_core::BranchId;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut Llvm(builder))
}

struct Llvm<'a>(&'a mut Builder);

#[derive(Deserialize)]
struct File {
    filename: String,
    #[serde(default)]
    segments: Vec<Segment>,
    #[serde(default)]
    branches: Vec<Region>,
    #[serde(default)]
    expansions: Vec<Expansion>,
}

/// The place from which a count applies. It is written as an array.
#[derive(Deserialize)]
struct Segment {
    line: u64,
    _column: u64,
    count: Number,
    has_count: bool,
    starts_region: bool,
    #[serde(default)]
    is_gap: bool,
}

/// Line, column, end line, end column, count and more. A branch's second count follows its first.
type Region = Vec<Number>;

/// A use of a macro.
#[derive(Deserialize)]
struct Expansion {
    source_region: Region,
    #[serde(default)]
    branches: Vec<Region>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    count: Number,
    /// The first is its own; the others are those of macros.
    filenames: Vec<String>,
    regions: Vec<Region>,
}

impl JsonReader for Llvm<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["data"] | ["data", ITEM] | ["data", ITEM, "files" | "functions"] => Step::Enter,
            ["data", ITEM, _, ITEM] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        Ok(match keys {
            [.., "files", ITEM] => self.file(&File::deserialize(value)?),
            _ => self.function(&Function::deserialize(value)?),
        })
    }
}

impl Llvm<'_> {
    fn file(&mut self, file: &File) -> Result<(), Problem> {
        self.lines(&file.segments)?;
        let own = file.branches.iter().map(|branch| (branch, branch));
        let expanded =
            file.expansions.iter().flat_map(|used| used.branches.iter().map(|branch| (&used.source_region, branch)));
        self.branches(own.chain(expanded))?;
        self.0.end_file(&file.filename)
    }

    fn lines(&mut self, segments: &[Segment]) -> Result<(), Problem> {
        let mut open: Option<&Segment> = None;
        for on_line in segments.chunk_by(|a, b| a.line == b.line) {
            let Some(last) = on_line.last() else { continue };
            let carried = open.filter(|open| open.has_count && open.line < last.line);
            if let Some(carried) = carried {
                self.0.line_range(carried.line + 1..=last.line - 1, carried.count)?;
            }
            if let Some(hits) = line_hits(carried, on_line) {
                self.0.line(last.line.into(), hits)?;
            }
            open = Some(last);
        }
        Ok(())
    }

    /// Takes each branch with the region at which it is shown. The instances of a template share a branch.
    fn branches<'r>(&mut self, branches: impl Iterator<Item = (&'r Region, &'r Region)>) -> Result<(), Problem> {
        let mut blocks: HashMap<[u64; 6], u32> = HashMap::new();
        let mut blocks_on_line: HashMap<u64, u32> = HashMap::new();
        for (place, branch) in branches {
            let (&[line, column, ..], &[a, b, c, d, if_true, if_false, ..]) = (&place[..], &branch[..]) else {
                return Err(Problem::damaged("a branch has fewer than six numbers"));
            };
            let block = *blocks.entry([line, column, a, b, c, d].map(Number::clamped)).or_insert_with(|| {
                let next = blocks_on_line.entry(line.clamped()).or_default();
                std::mem::replace(next, *next + 1)
            });
            self.0.branch(line, BranchId { block, arm: 2 * block }, if_true)?;
            self.0.branch(line, BranchId { block, arm: 2 * block + 1 }, if_false)?;
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Result<(), Problem> {
        let line = function.regions.first().and_then(|region| region.first().copied()).unwrap_or_default();
        self.0.function(&function.name, line, function.count)?;
        self.0.end_file(function.filenames.first().map_or("", String::as_str))
    }
}

/// `carried` is the counted segment that is still open when the line starts.
fn line_hits(carried: Option<&Segment>, on_line: &[Segment]) -> Option<Number> {
    if on_line.first().is_some_and(|first| first.starts_region && !first.has_count) {
        return None;
    }
    let starting = on_line.iter().filter(|segment| segment.has_count && segment.starts_region && !segment.is_gap);
    carried.into_iter().chain(starting).map(|segment| segment.count).max_by_key(|count| count.clamped())
}
