//! Chooses among the files that are named as test results and mutation reports are.

use std::path::{Path, PathBuf};

use coverline_core::{GitBlobId, path};
use coverline_formats::NoReport;

use super::FIXTURE_WORDS;
use super::search::mentions;
use crate::checkout::Checkout;
use crate::error::Error;
use crate::git::read_inside;
use crate::reports::{self, Matcher, Merged};
use crate::test_run::{self, Origin};

/// A file is opened only if its path has one of the words for its extension.
const XML_WORDS: &str = "unit test jest spec surefire failsafe result report mutation";
const JSON_WORDS: &str = "mutation mutants stryker";
/// cargo-mutants keeps its previous run, Stryker has its options and its cache, and Gradle copies tests' inputs.
const PASSED_OVER: &str = "mutants.out.old stryker.conf stryker-config stryker-incremental .stryker-tmp resources/test";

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
    for file in files.iter().filter(|file| !reports::is_one_of(file, &named)) {
        let location = checkout.git.as_ref().and_then(|_| matcher.location(file));
        let tracked = location.and_then(|location| checkout.files.get(&location));
        // Tests have many committed inputs, which are not worth opening.
        if tracked.is_some_and(|tracked| mentions(FIXTURE_WORDS, &tracked.path)) {
            continue;
        }
        let Some(NoReport::Outcomes(format)) = test_run::content_of(file) else { continue };
        let text = |path| read_inside(&checkout.root, path).map(|text| GitBlobId::of(&text));
        if tracked.is_none_or(|tracked| text(&tracked.path) != tracked.indexed) {
            test_run::add(file, format, Origin::Found, matcher, merged)?;
        }
    }
    Ok(())
}
