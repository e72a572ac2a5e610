//! Finds and reads the reports of a checkout, and matches them to its files.

use std::path::PathBuf;

use coverline_core::settings::Globs;

use crate::checkout::Checkout;
use crate::discover::{self, Found};
use crate::error::Error;
use crate::reports::{self, Matcher, Merged, PathArgs, Unmatched};
use crate::{console, test_run};

/// What a command was asked to read.
pub struct Inputs {
    first: Option<Result<Unmatched, Error>>,
    other_files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    passed_over: Vec<PathBuf>,
    mutants_suffice: bool,
}

impl Inputs {
    /// Takes reports and folders to search, by default the current one. The first report is read at once, so that a
    /// caller can ask git about the checkout meanwhile.
    pub fn open(places: &[PathBuf]) -> Self {
        let here = [PathBuf::from(".")];
        let places = if places.is_empty() { &here[..] } else { places };
        let (folders, files): (Vec<_>, Vec<_>) = places.iter().cloned().partition(|place| place.is_dir());
        let mut files = files.into_iter();
        let first = files.next().map(|path| reports::read(&path));
        Self { first, other_files: files.collect(), folders, passed_over: Vec::new(), mutants_suffice: false }
    }

    /// Keeps the search from taking `reports`, which are of another commit.
    pub fn except(self, reports: &[PathBuf]) -> Self {
        Self { passed_over: reports.to_vec(), ..self }
    }

    /// Lets a mutation report do without coverage.
    pub fn mutants_suffice(self, mutants_suffice: bool) -> Self {
        Self { mutants_suffice, ..self }
    }

    /// Adds up the named reports, one by one, and those that are found. Files that `ignore` matches stay in the sum,
    /// but get no warning.
    pub fn measure(self, checkout: &Checkout, paths: &PathArgs, ignore: &Globs) -> Result<Merged, Error> {
        let files: Vec<_> = checkout.files.paths().collect();
        let matcher = Matcher::new(&checkout.root, &files, &checkout.files.symlinks, paths).ignoring(ignore);
        let mut merged = Merged::default();
        for unmatched in self.first.into_iter().chain(self.other_files.iter().map(|path| reports::read(path))) {
            match unmatched {
                Ok(unmatched) => merged.add(matcher.apply_current(unmatched)?),
                Err(refusal) => test_run::add_named(refusal, &matcher, &mut merged)?,
            }
        }
        let mut found = Found::default();
        self.folders.iter().try_for_each(|folder| found.search(folder))?;
        found.reports.retain(|report| !reports::is_one_of(report, &self.passed_over));
        discover::add(found, checkout, &matcher, &mut merged)?;
        if merged.inputs.is_empty() && !(self.mutants_suffice && merged.test_run.mutants.is_some()) {
            merged.warnings.iter().for_each(console::warn);
            let remedy = "run the tests with coverage on first, or name the report, such as path/to/lcov.info";
            return Err(Error::Usage(format!("no coverage report was found; {remedy}")));
        }
        Ok(merged.finish())
    }
}
