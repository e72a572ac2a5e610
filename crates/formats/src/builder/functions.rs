//! The functions of the section that is being read. Their symbols share one buffer.

use std::borrow::Cow;
use std::ops::Range;

use coverline_core::Function;
use coverline_core::names::has_control;

use super::records::with_room;

/// A symbol as it is kept: with a space for each control character.
#[inline]
pub fn printable(symbol: &str) -> Cow<'_, str> {
    if has_control(symbol) { symbol.replace(char::is_control, " ").trim().to_owned().into() } else { symbol.into() }
}

pub struct Functions {
    /// UTF-8, which is quicker to check for all of them at once.
    symbols: Vec<u8>,
    entries: Vec<Function<Range<usize>>>,
}

impl Functions {
    pub fn new() -> Self {
        Self { symbols: with_room(), entries: with_room() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.symbols.clear();
        self.entries.clear();
    }

    /// `symbol` is whole characters.
    #[inline]
    pub fn push(&mut self, symbol: &[u8], line: u32, hits: u64) {
        let start = self.symbols.len();
        self.symbols.extend_from_slice(symbol);
        self.entries.push(Function { symbol: start..self.symbols.len(), line, hits, has_namesake: false });
    }

    /// The symbol and the hits of each from the place `first` on, for formats that give the hits later.
    #[inline]
    pub fn hits_from(&mut self, first: usize) -> impl Iterator<Item = (&[u8], &mut u64)> {
        let (symbols, entries) = (&self.symbols, self.entries.get_mut(first..).unwrap_or_default());
        entries.iter_mut().map(|entry| (&symbols[entry.symbol.clone()], &mut entry.hits))
    }

    pub fn iter(&self) -> impl Iterator<Item = Function<&str>> {
        let symbols = str::from_utf8(&self.symbols).unwrap_or_default();
        self.entries.iter().map(|entry| entry.with_symbol(symbols.get(entry.symbol.clone()).unwrap_or_default()))
    }
}
