//! What the readers of mutation reports fill, and the matching of its paths to a repository.

use coverline_core::mutants::{MAX_MUTANTS, Mutant, MutantOutcome, Mutants};
use coverline_core::names::Phrase;
use coverline_core::{FileCoverage, Function, Line, ReportLimits, path};
use serde::Deserialize;

use crate::paths::{Resolved, Resolver, clean_folder};
use crate::{Format, Parsed, Problem};

/// A mutation report as its tool wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MutationReport {
    /// Their paths are clean, but not yet matched to a repository.
    pub mutants: Mutants,
    /// The coverage format that names files as this report does.
    paths_as_in: Format,
    /// The folder to which the report says that its paths are relative.
    root: Option<String>,
    limits: ReportLimits,
    count: usize,
}

/// The code that a mutant replaces. Its end is just past that code.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Span {
    pub start: Position,
    pub end: Option<Position>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Position {
    pub line: u64,
    #[serde(default)]
    pub column: u32,
}

impl MutationReport {
    pub(super) fn new(paths_as_in: Format, limits: ReportLimits) -> Self {
        Self { mutants: Mutants::default(), paths_as_in, root: None, limits, count: 0 }
    }

    pub(super) fn set_root(&mut self, root: &str) -> Result<(), Problem> {
        self.limits.check_path(root)?;
        self.root = Some(clean_folder(root));
        Ok(())
    }

    pub(super) fn add(
        &mut self,
        file: &str,
        Span { start, end }: Span,
        replacement: &str,
        outcome: MutantOutcome,
    ) -> Result<(), Problem> {
        self.count += 1;
        super::check_count("the number of mutants", self.count, MAX_MUTANTS)?;
        self.limits.check_path(file)?;
        let last = end.map_or(start.line, |end| end.line.saturating_sub((end.column == 1).into()));
        let (first, last) = (self.limits.check_line(start.line)?, self.limits.check_line(last.max(start.line))?);
        let file = path::clean(file);
        // Code that was compiled without debug information is on no line.
        if first > 0 && !file.is_empty() {
            let mutant = Mutant { first, last, offset: start.column, replacement: Phrase::new(replacement) };
            self.mutants.add(file, [(mutant, outcome)]);
        }
        Ok(self.limits.check_files(self.mutants.files.len())?)
    }

    /// Matches the paths as a coverage report's are matched. Also gives the warnings about those that match no file.
    pub fn resolve(mut self, resolver: &Resolver, report_location: Option<&str>) -> (Mutants, Vec<String>) {
        // Each file goes through the resolver as coverage whose one function is named after its path in the report.
        let stand_ins = self.mutants.files.iter().map(|(path, mutants)| {
            let last = mutants.keys().map(|mutant| mutant.last).max().unwrap_or(1);
            let (line, function) = (Line { number: last, hits: 1 }, Function::new(path.as_str(), last, 1));
            (path.clone(), FileCoverage::from_records(vec![line], Vec::new(), vec![function]))
        });
        let source_roots = Vec::from_iter(self.root);
        let parsed = Parsed { source_roots, ..Parsed::new(self.paths_as_in, stand_ins.collect()) };
        let Resolved { report, warnings, .. } = resolver.resolve(parsed, report_location);
        let mut resolved = Mutants::default();
        for (path, stand_in) in &report.files {
            let as_reported = stand_in.functions().filter_map(|function| self.mutants.files.remove(function.symbol));
            resolved.add(path.clone(), as_reported.flatten());
        }
        (resolved, warnings)
    }
}
