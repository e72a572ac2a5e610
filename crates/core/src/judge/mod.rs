//! The one place that decides which lines count: from reports, texts and settings to checks and findings.
//!
//! The server and the command line both call [`judge`]. Pages, the API, comments, annotations and the terminal only
//! print what it gives.

mod finding_tests;
mod findings;
mod focus;
mod lines;
pub mod markdown;
mod markers;
mod result;
mod statements;
mod survivors;
mod syntax;
mod test_spelling;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use self::finding_tests::{FindingTests, TestFate, TestRun, TestedFile};
pub use self::findings::{Escape, EscapeKind, ExcusedLines, FileMarks, Finding, FindingKind, Judgement, Mark};
use self::focus::Outlines;
pub use self::lines::Judged;
pub(crate) use self::lines::{JudgedFile, JudgedLine, LineKind};
use self::markers::MarkerKind;
pub use self::result::{BuildResult, ComparedWith, ComparisonResult, Difference, FindingList, Headline, Patch};
use self::survivors::JudgedMutants;
use crate::codeowners::CodeOwners;
use crate::compare::{ComparedFile, Excuses, FileChange, Pairing, Tally};
use crate::explain::list;
use crate::figures::Summary;
use crate::gates::{Check, CheckState, Gate, Measured, Scope};
use crate::mutants::Mutants;
use crate::outline::Outliner;
use crate::percent::Points;
use crate::settings::Settings;
use crate::{Count, FileCoverage, GitBlobId, Label, Report, Team, Totals, parallel};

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
    pub outliner: Outliner<'a>,
    /// `None` with no mutation report.
    pub mutants: Option<&'a Mutants>,
    pub codeowners: &'a CodeOwners,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseCoverage {
    Measured,
    /// Only the base's text is known, and each line that the change removed is taken to have been missed.
    Assumed,
}

/// How far the base can be trusted to differ by this change alone.
#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    Exact,
    /// Other people's commits lie between the two, and the pull request changed these paths. Each has its text at the
    /// true merge base, if that is known.
    OwnPaths(HashMap<String, Option<Arc<[u8]>>>),
    /// The same, but the pull request's paths are unknown.
    Approximate,
    /// A push that merges other people's work in.
    Merge {
        /// The paths that differ from the commit that it merged, each with its text there if that is known.
        own: HashMap<String, Option<Arc<[u8]>>>,
        /// That commit's coverage of those files, and of the others in which the push covers less.
        merged: Report,
    },
}

impl Fit {
    /// `None` if every path counts as the change's own.
    fn own_paths(&self) -> Option<&HashMap<String, Option<Arc<[u8]>>>> {
        match self {
            Self::OwnPaths(own) | Self::Merge { own, .. } => Some(own),
            Self::Exact | Self::Approximate => None,
        }
    }

    fn merged_coverage(&self, path: &str) -> Option<&FileCoverage> {
        if let Self::Merge { merged, .. } = self { merged.files.get(path) } else { None }
    }

    /// Ends the summary of a comparing check.
    pub(crate) fn note(&self) -> &'static str {
        match self {
            Self::Exact => "",
            Self::OwnPaths(_) | Self::Merge { .. } => " (judging only this change's files)",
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
    /// The judged new lines of each file that has any, in order of path.
    pub patches: Vec<(String, Count)>,
    pub judgement: Judgement,
    /// The changed source files that no report mentions, in order.
    pub unreported_paths: Vec<String>,
    pub warnings: Vec<String>,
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
    has_mutation_report: bool,
    /// By path, for the files that have any.
    teams: HashMap<String, Vec<Team>>,
}

impl WeighedChange {
    fn new(change: Change, settings: &Settings) -> Self {
        let Change { whole, flags, excuses, base_coverage, fit, peaks, max_diff_lines, outliner, mutants, codeowners } =
            change;
        let weigh = |pairing: Pairing, excuses| {
            let compared = pairing.compare(excuses, max_diff_lines);
            let outlines = Outlines::new(outliner, &compared);
            let judged = parallel::map(&compared, |file| {
                let judged = JudgedFile::new(file, &fit, settings, &outlines);
                let Some(mutants) = mutants else { return judged };
                JudgedFile { mutants: JudgedMutants::new(&judged, file, mutants, &outlines), ..judged }
            });
            Weighed { judged, compared }
        };
        let of_one_flag = Excuses { without_absent_flags: None, ..excuses };
        let flags: BTreeMap<_, _> = flags.into_iter().map(|(flag, it)| (flag, weigh(it, of_one_flag))).collect();
        let whole = weigh(whole, excuses);
        let files = flags.values().chain([&whole]).flat_map(|weighed| &weighed.judged);
        let owned = files.map(|file| (&file.path, codeowners.teams_of(&file.path))).filter(|(_, it)| !it.is_empty());
        let teams = owned.map(|(path, teams)| (path.clone(), teams.into_iter().cloned().collect())).collect();
        Self { whole, flags, base_coverage, fit, peaks, has_mutation_report: mutants.is_some(), teams }
    }

