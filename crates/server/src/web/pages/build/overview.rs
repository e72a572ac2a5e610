//! The headline figures, and the reasons why they moved.

use askama::Template;
use coverline_core::compare::Cause;
use coverline_core::count::Measure;
use coverline_core::explain::{self, plural};
use coverline_core::figures::Summary;
use coverline_core::judge::Difference;

#[derive(Template)]
#[template(path = "build/stats.html")]
pub struct Stats<'a> {
    pub summary: &'a Summary,
    pub difference: Option<&'a Difference>,
}

impl Stats<'_> {
    fn headline_label(&self) -> &'static str {
        match self.summary.measure {
            Measure::Lines => "Coverage",
            Measure::LinesAndBranches => "Coverage of lines and branches",
        }
    }

    fn relevant(&self) -> String {
        explain::relevant(self.summary.totals.lines)
    }

    fn hits_per_line(&self) -> Option<String> {
        explain::hits_per_line(self.summary)
    }

    fn lost(&self, difference: &Difference) -> String {
        let none = match (difference.judged.unknown_files, difference.lost.lines) {
            (0, 0) => "No existing line lost its coverage",
            (0, _) => "None that is this change's doing",
            _ => "None in the files whose text is known",
        };
        difference.lost_sentence().unwrap_or_else(|| none.to_owned())
    }

    /// The reports' own figure, where the judged one differs.
    fn plain_patch(&self, difference: &Difference) -> Option<String> {
        let plain = difference.patch.filter(|plain| plain.lines != difference.judged.patch)?;
        Some(explain::patch(plain.lines, plain.files))
    }

    fn plain_lost(&self, difference: &Difference) -> Option<String> {
        explain::lost(difference.lost.lines, difference.lost.files)
            .filter(|_| difference.lost.lines != difference.judged.lost)
    }
}

#[derive(Template)]
#[template(path = "build/reasons.html")]
pub struct Reasons<'a> {
    pub summary: &'a Summary,
    pub difference: &'a Difference,
}

impl Reasons<'_> {
    /// Each sentence with the class that says which way it pulls.
    fn sentences(&self) -> Vec<(&'static str, String)> {
        let Difference { changes, excused, unknown_files, base_totals, .. } = self.difference;
        let pull = |cause| match cause {
            Cause::NewCovered | Cause::Gained => "passed",
            Cause::NewMissed | Cause::Lost => "failed",
            _ => "skipped",
        };
        let mut sentences: Vec<_> =
            explain::causes(changes).into_iter().map(|(cause, why)| (pull(cause), why)).collect();
        if self.summary.measure == Measure::LinesAndBranches {
            let (before, now) = (base_totals.branches, self.summary.totals.branches);
            let pull = if now.missed() > before.missed() { "failed" } else { "passed" };
            sentences.extend(explain::branches(before, now).map(|why| (pull, why)));
        }
        sentences.extend(explain::excuses(excused).into_iter().map(|(_, why)| ("waived", format!("Excused: {why}"))));
        if *unknown_files > 0 {
            let files = plural(*unknown_files, "file");
            sentences.push(("warning", format!("The lines of {files} cannot be followed without their text")));
        }
        sentences
    }
}
