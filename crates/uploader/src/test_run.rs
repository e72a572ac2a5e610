//! Reads the test results and mutation reports that come with coverage.

use std::fs::File;
use std::path::{Path, PathBuf};

use coverline_core::ReportLimits;
use coverline_core::attachments::{AttachmentKind, Encoded};
use coverline_core::blob::Blob;
use coverline_core::explain::list;
use coverline_core::judge::text;
use coverline_core::mutants::{MAX_MUTANTS, Mutants};
use coverline_core::test_results::{MAX_TESTS, TestResults};
use coverline_formats::outcomes::{self, OutcomeFormat, Outcomes};
use coverline_formats::{ErrorKind, NoReport, recognise};

use crate::ci::{Ci, Env};
use crate::console::counted;
use crate::error::Error;
use crate::reports::{self, Matcher, Merged, written_at};

/// The sum of some test results and mutation reports.
#[derive(Default)]
pub struct RunOutcomes {
    pub tests: TestResults,
    /// `None` with no mutation report.
    pub mutants: Option<Mutants>,
    /// Their own files.
    pub inputs: Vec<PathBuf>,
}

impl RunOutcomes {
    /// For the log: the failed tests, and then what was read.
    pub fn summary(&self) -> Option<String> {
        let tests = self.tests.summary();
        let failed = tests.as_ref().and_then(|tests| text::failed_tests(tests.counts, &tests.failures, 0));
        let mutants = self.mutants.as_ref().map(|mutants| counted(mutants.count() as u64, "mutant"));
        let read: Vec<_> = tests.map(|tests| tests.counts.sentence()).into_iter().chain(mutants).collect();
        let failed = failed.map(|text| text + "\n").unwrap_or_default();
        (!read.is_empty()).then(|| format!("{failed}Read {}: {}", reports::names(&self.inputs), read.join("; ")))
    }

    /// Gives a warning for each part that is left out.
    pub fn attach_to(self, attachments: &mut Encoded, with_code: bool) -> Vec<String> {
        let mutants = self.mutants.map(|mutants| if with_code { mutants } else { mutants.without_code() });
        let mut attach = |kind: AttachmentKind, count: usize, limit: usize, blobs: Vec<Blob>| match count > limit {
            true => {
                Some(format!("The job's {kind} were left out: there are over {limit}. Upload them as several jobs."))
            }
            false => attachments.add(kind, blobs).err().map(|too_large| too_large.to_string()),
        };
        let of_tests = attach(AttachmentKind::TestResults, self.tests.len(), MAX_TESTS, self.tests.encode());
        let of_mutants = mutants.and_then(|it| attach(AttachmentKind::Mutants, it.count(), MAX_MUTANTS, it.encode()));
        of_tests.into_iter().chain(of_mutants).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Named,
    Found,
}

/// What a file is instead of coverage. A pipe is not looked at, since it cannot be read twice.
pub fn content_of(path: &Path) -> Option<NoReport> {
    recognise(path.is_file().then(|| File::open(path).ok())??).err()
}

/// Takes a named file that was refused as coverage, if it has or looks like test results or is a mutation report.
pub fn add_named(refusal: Error, matcher: &Matcher, merged: &mut Merged) -> Result<(), Error> {
    let Error::Report { path, source } = &refusal else { return Err(refusal) };
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named_as_results =
        name.ends_with(".xml") && !name.contains("cov") && (name.contains("junit") || name.starts_with("test-"));
    match content_of(path) {
        Some(NoReport::Outcomes(format)) => return add(path, format, Origin::Named, matcher, merged),
        Some(NoReport::OtherTestResults) => {}
        // A runner that crashes leaves an empty file.
        Some(NoReport::Empty | NoReport::Unknown) if is_named_as_results => {}
        _ => return Err(refusal),
    }
    merged.warnings.push(format!("{} was skipped: {source}", path.display()));
    Ok(())
}

/// Only a named mutation report that cannot be read is an error, because a gate depends on it.
pub fn add(
    path: &Path,
    format: OutcomeFormat,
    origin: Origin,
    matcher: &Matcher,
    merged: &mut Merged,
) -> Result<(), Error> {
    let skipped = |why: &dyn std::fmt::Display| format!("{} was skipped: {why}", path.display());
    let is_needed = origin == Origin::Named && format != OutcomeFormat::Junit;
    match outcomes::read(format, File::open(path).map_err(Error::file(path))?, &ReportLimits::default()) {
        Ok(Outcomes::Tests(tests)) => merged.test_run.tests.merge(tests),
        Ok(Outcomes::Mutants(report)) => {
            let (mutants, warnings) = matcher.apply_to_mutants(path, report);
            if is_of_other_files(&mutants, matcher) {
                // No mutant would be found on a new line, and the gate would pass.
                let problem = "none of its paths is a file of this checkout; see --strip-prefix and --add-prefix";
                if is_needed {
                    return Err(Error::Usage(format!("{}: {problem}", path.display())));
                }
                merged.warnings.push(skipped(&problem));
                return Ok(());
            }
            if let Some(edited) = (origin == Origin::Found).then(|| edited_since(path, &mutants, matcher)).flatten() {
                let remedy = "Run the mutation tool again, or name the report to use it all the same";
                merged.warnings.push(skipped(&format_args!("it is older than the edits to {edited}. {remedy}.")));
                return Ok(());
            }
            merged.warnings.extend(warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
            merged.test_run.mutants.get_or_insert_default().merge(mutants);
        }
        Err(source) if is_needed && source.kind() != ErrorKind::NoLineData => {
            return Err(Error::Report { path: path.to_owned(), source });
        }
        Err(source) => {
            merged.warnings.push(skipped(&source));
            return Ok(());
        }
    }
    merged.test_run.inputs.push(path.to_owned());
    Ok(())
}

fn is_of_other_files(mutants: &Mutants, matcher: &Matcher) -> bool {
    let is_missing = |file| matcher.root().is_some_and(|root| matcher.location(&root.join(file)).is_none());
    !mutants.files.is_empty() && mutants.files.keys().all(is_missing)
}

/// A mutation tool is run less often than the tests, so its last report is often of other text. In CI the times say
/// nothing: the checkout may be newer than a report that an earlier job handed on.
fn edited_since(report: &Path, mutants: &Mutants, matcher: &Matcher) -> Option<String> {
    let (root, measured_at) = (matcher.root()?, written_at(report)?);
    let edited = list(mutants.files.keys().filter(|file| written_at(&root.join(file)) > Some(measured_at)));
    (!edited.is_empty() && Ci::detect(&Env::current()).service.is_none()).then_some(edited)
}