    fn teams_of(&self, path: &str) -> &[Team] {
        self.teams.get(path).map_or(&[], Vec::as_slice)
    }

    fn finish(self, mut judgement: Judgement) -> JudgedChange {
        judgement.name_teams(|path| self.teams_of(path));
        let judged = Judged::of(&self.whole.judged);
        let patches = self.whole.judged.iter().map(|file| (&file.path, Judged::of([file]).patch));
        let patches = patches.filter(|(_, patch)| patch.total > 0).map(|(path, patch)| (path.clone(), patch)).collect();
        let unreported = self.whole.judged.iter().zip(&self.whole.compared).filter(|(file, _)| file.is_unreported);
        let unreported_paths = unreported.clone().map(|(file, _)| file.path.clone()).collect();
        judgement.unreported_texts = unreported
            .filter_map(|(file, compared)| Some((file.path.clone(), compared.now.as_ref()?.digest?)))
            .collect();
        if let Some(own) = self.fit.own_paths() {
            judgement.merge_base_texts = own.values().flatten().map(|text| GitBlobId::of(text)).collect();
        }
        let warnings = Vec::from_iter(unexplained_warning(&self.whole.judged));
        let files = self.whole.into_changes();
        let tally = Tally { excuses: judgement.excused_counts(), ..Tally::of(&files) };
        let flags = self.flags.into_iter().map(|(flag, weighed)| (flag, weighed.into_changes())).collect();
        JudgedChange { files, flags, tally, judged, patches, judgement, unreported_paths, warnings }
    }

    fn files(&self, scope: &Scope) -> Option<Vec<&JudgedFile>> {
        let all = self.whole.judged.iter();
        Some(match scope {
            Scope::Build | Scope::Component(_) => all.collect(),
            Scope::Team(team) => all.filter(|file| self.teams_of(&file.path).contains(team)).collect(),
            Scope::Flag(flag) => self.flags.get(flag)?.judged.iter().collect(),
        })
    }
}

impl Change<'_> {
    /// Its lines as the gates would see them, for a comparison that nothing depends on.
    pub fn without_gates(self, settings: &Settings) -> JudgedChange {
        let change = WeighedChange::new(self, settings);
        let judgement = findings::Collector::new(&change.whole.judged).finish();
        change.finish(judgement)
    }
}

/// `summary` has the totals of the build, and of its flags, components and teams.
pub fn judge(settings: &Settings, summary: &Summary, change: Option<Change>) -> Decision {
    let change = change.map(|change| WeighedChange::new(change, settings));
    let mut findings = findings::Collector::new(change.as_ref().map_or(&[], |change| &change.whole.judged));
    let has_mutation_report = change.as_ref().is_some_and(|change| change.has_mutation_report);
    let (mut checks, mut peaks) = (Vec::new(), Peaks::new());
    for (scope, rules) in Scope::all(settings) {
        let Some(totals) = summary.totals_of(&scope) else {
            checks.extend(scope.unjudged(&rules, CheckState::Skipped, scope.absence()));
            continue;
        };
        let files = change.as_ref().and_then(|change| change.files(&scope));
        let peak_name = scope.check_name(&Gate::MAX_BELOW_PEAK);
        let measured = Measured {
            measure: summary.measure,
            totals,
            base: files.as_ref().and(change.as_ref()).map(|change| change.base_coverage),
            fit: change.as_ref().map_or(&Fit::Exact, |change| &change.fit),
            files: files.into_iter().flatten().filter(|file| rules.covers(&file.path)).collect(),
            peak: change.as_ref().and_then(|change| change.peaks.get(&peak_name)).copied(),
            patch_allowance: rules.patch_allowance,
            has_mutation_report,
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
    let mut change = change.map(|change| change.finish(judgement));
    if let Some(change) = &mut change
        && has_mutation_report
        && !Scope::all(settings).iter().any(|(_, rules)| rules.gates.has(&Gate::MAX_SURVIVED))
    {
        change.warnings.push("The mutation report is not judged, because `max_survived` is not set.".to_owned());
    }
    Decision { checks, peaks, change }
}

fn unexplained_warning(files: &[JudgedFile]) -> Option<String> {
    let places = files.iter().flat_map(|file| {
        let unexplained = file.new_markers.iter().filter(|(_, kind)| *kind == MarkerKind::Unexplained);
        unexplained.map(|(line, _)| format!("{}:{line}", file.path))
    });
    let places = list(places);
    (!places.is_empty()).then(|| {
        format!(
            "`coverline: ignore` does nothing without a reason ({places}). Say after it why no test can run the code."
        )
    })
}

/// The higher of a scope's totals and its peak so far.
fn best(measured: &Measured) -> Totals {
    let peak = measured.peak.unwrap_or_else(|| measured.base_totals());
    let change = Points::change(peak.headline(measured.measure), measured.totals.headline(measured.measure));
    if change.is_some_and(Points::is_negative) { peak } else { measured.totals }
}
