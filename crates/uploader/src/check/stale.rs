//! Noticing edits that were made after the tests ran.

use std::path::{Path, PathBuf};

use coverline_core::compare::{FileChange, TextChange};
use coverline_core::explain::list;

/// Most reports do not say which text they measured, so only the files' times show that hits are on the wrong lines.
pub fn warning(reports: &[PathBuf], changes: &[FileChange], root: &Path) -> Option<String> {
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let measured_at = reports.iter().filter_map(|report| written(report)).max()?;
    let edited = changes.iter().filter(|file| matches!(file.text, TextChange::Added | TextChange::Edited));
    let later = edited.filter(|file| written(&root.join(&file.path)).is_some_and(|time| time > measured_at));
    let paths = list(later.map(|file| &file.path));
    (!paths.is_empty()).then(|| {
        format!("The report is older than the edits to {paths}, so the verdict may be wrong. Run the tests again.")
    })
}
