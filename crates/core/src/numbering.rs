//! Branches and anonymous functions are numbered through a file, so two shards or tools may number one differently.
//! Its line, and its rank on that line, are what they agree on.

use std::collections::BTreeMap;

use crate::{Branch, BranchId, Function};

/// A block from here on is no running number but a hash of a name, or the mark of counted branches.
const FIRST_NAMED_BLOCK: u32 = 1 << 20;
/// Istanbul writes `(anonymous_3)`, and Node's test runner `anonymous_3`.
const ANONYMOUS: &str = "anonymous_";

/// A line and its branches' ids, with the rank of each block in place of its number.
pub type BranchShape = (u32, Vec<BranchId>);

/// Takes the branches of one line, in order.
pub fn branch_shape(set: &[Branch]) -> BranchShape {
    let blocks = (0..).zip(set.chunk_by(|a, b| a.id.block == b.id.block));
    let ranked = |rank, id: BranchId| if id.block < FIRST_NAMED_BLOCK { BranchId { block: rank, ..id } } else { id };
    let ids = blocks.flat_map(|(rank, arms)| arms.iter().map(move |branch| ranked(rank, branch.id)));
    (set.first().map_or(0, |branch| branch.line), ids.collect())
}

fn running_number(function: &Function<&str>) -> Option<u32> {
    let number = function.symbol.trim_start_matches('(').strip_prefix(ANONYMOUS)?;
    number.trim_end_matches(')').parse().ok()
}

pub fn is_anonymous(function: &Function<&str>) -> bool {
    running_number(function).is_some()
}

/// The anonymous functions by line and rank. One without a line has only its number to go by.
pub fn by_place<'a>(functions: impl Iterator<Item = Function<&'a str>>) -> BTreeMap<(u32, u32), Function<&'a str>> {
    let mut numbered: Vec<_> = functions.filter_map(|function| Some((running_number(&function)?, function))).collect();
    numbered.sort_by_key(|(number, function)| (function.line, *number, function.symbol));
    let on_lines = numbered.chunk_by(|a, b| a.1.line == b.1.line).flat_map(|on_line| (0..).zip(on_line));
    let place = |rank, number, line| (line, if line == 0 { number } else { rank });
    on_lines.map(|(rank, (number, function))| (place(rank, *number, function.line), *function)).collect()
}

/// The sum of two jobs' anonymous functions. Each has the lower of its numbers, whatever the order of the jobs.
pub fn add_anonymous<'a>(
    ours: impl Iterator<Item = Function<&'a str>>,
    theirs: impl Iterator<Item = Function<&'a str>>,
) -> Vec<Function<&'a str>> {
    let mut sum = by_place(ours);
    for (place, function) in by_place(theirs) {
        let add = |known: &mut Function<&'a str>| {
            known.absorb(&function);
            if (running_number(&function), function.symbol) < (running_number(known), known.symbol) {
                known.symbol = function.symbol;
            }
        };
        sum.entry(place).and_modify(add).or_insert(function);
    }
    let mut sum: Vec<_> = sum.into_values().collect();
    sum.sort_by_key(|function| function.symbol);
    for namesakes in sum.chunk_by_mut(|a, b| a.symbol == b.symbol) {
        let shared = namesakes.len() > 1;
        namesakes.iter_mut().for_each(|function| function.has_namesake = shared);
    }
    sum
}
