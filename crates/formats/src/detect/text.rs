//! Recognising the formats that have one record to a row.

use crate::Format;
use crate::readers::{d_listing, gcov_text, go, llvm_text, luacov, xccov_text};

const LCOV_TAGS: [&str; 3] = ["TN:", "SF:", "KF:"];
/// A report that starts with one of these has lost its start, which its reader says.
const LCOV_RECORDS: [&str; 4] = ["DA:", "BRDA:", "FN:", "FNDA:"];

/// The format of a report that starts in the first row of `text`. After other text, such as a log's, it takes more to
/// show one than at the start of a file.
pub fn format(text: &str, is_start: bool) -> Option<Format> {
    let mut rows = text.split(['\n', '\r']);
    let untrimmed = rows.next()?;
    let first = untrimmed.trim();
    if first.is_empty() {
        return None;
    }
    let second = || rows.clone().map(str::trim).find(|row| !row.is_empty()).unwrap_or_default();
    let is_record = |tag: &&str| first.strip_prefix(tag).is_some_and(|rest| rest.starts_with(char::is_numeric));
    let has_section = || text.contains("SF:") && ["\nDA:", "\nFN"].iter().any(|record| text.contains(record));
    Some(match first {
        // A test's name has no space, unlike a log's count of true negatives.
        _ if first.starts_with("TN: ") && !has_section() => return None,
        _ if LCOV_TAGS.iter().any(|tag| first.starts_with(tag)) && (is_start || has_section()) => Format::Lcov,
        _ if LCOV_RECORDS.iter().any(is_record) && has_section() => Format::Lcov,
        _ if go::starts_profile(first) => Format::Go,
        _ if gcov_text::is_first_row(first) => Format::GcovText,
        _ if llvm_text::starts_listing(first, second) => Format::LlvmCovText,
        _ if first.ends_with(':') && xccov_text::is_first_line(second()) => Format::XccovText,
        _ if luacov::is_rule(first.as_bytes()) && second().ends_with(".lua") => Format::LuaCov,
        _ if is_start && d_listing::is_source_row(untrimmed) => Format::DListing,
        _ => return None,
    })
}
