//! The headline figures, and the reasons why they moved.

use askama::Template;
use coverline_core::compare::{Cause, Tally};
use coverline_core::count::Measure;
use coverline_core::explain::{self, plural};
use coverline_core::figures::Summary;

#[derive(Template)]
#[template(path = "build/stats.html")]
pub struct Stats<'a> {
    pub summary: &'a Summary,
    pub tally: Option<&'a Tally>,
}

impl Stats<'_> {
    fn headline_label(&self) -> &'static str {
        match self.summary.measure {
            Measure::Lines => "Coverage",
            Measure::LinesAndBranches => "Coverage of lines and branches",
        }
    }

    fn relevant(&self) -> String {
        explain::relevant(self.summary)
    }

    fn hits_per_line(&self) -> Option<String> {
        explain::hits_per_line(self.summary)
    }

    fn patch(&self) -> String {
        let unknown =
            || format!("Unknown without the text of {}", plural(self.tally.map_or(0, |t| t.unknown_files), "file"));
        self.tally.and_then(explain::patch).unwrap_or_else(unknown)
    }

    fn lost(&self) -> String {
        let none = match self.tally.map_or(0, |tally| tally.unknown_files) {
            0 => "No existing line lost its coverage",
            _ => "None in the files whose text is known",
        };
        self.tally.and_then(explain::lost).unwrap_or_else(|| none.to_owned())
    }
}

#[derive(Template)]
#[template(path = "build/reasons.html")]
pub struct Reasons<'a> {
    pub tally: &'a Tally,
}

impl Reasons<'_> {
    /// Each sentence with the class that says which way it pulls.
    fn sentences(&self) -> Vec<(&'static str, String)> {
        let pull = |cause| match cause {
            Cause::NewCovered | Cause::Gained => "passed",
            Cause::NewMissed | Cause::Lost => "failed",
            _ => "skipped",
        };
        let causes = explain::causes(self.tally).into_iter().map(|(cause, sentence)| (pull(cause), sentence));
        let excuses = explain::excuses(self.tally).into_iter();
        let mut sentences: Vec<_> =
            causes.chain(excuses.map(|(_, why)| ("waived", format!("Excused: {why}")))).collect();
        if self.tally.unknown_files > 0 {
            let files = plural(self.tally.unknown_files, "file");
            sentences.push(("warning", format!("The lines of {files} cannot be followed without their text")));
        }
        sentences
    }
}
