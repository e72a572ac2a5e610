//! The notice that opens the page of a build with failed tests.

use askama::Template;
use coverline_core::judge::Difference;
use coverline_core::test_results::FailedTest;
use coverline_store::builds::FullBuild;

const TESTS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "build/failed_tests.html")]
pub struct FailedTests<'a> {
    sentence: String,
    has_lost_lines: bool,
    first: &'a [FailedTest],
    /// Behind a disclosure.
    rest: &'a [FailedTest],
    /// How many the build's figures do not name.
    unnamed: u64,
}

impl<'a> FailedTests<'a> {
    /// `None` if no test failed.
    pub fn new(full: &'a FullBuild, difference: Option<&Difference>) -> Option<Self> {
        let (counts, lost) = (full.build.summary.as_ref()?.tests?, difference.map_or(0, |it| it.judged.lost));
        let named = full.figures.as_ref().map_or(&[][..], |figures| &figures.failed_tests);
        let (first, rest) = named.split_at(named.len().min(TESTS_SHOWN));
        let unnamed = counts.failed.saturating_sub(named.len() as u64);
        Some(Self { sentence: counts.failure(lost)?, has_lost_lines: lost > 0, first, rest, unnamed })
    }
}
