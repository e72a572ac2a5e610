//! Noticing edits that were made after the tests ran.

use std::collections::BTreeSet;
use std::path::PathBuf;

use coverline_core::compare::{FileChange, TextChange};
use coverline_core::explain::list;

use crate::checkout::Checkout;
use crate::error::Error;
use crate::reports::{self, Matcher, PathArgs, written_at};

/// Most reports do not say which text they measured, so only the files' times show that hits are on the wrong lines.
pub fn problem(
    inputs: &[PathBuf],
    changes: &[FileChange],
    checkout: &Checkout,
    paths: &PathArgs,
) -> Result<Option<String>, Error> {
    let edited = changes.iter().filter(|file| matches!(file.text, TextChange::Added | TextChange::Edited));
    let edited: Vec<_> = edited.map(|file| (&file.path, written_at(&checkout.root.join(&file.path)))).collect();
    let mut stale = BTreeSet::new();
    for input in inputs.iter().filter(|input| input.is_file()) {
        let measured_at = written_at(input);
        let later: Vec<_> = edited.iter().filter(|(_, at)| *at > measured_at).map(|(path, _)| *path).collect();
        if later.is_empty() {
            continue;
        }
        // An older report of another package says nothing of these files.
        let files: Vec<_> = checkout.files.paths().collect();
        let matcher = Matcher::new(&checkout.root, &files, &checkout.files.symlinks, paths);
        let report = matcher.apply(reports::read(input)?).report;
        stale.extend(later.into_iter().filter(|path| report.files.contains_key(*path)));
    }
    Ok((!stale.is_empty())
        .then(|| format!("The report is older than the edits to {}. Run the tests again", list(&stale))))
}
