//! A file's functions in memory. Their symbols share one string, which saves an allocation for each and lets two jobs'
//! lists be compared at once.

use std::mem::replace;
use std::sync::Arc;

use crate::coverage::add_repeats;
use crate::hits::Hits;
use crate::numbering;
use crate::varint::Reader;
use crate::{Count, Function};

/// In order of key, and free of repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FunctionList {
    /// Shared by the files that were read with one shape.
    names: Arc<Names>,
    hits: Hits,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Names {
    symbols: Box<str>,
    entries: Box<[Entry]>,
    last_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    /// The limits of a record and of a blob keep a symbol far below 4 GiB.
    symbol_bytes: u32,
    line: u32,
    has_namesake: bool,
}

impl FunctionList {
    pub fn new<'a>(functions: impl Iterator<Item = Function<&'a str>> + Clone) -> Self {
        let mut symbols = String::with_capacity(functions.clone().map(|function| function.symbol.len()).sum());
        let entries = functions.clone().map(|Function { symbol, line, has_namesake, .. }| {
            symbols.push_str(symbol);
            Entry { symbol_bytes: symbol.len() as u32, line, has_namesake }
        });
        let last_line = functions.clone().map(|function| function.line).max().unwrap_or(0);
        let names = Names { entries: entries.collect(), symbols: symbols.into(), last_line };
        Self { names: names.into(), hits: Hits::new(functions.map(|function| function.hits)) }
    }

    /// The same functions, with the next of `counts` as their hits.
    pub fn read_hits(&self, counts: &mut Reader) -> Option<Self> {
        Some(Self { hits: Hits::read(self.len(), counts)?, names: self.names.clone() })
    }

    pub fn len(&self) -> usize {
        self.hits.len()
    }

    pub fn last_line(&self) -> u32 {
        self.names.last_line
    }

    pub fn count(&self) -> Count {
        Count::new(self.hits.covered(), self.len() as u64)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Names>() + self.names.symbols.len() + size_of_val(&*self.names.entries) + self.hits.bytes()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Function<&str>> {
        let mut end = 0;
        self.names.entries.iter().zip(self.hits.iter()).map(
            move |(&Entry { symbol_bytes, line, has_namesake }, hits)| {
                let next = end + symbol_bytes as usize;
                Function { symbol: &self.names.symbols[replace(&mut end, next)..next], line, hits, has_namesake }
            },
        )
    }

    /// Whether the same places in both lists ran.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        self.len() == other.len() && self.hits.is_covered_like(&other.hits)
    }

    pub fn merge(&mut self, other: &Self) {
        if self.names == other.names {
            return self.hits.add(&other.hits);
        }
        let named = self.iter().chain(other.iter()).filter(|function| !numbering::is_anonymous(function));
        let mut all = named.chain(numbering::add_anonymous(self.iter(), other.iter())).collect();
        add_repeats(&mut all, |a: &Function<&str>, b| a.key().cmp(&b.key()), Function::absorb);
        *self = Self::new(all.iter().copied());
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
