//! A file's functions in memory. Their symbols share one string, which saves an allocation for each and lets two jobs'
//! lists be compared at once.

use std::mem::{replace, take};

use crate::coverage::add_repeats;
use crate::numbering::{self, ANONYMOUS};
use crate::varint::Reader;
use crate::{Count, Function};

/// In order of key, and free of repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FunctionList {
    symbols: Box<str>,
    /// With the length of each symbol in its place.
    entries: Box<[Function<usize>]>,
    covered: u64,
}

impl FunctionList {
    pub fn new<'a>(functions: impl Iterator<Item = Function<&'a str>> + Clone) -> Self {
        let mut symbols = String::with_capacity(functions.clone().map(|function| function.symbol.len()).sum());
        let entries = functions.map(|function| {
            symbols.push_str(function.symbol);
            function.with_symbol(function.symbol.len())
        });
        Self::of(entries.collect(), symbols.into())
    }

    fn of(entries: Box<[Function<usize>]>, symbols: Box<str>) -> Self {
        Self { covered: Count::of(entries.iter().map(|entry| entry.hits)).covered, entries, symbols }
    }

    /// The same functions, with the next of `counts` as their hits.
    pub fn read_hits(&self, counts: &mut Reader) -> Option<Self> {
        let mut entries = self.entries.clone();
        entries.iter_mut().try_for_each(|entry| counts.number().map(|hits| entry.hits = hits))?;
        Some(Self::of(entries, self.symbols.clone()))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn count(&self) -> Count {
        Count::new(self.covered, self.len() as u64)
    }

    pub fn bytes(&self) -> usize {
        self.symbols.len() + size_of_val(&*self.entries)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Function<&str>> {
        let mut end = 0;
        self.entries.iter().map(move |entry| {
            let next = end + entry.symbol;
            entry.with_symbol(&self.symbols[replace(&mut end, next)..next])
        })
    }

    /// Whether the same places in both lists ran.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        let ran = |entry: &Function<usize>| entry.hits > 0;
        self.entries.iter().map(ran).eq(other.entries.iter().map(ran))
    }

    pub fn merge(&mut self, other: &Self) {
        let aligned = self.entries.iter().map(Function::key).eq(other.entries.iter().map(Function::key));
        let same_lines = || self.entries.iter().zip(&other.entries).all(|(ours, theirs)| ours.line == theirs.line);
        if aligned && self.symbols == other.symbols && (same_lines() || !self.symbols.contains(ANONYMOUS)) {
            self.entries.iter_mut().zip(&other.entries).for_each(|(ours, theirs)| ours.absorb(theirs));
            *self = Self::of(take(&mut self.entries), take(&mut self.symbols));
        } else {
            let named = self.iter().chain(other.iter()).filter(|function| !numbering::is_anonymous(function));
            let mut all = named.chain(numbering::add_anonymous(self.iter(), other.iter())).collect();
            add_repeats(&mut all, |a: &Function<&str>, b| a.key().cmp(&b.key()), Function::absorb);
            *self = Self::new(all.iter().copied());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{FileCoverage, Function};

    #[test]
    fn symbols_that_spell_the_same_when_joined_stay_apart() {
        let file = |symbols: [&str; 2]| {
            FileCoverage::from_records(Vec::new(), Vec::new(), symbols.map(|name| Function::new(name, 1, 1)).into())
        };
        let mut both = file(["a", "bé"]);
        both.merge(file(["ab", "é"]));
        let found: Vec<_> = both.functions().map(|function| (function.symbol, function.hits)).collect();
        assert_eq!(found, [("a", 1), ("ab", 1), ("bé", 1), ("é", 1)]);
    }
}
