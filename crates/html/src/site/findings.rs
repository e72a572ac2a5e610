//! The verdict and the findings, with which the front page leads if there is a base.

use askama::Template;
use coverline_core::explain;
use coverline_core::judge::{BuildResult, Finding};
use coverline_core::listing::Listing;

use super::{JudgedChange, Page};
use crate::figures;

#[derive(Template)]
#[template(path = "site/findings.html")]
pub struct FindingsView<'a> {
    result: &'a BuildResult,
    base: &'a str,
    sentences: Vec<String>,
    findings: Vec<Place>,
    escapes: Vec<Place>,
}

struct Place {
    label: String,
    /// `None` for a file that has no page.
    href: Option<String>,
    message: String,
}

impl<'a> FindingsView<'a> {
    pub fn new(JudgedChange { result, judgement, .. }: JudgedChange<'a>, listing: &Listing) -> Self {
        let place = |path: &str, first: u32, last: u32, message: String| {
            let lines = if last > first { format!("L{first}-L{last}") } else { format!("L{first}") };
            let href = listing.position(path).map(|_| format!("{}#{lines}", Page::Source(path).location()));
            Place { label: format!("{path}:{first}"), href, message }
        };
        let findings = Finding::by_file_worst_first(&judgement.findings).into_iter().flatten();
        let escapes = judgement.escapes.iter();
        let (comparison, mut sentences) = (result.judged_comparison(), Vec::new());
        if let Some(difference) = comparison.map(|comparison| &comparison.difference) {
            sentences.push(difference.patch_sentence());
            sentences.extend(difference.lost_sentence());
            sentences
                .extend(explain::excuses(&difference.excused).into_iter().map(|(_, why)| format!("Excused: {why}")));
        }
        Self {
            result,
            base: comparison.and_then(|comparison| comparison.base.sha.as_ref()).map_or("the base", |sha| sha.short()),
            sentences,
            findings: findings.map(|found| place(&found.path, found.first, found.last, found.message())).collect(),
            escapes: escapes.map(|it| place(&it.path, it.line, it.line, it.kind.message().to_owned())).collect(),
        }
    }
}
