//! The demo's source files and their coverage, for any set of changes. They are worked out from `shop.txt`, where:
//!
//! - `#file PATH` starts a file, and `#if` limits the lines up to the next directive to a condition;
//! - a condition is the name of a change, or `!` and the name;
//! - `//~ u12 e3@CONDITION` gives the hits of the unit and end-to-end suites, from its line to the end of the block.
//!   A file with none is in no report;
//! - `=NAME` among those names the test that runs the block. Other lines have a test that is named after their function.

use std::collections::HashSet;
use std::sync::Arc;

use coverline_core::line_tests::LineTests;
use coverline_core::{Branch, BranchId, FileCoverage, Function, Line};

const SHOP: &str = include_str!("shop.txt");

pub struct Version<'a> {
    pub changes: &'a HashSet<&'a str>,
    /// `unit` or `e2e`.
    pub suite: &'a str,
}

pub struct File {
    pub path: &'static str,
    pub text: String,
    pub coverage: FileCoverage,
}

struct Row {
    code: &'static str,
    /// As written after `//~`.
    hits: Option<u64>,
    test: Option<&'static str>,
}

impl Version<'_> {
    pub fn files(&self) -> Vec<File> {
        let file = |section: &'static str| {
            let (title, body) = section.split_once('\n')?;
            let mut title = title.split(' ');
            let path = title.next()?;
            title.all(|condition| self.holds(condition)).then(|| {
                let rows = self.rows(body);
                File {
                    path,
                    text: rows.iter().flat_map(|row| [row.code, "\n"]).collect(),
                    coverage: measure(&rows, self.suite),
                }
            })
        };
        SHOP.split("#file ").filter_map(file).collect()
    }

    fn rows(&self, body: &'static str) -> Vec<Row> {
        let (mut rows, mut is_present) = (Vec::new(), true);
        for line in body.lines() {
            if line == "#end" || line.starts_with("#if ") {
                is_present = line.strip_prefix("#if ").is_none_or(|condition| self.holds(condition));
            } else if is_present {
                let (code, terms) = line.split_once(" //~").map_or((line, None), |(code, terms)| (code, Some(terms)));
                let hits = terms.map(|terms| terms.split_whitespace().filter_map(|term| self.hits(term)).sum());
                let test = terms.and_then(|terms| Some(terms.split_once(" =")?.1));
                rows.push(Row { code, hits, test });
            }
        }
        rows
    }

    fn hits(&self, term: &str) -> Option<u64> {
        let mut parts = term.split('@');
        let hits = parts.next()?.strip_prefix(self.suite.get(..1)?)?.parse().ok()?;
        parts.all(|condition| self.holds(condition)).then_some(hits)
    }

    fn holds(&self, condition: &str) -> bool {
        self.changes.contains(condition.trim_start_matches('!')) != condition.starts_with('!')
    }
}

/// A run of lines that execute together.
struct Block {
    indent: usize,
    hits: u64,
    /// How often it was left by `return`, which the lines after it then lack.
    returns: u64,
    test: Option<&'static str>,
}

fn measure(rows: &[Row], suite: &str) -> FileCoverage {
    let (mut lines, mut branches, mut functions) = (Vec::<Line>::new(), Vec::new(), Vec::new());
    let (mut blocks, mut owner, mut condition) = (Vec::<Block>::new(), String::new(), None::<Line>);
    let (mut tests, mut runs, mut function_test) = (Vec::new(), Vec::new(), String::new());
    for (number, row) in (1..).zip(rows) {
        let code = row.code.trim_start();
        let indent = row.code.len() - code.len();
        if code.is_empty() || code.starts_with("//") {
            continue;
        }
        while let Some(ended) = blocks.pop_if(|block| block.indent > indent) {
            blocks.iter_mut().for_each(|outer| outer.hits = outer.hits.saturating_sub(ended.returns));
        }
        if indent == 0 {
            let implemented = code.strip_prefix("impl ").and_then(|rest| rest.rsplit(' ').nth(1));
            owner = implemented.map(|name| format!("{name}::")).unwrap_or_default();
        }
        let function = code.split_once("fn ").and_then(|(_, rest)| rest.split('(').next());
        if let Some(hits) = row.hits {
            let test = row.test.or_else(|| blocks.last()?.test);
            blocks.push(Block { indent: indent + usize::from(function.is_some()), hits, returns: 0, test });
        }
        let Some(block) = blocks.last_mut().filter(|_| !code.starts_with('}')) else { continue };
        let line = Line { number, hits: block.hits };
        if code.starts_with("return ") {
            block.returns = line.hits;
        }
        if let Some(Line { number, hits }) = condition.take() {
            let arms = (0..).zip([line.hits, hits.saturating_sub(line.hits)]);
            branches.extend(arms.map(|(arm, hits)| Branch { line: number, id: BranchId { block: 0, arm }, hits }));
        }
        condition = code.starts_with("if ").then_some(line);
        functions.extend(function.map(|name| Function::new(format!("{owner}{name}"), number, line.hits)));
        if let Some(name) = function {
            function_test = format!("{owner}{name}").to_lowercase();
        }
        if line.hits > 0 {
            runs.push((number, tests.len() as u32));
            tests.push(format!("{suite}::{}", block.test.unwrap_or(&function_test)).into());
        }
        lines.push(line);
    }
    let mut coverage = FileCoverage::from_records(lines, branches, functions);
    coverage.tests = LineTests::new(&tests, runs).map(Arc::new);
    coverage
}
