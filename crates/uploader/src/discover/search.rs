//! Looks through a folder for the files that are named as coverage is.

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};

use coverline_core::path;
use coverline_formats::outcomes::OutcomeFormat;
use coverline_formats::{NoReport, RawData, recognise};

use crate::error::Error;
use crate::walk;

/// Folders that package managers fill, apart by spaces.
const INSTALL_FOLDERS: &str = ".git .hg .svn node_modules bower_components jspm_packages .yarn .pnpm-store .npm \
    site-packages __pycache__ .tox .nox .venv .eggs .gradle .m2 .ivy2 .cargo .rustup .nuget .pub-cache .cache .bundle \
    .terraform";
/// Those of them that have the output of tests beside the environments.
const RUNNER_FOLDERS: &str = ".tox .nox";
/// Copied dependencies, tools' working files and test inputs.
const SKIPPED_FOLDERS: &str = "vendor third_party third-party deps _deps Pods Carthage .nyc_output .fingerprint \
    incremental fixtures __fixtures__ testdata test-classes";
/// A folder that holds one of these is another repository, a Python environment or a conda environment.
const FOREIGN_MARKS: [&str; 3] = [".git", "pyvenv.cfg", "conda-meta"];
const REPORT_EXTENSIONS: &str =
    "info lcov cov gcov coverprofile profile out coveragexml lst cobertura cleaned filtered";
/// These count only if the path has one of [`REPORT_WORDS`].
const COMMON_EXTENSIONS: &str = "xml json txt dat prof";
const REPORT_WORDS: &str = "cov jacoco clover cobertura kover sonar resultset";
/// A name with one of these as a word promises coverage, as `recovery.json` does not.
const COVERAGE_WORDS: &str = "cov cover coverage coverprofile coveragexml codecov coveralls lcov gcov luacov xccov \
    jacoco clover cobertura kover opencover dotcover ncover scoverage";

#[derive(Default)]
pub struct Found {
    /// They start as reports do.
    pub reports: Vec<PathBuf>,
    /// Reports with a name such as `lcov.info.bak`, which may be a tool's working file or left from an earlier run.
    pub oddly_named: Vec<PathBuf>,
    /// They look like coverage, but are something else.
    pub others: Vec<(PathBuf, NoReport)>,
    /// They may be test results or mutation reports.
    pub of_test_run: Vec<PathBuf>,
}

impl Found {
    pub fn search(&mut self, folder: &Path) -> Result<(), Error> {
        let closed = RefCell::new(Vec::new());
        let enter = |inner: &Path| {
            let name = name_of(inner);
            let is_open = listed(RUNNER_FOLDERS, &name) || !(listed(SKIPPED_FOLDERS, &name) || is_foreign(inner));
            closed.borrow_mut().extend((!is_open).then(|| inner.to_owned()));
            is_open
        };
        let mut files = walk::files_below(folder, enter).map_err(Error::file(folder))?;
        // Tools leave raw data at the top of such folders, as in `target/debug/deps`.
        for inner in closed.take().iter().filter(|inner| !inner.join(".git").exists()) {
            let top = walk::files_below(inner, |_| false).unwrap_or_default();
            files.extend(top.into_iter().filter(|file| raw_data(file).is_some()));
        }
        for file in files {
            let file = file.strip_prefix(".").map(Path::to_owned).unwrap_or(file);
            let name = name_of(&file);
            let may_be_of_test_run = super::test_run::has_promising_name(&file);
            self.of_test_run.extend(may_be_of_test_run.then(|| file.clone()));
            let content = match raw_data(&file) {
                Some(data) => Err(NoReport::Raw(data)),
                None if !has_report_name(&file.to_string_lossy(), &name) => {
                    if promises_coverage(&name) && File::open(&file).is_ok_and(|content| recognise(content).is_ok()) {
                        self.oddly_named.push(file);
                    }
                    continue;
                }
                None => File::open(&file).map_or(Err(NoReport::Unknown), recognise),
            };
            match content {
                Ok(_) => self.reports.push(file),
                Err(NoReport::Outcomes(OutcomeFormat::Junit)) if !may_be_of_test_run => self.of_test_run.push(file),
                Err(NoReport::Outcomes(_) | NoReport::OtherTestResults) => {}
                Err(other) if promises_coverage(&name) || raw_data(&file).is_some() => {
                    self.others.push((file, other));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}

/// Whether a folder holds installed packages or another repository.
pub fn is_foreign(folder: &Path) -> bool {
    listed(INSTALL_FOLDERS, &name_of(folder)) || FOREIGN_MARKS.iter().any(|mark| folder.join(mark).exists())
}

pub fn mentions(words: &str, path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    words.split(' ').any(|word| path.contains(word))
}

fn raw_data(file: &Path) -> Option<&'static RawData> {
    RawData::named(&file.parent().map(name_of).unwrap_or_default(), &name_of(file))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn has_report_name(file: &str, name: &str) -> bool {
    let Some(extension) = path::extension(name.strip_suffix(".gz").unwrap_or(name)) else {
        return listed(COVERAGE_WORDS, name);
    };
    let extension = extension.to_ascii_lowercase();
    listed(REPORT_EXTENSIONS, &extension) || (listed(COMMON_EXTENSIONS, &extension) && mentions(REPORT_WORDS, file))
}

fn promises_coverage(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| listed(COVERAGE_WORDS, word))
}
