//! The one place that decides which lines count: from reports, texts and settings to checks and findings.
//!
//! The server and the command line both call [`judge`]. Pages, the API, comments, annotations and the terminal only
//! print what it gives.

mod findings;
mod lines;
pub mod markdown;
mod result;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::{BTreeMap, HashSet};

pub use self::findings::{Escape, EscapeKind, ExcusedLines, FileMarks, Finding, FindingKind, Judgement, Mark};
pub use self::lines::Judged;
pub(crate) use self::lines::{JudgedFile, JudgedLine, LineKind};
pub use self::result::{BuildResult, ComparedWith, ComparisonResult, Difference, FindingList, Headline, Patch};
use crate::compare::{ComparedFile, Excuses, FileChange, Pairing, Tally};
use crate::figures::Summary;
use crate::gates::{Check, CheckState, Gate, Measured, Scope};
use crate::percent::Points;
use crate::settings::Settings;
use crate::{Label, Totals};

/// By the name of a `max_below_peak` check.
pub type Peaks = BTreeMap<String, Totals>;

/// How a build differs from its base, with the texts that each pairing asked for.
pub struct Change<'a> {
    pub whole: Pairing,
    /// For each flag that has a comparing gate, against the same flag of the base.
    pub flags: BTreeMap<Label, Pairing>,
    pub excuses: Excuses<'a>,
    pub base_coverage: BaseCoverage,
    pub fit: Fit,
    /// The target branch's.
    pub peaks: Peaks,
    /// A longer text counts as unknown.
    pub max_diff_lines: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseCoverage {
    Measured,
    /// Only the base's text is known, and each line that the change removed is taken to have been missed.
    Assumed,
}

/// How far the base can be trusted to differ by this change alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// Other people's commits lie between the two, and the pull request changed these paths.
    OwnPaths(HashSet<String>),
    /// The same, but the pull request's paths are unknown.
    Approximate,
}

impl Fit {
    /// Ends the summary of a comparing check.
    pub(crate) fn note(&self) -> &'static str {
        match self {
            Self::Exact => "",
            Self::OwnPaths(_) => " (judging only the pull request's files)",
            Self::Approximate => " (the base is approximate)",
        }
    }
}

pub struct Decision {
    pub checks: Vec<Check>,
    /// With this build's own totals taken into account.
    pub peaks: Peaks,
    /// `None` with no base.
    pub change: Option<JudgedChange>,
}

pub struct JudgedChange {
    /// The plain accounting, in order of path.
    pub files: Vec<FileChange>,
    pub flags: BTreeMap<Label, Vec<FileChange>>,
    pub tally: Tally,
    pub judged: Judged,
    pub judgement: Judgement,
}

impl Decision {
    pub fn record_in(&self, summary: &mut Summary) {
        let any = |state| self.checks.iter().any(|check| check.decides(state));
        (summary.any_check_failed, summary.any_check_in_error) = (any(CheckState::Failed), any(CheckState::Error));
        if let Some(change) = &self.change {
            summary.base_totals = Some(change.tally.base_totals(summary.totals));
            summary.patch = change.judged.known_patch();
        }
    }
}

/// One pairing's files, before and after the judge has been over them.
struct Weighed {
    compared: Vec<ComparedFile>,
    judged: Vec<JudgedFile>,
}

impl Weighed {
    fn into_changes(self) -> Vec<FileChange> {
        self.compared.into_iter().map(|file| file.change).collect()
    }
}

struct WeighedChange {
    whole: Weighed,
    flags: BTreeMap<Label, Weighed>,
    base_coverage: BaseCoverage,
    fit: Fit,
    peaks: Peaks,
}

impl WeighedChange {
    fn new(Change { whole, flags, excuses, base_coverage, fit, peaks, max_diff_lines }: Change) -> Self {
        let weigh = |pairing: Pairing, excuses| {
            let compared = pairing.compare(excuses, max_diff_lines);
            Weighed { judged: compared.iter().map(|file| JudgedFile::new(file, &fit)).collect(), compared }
        };
        let of_one_flag = Excuses { without_absent_flags: None, ..excuses };
        let flags = flags.into_iter().map(|(flag, pairing)| (flag, weigh(pairing, of_one_flag))).collect();
        Self { whole: weigh(whole, excuses), flags, base_coverage, fit, peaks }
    }

    fn finish(self, judgement: Judgement) -> JudgedChange {
        let judged = Judged::of(&self.whole.judged);
        let files = self.whole.into_changes();
        let tally = Tally { excuses: judgement.excused_counts(), ..Tally::of(&files) };
        let flags = self.flags.into_iter().map(|(flag, weighed)| (flag, weighed.into_changes())).collect();
        JudgedChange { files, flags, tally, judged, judgement }
    }

    fn files(&self, scope: &Scope) -> Option<&[JudgedFile]> {
        match scope {
            Scope::Build | Scope::Component(_) => Some(&self.whole.judged),
            Scope::Flag(flag) => Some(&self.flags.get(flag)?.judged),
        }
    }
}

impl Change<'_> {
    /// Its lines as the gates would see them, for a comparison that nothing depends on.
    pub fn without_gates(self) -> JudgedChange {
        let change = WeighedChange::new(self);
        let judgement = findings::Collector::new(&change.whole.judged).finish();
        change.finish(judgement)
    }
}

/// `summary` has the totals of the build, and of its flags and components.
pub fn judge(settings: &Settings, summary: &Summary, change: Option<Change>) -> Decision {
    let change = change.map(WeighedChange::new);
    let mut findings = findings::Collector::new(change.as_ref().map_or(&[], |change| &change.whole.judged));
    let (mut checks, mut peaks) = (Vec::new(), Peaks::new());
    for (scope, rules) in Scope::all(settings) {
        let Some(totals) = summary.totals_of(&scope) else {
            checks.extend(scope.unjudged(&rules, CheckState::Skipped, "The build has no job with this flag"));
            continue;
        };
        let files = change.as_ref().and_then(|change| change.files(&scope));
        let peak_name = scope.check_name(&Gate::MAX_BELOW_PEAK);
        let measured = Measured {
            measure: summary.measure,
            totals,
            base: files.and(change.as_ref()).map(|change| change.base_coverage),
            fit: change.as_ref().map_or(&Fit::Exact, |change| &change.fit),
            files: files.into_iter().flatten().filter(|file| rules.covers(&file.path)).collect(),
            peak: change.as_ref().and_then(|change| change.peaks.get(&peak_name)).copied(),
            patch_allowance: rules.patch_allowance,
        };
        for (gate, bound) in rules.gates.iter() {
            let check = scope.check(gate, &rules, gate.judge(bound, &measured));
            findings.add_check(&check, gate, &measured.files, summary.measure);
            checks.push(check);
        }
        if rules.gates.has(&Gate::MAX_BELOW_PEAK) {
            peaks.insert(peak_name, best(&measured));
        }
    }
    let judgement = findings.finish();
    let change = change.map(|change| change.finish(judgement));
    Decision { checks, peaks, change }
}

/// The higher of a scope's totals and its peak so far.
fn best(measured: &Measured) -> Totals {
    let peak = measured.peak.unwrap_or_else(|| measured.base_totals());
    let change = Points::change(peak.headline(measured.measure), measured.totals.headline(measured.measure));
    if change.is_some_and(Points::is_negative) { peak } else { measured.totals }
}
