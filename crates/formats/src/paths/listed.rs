//! Telling by its last file whether a listing was cut short.

use coverline_core::{FileCoverage, text};

use super::Resolver;
use crate::{ListingEnd, Parsed, Problem, ReadError};

impl Resolver<'_> {
    /// Refuses a listing that stops before its last file does. The work tree must be the one that was measured.
    pub fn check_listing(&self, parsed: &Parsed, report_location: Option<&str>) -> Result<(), ReadError> {
        let Some(end) = &parsed.listing_end else { return Ok(()) };
        let alone = Parsed::new(parsed.format, [(end.path.as_str(), FileCoverage::default())].into_iter().collect());
        let file = self.resolve(alone, report_location).report.files.into_keys().next().unwrap_or_default();
        match self.texts.text(&file).and_then(|source| length_if_longer(&text::decode(&source), end)) {
            Some(length) => Err(Problem::ShortListing { file, listed: end.lines, length }.into()),
            None => Ok(()),
        }
    }
}

/// The number of lines of `source`, if it is the text that was listed and has code after the listing's end.
fn length_if_longer(source: &[u8], end: &ListingEnd) -> Option<u64> {
    let lines = || (1_u64..).zip(text::lines(source).map(<[u8]>::trim_ascii));
    let has_listed_text =
        |(number, listed): &(u64, Vec<u8>)| lines().any(|(at, line)| at == *number && line.starts_with(listed));
    let is_code = |line: &[u8]| !line.starts_with(b"//") && line.iter().any(u8::is_ascii_alphanumeric);
    let goes_on = lines().any(|(at, line)| at > end.lines && is_code(line));
    (goes_on && end.last_text.as_ref().is_none_or(has_listed_text)).then(|| lines().count() as u64)
}
