//! Reading a comparison as Coverline 0.1.0 stored it, with three sums for each file that only its gates used.

use serde::Deserialize;

use super::{Details, FileChange, LineChange, LineMap, TextChange};
use crate::blob::{Blob, DecodeError, Kind};
use crate::{Count, TextDigest, Totals};

#[derive(Deserialize)]
struct StoredFile(
    (String, Option<String>, TextChange, Option<TextDigest>, LineMap),
    (Totals, Totals, Vec<LineChange>, Count),
    [Totals; 3],
    Vec<(String, u32)>,
);

pub(super) fn decode(blob: &Blob) -> Result<Details, DecodeError> {
    let (files, unreported_paths): (Vec<StoredFile>, _) = blob.decode_version(Kind::Comparison, 1)?;
    let file = |StoredFile(texts, coverage, _sums, uncovered_functions)| {
        let ((path, renamed_from, text, base_text, diff), (before, now, lines, deleted)) = (texts, coverage);
        FileChange { path, renamed_from, text, base_text, diff, before, now, lines, deleted, uncovered_functions }
    };
    Ok(Details { files: files.into_iter().map(file).collect(), unreported_paths })
}
