//! A file's functions for showing, where its report has none or only anonymous ones. Totals stay the report's.

use std::collections::HashMap;

use crate::outline::Outline;
use crate::{FileCoverage, Function};

#[derive(Default)]
pub struct NamedFunctions {
    /// For a report that has none.
    from_outline: Vec<Function>,
    /// By the symbol and line of each anonymous function.
    names: HashMap<(String, u32), String>,
}

impl NamedFunctions {
    pub fn needs_outline(coverage: &FileCoverage) -> bool {
        coverage.functions().len() == 0
            || coverage.functions().any(|function| anonymous_number(function.symbol).is_some())
    }

    pub fn new(coverage: &FileCoverage, outline: &Outline) -> Self {
        if coverage.functions().len() == 0 {
            return Self { from_outline: measured_functions(coverage, outline), ..Self::default() };
        }
        let numbered = coverage.functions().filter_map(|it| Some((it.line, anonymous_number(it.symbol)?, it.symbol)));
        let mut anonymous: Vec<_> = numbered.collect();
        anonymous.sort_unstable();
        let mut names = HashMap::new();
        for on_line in anonymous.chunk_by(|a, b| a.0 == b.0) {
            let line = on_line[0].0;
            let [from, to] = [line, line.saturating_add(1)]
                .map(|line| outline.functions.partition_point(|function| function.span.first < line));
            // A function that the report could name comes before the closures on its line.
            for ((.., symbol), function) in on_line.iter().rev().zip(outline.functions[from..to].iter().rev()) {
                let holder = || outline.outwards_from(function.parent).find_map(|outer| outer.name.as_deref());
                let name = function.name.clone().or_else(|| Some(format!("closure in {}", holder()?)));
                names.extend(name.map(|name| ((symbol.to_string(), line), name)));
            }
        }
        Self { names, ..Self::default() }
    }

    pub fn all<'a>(&'a self, coverage: &'a FileCoverage) -> impl Iterator<Item = Function<&'a str>> {
        coverage.functions().chain(self.from_outline.iter().map(Function::borrowed))
    }

    /// `None` unless the symbol is anonymous, and the outline has a better name.
    pub fn name(&self, symbol: &str, line: u32) -> Option<String> {
        self.names.get(&(symbol.to_owned(), line)).cloned()
    }
}

/// Istanbul's names are as `(anonymous_3)`.
fn anonymous_number(symbol: &str) -> Option<u32> {
    symbol.strip_prefix("(anonymous_")?.strip_suffix(')')?.parse().ok()
}

/// Each named function whose body has a relevant line, with the hits of the first.
fn measured_functions(coverage: &FileCoverage, outline: &Outline) -> Vec<Function> {
    let mut hits = vec![None; outline.functions.len()];
    for statement in &outline.statements {
        if let Some(of_function) = statement.function.and_then(|at| hits.get_mut(at)) {
            *of_function = of_function.or_else(|| statement.lines.iter().find_map(|&line| coverage.hits(line)));
        }
    }
    let measured = outline.functions.iter().zip(hits);
    measured.filter_map(|(found, hits)| Some(Function::new(found.name.as_deref()?, found.span.first, hits?))).collect()
}
