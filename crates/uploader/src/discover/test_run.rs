//! Chooses among the files that are named as test results and mutation reports are.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use coverline_core::path;
use coverline_formats::NoReport;

use super::FIXTURE_WORDS;
use super::search::mentions;
use crate::checkout::Checkout;
use crate::ci::{Ci, Env};
use crate::error::Error;
use crate::git::id_on_disk;
use crate::reports::{self, Matcher, Merged, written_at};
use crate::test_run::{self, Origin};

/// A file is opened only if its path has one of the words for its extension.
const XML_WORDS: &str = "unit test jest spec surefire failsafe result report mutation";
const JSON_WORDS: &str = "mutation mutants stryker";
/// cargo-mutants keeps its previous run, Stryker has its options and its cache, and Gradle copies tests' inputs.
const PASSED_OVER: &str = "mutants.out.old stryker.conf stryker-config stryker-incremental .stryker-tmp resources/test";
/// Files that are written this close together are of one run.
const SAME_RUN: Duration = Duration::from_secs(1);

pub(super) fn has_promising_name(file: &Path) -> bool {
    let file = file.to_string_lossy();
    let words = match path::extension(file.strip_suffix(".gz").unwrap_or(&file)) {
        Some("xml") => XML_WORDS,
        Some("json") => JSON_WORDS,
        _ => return false,
    };
    mentions(words, &file) && !mentions(PASSED_OVER, &file.replace('\\', "/"))
}

/// Adds those that this run wrote.
pub(super) fn add(
    files: Vec<PathBuf>,
    checkout: &Checkout,
    matcher: &Matcher,
    merged: &mut Merged,
) -> Result<(), Error> {
    let named = merged.test_run.inputs.clone();
    let (last_edit, mut stale) = (OnceCell::new(), Vec::new());
    for file in files.iter().filter(|file| !reports::is_one_of(file, &named)) {
        let location = checkout.git.as_ref().and_then(|_| matcher.location(file));
        let tracked = location.and_then(|location| checkout.files.get(&location));
        // Tests have many committed inputs, which are not worth opening.
        if tracked.is_some_and(|tracked| mentions(FIXTURE_WORDS, &tracked.path)) {
            continue;
        }
        let Some(NoReport::Outcomes(format)) = test_run::content_of(file) else { continue };
        if tracked.is_some_and(|tracked| id_on_disk(&checkout.root, &tracked.path) == tracked.indexed) {
            continue;
        }
        let edited_at = last_edit.get_or_init(|| last_measured_edit(checkout, merged)).map(|(at, _)| at);
        if edited_at.zip(written_at(file)).is_some_and(|(edited, written)| written + SAME_RUN < edited) {
            stale.push(file.clone());
        } else {
            test_run::add(file, format, Origin::Found, matcher, merged)?;
        }
    }
    if let Some((_, edited)) = last_edit.into_inner().flatten().filter(|_| !stale.is_empty()) {
        merged.warnings.push(format!(
            "Skipped {}: {edited} has been edited and measured since. Name a file to use it all the same.",
            reports::names(&stale)
        ));
    }
    Ok(())
}

/// The last edit to code, tests included, that all the coverage is newer than. What is older than that edit was left by
/// an earlier run. In CI the times say nothing.
fn last_measured_edit<'a>(checkout: &'a Checkout, merged: &Merged) -> Option<(SystemTime, &'a str)> {
    if Ci::detect(&Env::current()).service.is_some() {
        return None;
    }
    let measured_at = merged.inputs.iter().filter_map(|input| written_at(input)).min()?;
    let extensions: HashSet<_> = merged.report.files.keys().filter_map(|file| path::extension(file)).collect();
    let code = checkout.files.paths().filter(|file| path::extension(file).is_some_and(|it| extensions.contains(it)));
    let edits = code.filter_map(|file| Some((written_at(&checkout.root.join(file))?, file)));
    edits.filter(|(at, _)| *at <= measured_at).max()
}
