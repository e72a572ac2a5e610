//! When each gate passes, and the line in which it explains itself.

use super::CheckState;
use crate::count::Measure;
use crate::explain::{list, plural};
use crate::judge::{BaseCoverage, Fit, Judged, JudgedFile, JudgedLine, LineKind};
use crate::mutants::MutantOutcome;
use crate::percent::{Limit, Points};
use crate::{Count, Totals};

/// A scope's figures.
pub(crate) struct Measured<'a> {
    pub measure: Measure,
    pub totals: Totals,
    /// `None` with no base.
    pub base: Option<BaseCoverage>,
    pub fit: &'a Fit,
    /// Its files that differ from the base.
    pub files: Vec<&'a JudgedFile>,
    pub peak: Option<Totals>,
    pub patch_allowance: u64,
    pub has_mutation_report: bool,
}

pub(super) type Ruling = (CheckState, String);

impl Measured<'_> {
    fn sum(&self, part: fn(&JudgedFile) -> Totals) -> Totals {
        self.files.iter().copied().map(part).sum()
    }

    pub fn base_totals(&self) -> Totals {
        self.totals + self.sum(|file| file.before) - self.sum(|file| file.now)
    }

    fn judged(&self) -> Judged {
        Judged::of(self.files.iter().copied())
    }

    fn count(&self, is_counted: impl Fn(&JudgedLine) -> bool) -> u64 {
        self.files.iter().flat_map(|file| &file.lines).filter(|line| is_counted(line)).count() as u64
    }

    fn leaving_out(&self, is_counted: fn(&JudgedLine) -> bool) -> String {
        leaving_out(self.count(|line| is_counted(line) && line.excuse.is_some()))
    }

    /// A pass becomes an error if a file whose lines could not be followed has misses in `part` of its totals.
    fn rule_on_known_text(&self, passed: bool, summary: String, part: impl Fn(Totals) -> Count) -> Ruling {
        let unknown = self.files.iter().filter(|file| file.is_unknown && part(file.now).missed() > 0);
        let paths = list(unknown.map(|file| &file.path));
        if !passed || paths.is_empty() {
            return (state(passed), summary);
        }
        let remedy = "Upload with `coverline upload`, connect the repository's forge, or add the file to `ignore`";
        (CheckState::Error, format!("Cannot compare {paths}: its text is unknown, and it has missed code. {remedy}"))
    }
}

fn state(passed: bool) -> CheckState {
    if passed { CheckState::Passed } else { CheckState::Failed }
}

fn leaving_out(excused_lines: u64) -> String {
    if excused_lines == 0 { String::new() } else { format!(", leaving out {}", plural(excused_lines, "excused line")) }
}

pub(super) fn min_total(limit: Limit, measured: &Measured) -> Ruling {
    min_share(limit, measured, ("Coverage", "relevant lines"), |totals| totals.headline(measured.measure))
}

pub(super) fn min_branches(limit: Limit, measured: &Measured) -> Ruling {
    min_share(limit, measured, ("Branch coverage", "branches"), |totals| totals.branches)
}

pub(super) fn min_functions(limit: Limit, measured: &Measured) -> Ruling {
    min_share(limit, measured, ("Function coverage", "functions"), |totals| totals.functions)
}

fn min_share(
    limit: Limit,
    measured: &Measured,
    (figure, things): (&str, &str),
    part: impl Fn(Totals) -> Count,
) -> Ruling {
    let left_out = part(measured.sum(|file| file.flaky_or_absent));
    let Some(share) = Points::of(part(measured.totals) - left_out) else {
        return (CheckState::Skipped, format!("There are no {things}"));
    };
    let excused = match left_out.total {
        0 => String::new(),
        count => format!(", leaving out {count} excused as flaky or absent"),
    };
    let summary = format!("{figure} is {}%{excused}; the minimum is {limit}%", share.magnitude_beside(limit));
    (state(share.at_least(limit)), summary)
}

pub(super) fn max_drop(limit: Limit, measured: &Measured) -> Ruling {
    let headline = |totals: Totals| totals.headline(measured.measure);
    let change = |before, now| Points::change(headline(before), headline(now));
    let (before, now) = (measured.base_totals(), measured.totals);
    let Some(plain) = change(before, now) else {
        return (CheckState::Skipped, "One side has no relevant lines".to_owned());
    };
    if !plain.is_negative() {
        return (CheckState::Passed, "Coverage did not fall".to_owned());
    }
    let kept_before = before - measured.sum(|file| file.blameless_before);
    let kept_now = now - measured.sum(|file| file.blameless_now);
    let is_spotless =
        measured.count(|line| line.finding().is_some()) == 0 && measured.files.iter().all(|file| !file.is_unknown);
    let nothing_to_blame = is_spotless || headline(kept_now).missed() == 0;
    let adjusted = if nothing_to_blame { Some(Points::ZERO) } else { change(kept_before, kept_now) };

    let fell = format!("Coverage fell by {} points", plain.magnitude_beside(limit));
    let blameless = "deleted, excused, newly measured or unmeasured lines";
    let summary = match adjusted.filter(|adjusted| adjusted.as_f64() > plain.as_f64()) {
        Some(adjusted) if !adjusted.is_negative() => format!("{fell}, all through {blameless}"),
        Some(adjusted) => {
            format!("{fell}, or {} without {blameless}; the limit is {limit}", adjusted.magnitude_beside(limit))
        }
        None => format!("{fell}; the limit is {limit}"),
    };
    // The plain fall needs no text, so a pass by that is certain.
    if plain.falls_at_most(limit) {
        return (CheckState::Passed, summary);
    }
    measured.rule_on_known_text(adjusted.is_some_and(|adjusted| adjusted.falls_at_most(limit)), summary, headline)
}

pub(super) fn max_below_peak(limit: Limit, measured: &Measured) -> Ruling {
    let peak = measured.peak.unwrap_or_else(|| measured.base_totals()).headline(measured.measure);
    let Some(gap) = Points::change(peak, measured.totals.headline(measured.measure)) else {
        return (CheckState::Skipped, "One side has no relevant lines".to_owned());
    };
    if !gap.is_negative() {
        return (CheckState::Passed, "Coverage is at its peak".to_owned());
    }
    let (points, peak) = (gap.magnitude_beside(limit), crate::percent::text(peak));
    let below = format!("Coverage is {points} points below its peak of {peak}");
    match max_drop(Limit::ZERO, measured) {
        _ if gap.falls_at_most(limit) => (CheckState::Passed, format!("{below}; the limit is {limit}")),
        (CheckState::Passed, _) => (CheckState::Passed, format!("{below}, but this change did not lower it")),
        error @ (CheckState::Error, _) => error,
        _ => (CheckState::Failed, format!("{below}; the limit is {limit}")),
    }
}

pub(super) fn min_patch(limit: Limit, measured: &Measured) -> Ruling {
    let (patch, allowance) = (measured.judged().patch, measured.patch_allowance);
    let excused = measured.leaving_out(JudgedLine::is_new);
    let Some(share) = Points::of(patch) else {
        return measured.rule_on_known_text(true, format!("No new line is relevant{excused}"), |totals| totals.lines);
    };
    let (met, allowed) = (share.at_least(limit), patch.missed() <= allowance);
    let summary = format!(
        "{} of {} covered ({}%){excused}; the minimum is {limit}%{}",
        patch.covered,
        plural(patch.total, "new line"),
        share.magnitude_beside(limit),
        if allowed && !met { format!(", but {} may be missed", plural(allowance, "line")) } else { String::new() }
    );
    measured.rule_on_known_text(met || allowed, summary, |totals| totals.lines)
}

pub(super) fn min_patch_branches(limit: Limit, measured: &Measured) -> Ruling {
    let Count { covered, total } = measured.judged().branches;
    let (passed, summary) = match Points::of(Count { covered, total }) {
        Some(share) => {
            let (noun, percent) = (if total == 1 { "branch" } else { "branches" }, share.magnitude_beside(limit));
            let taken = format!("{covered} of {total} {noun} on new lines taken ({percent}%)");
            (share.at_least(limit), format!("{taken}; the minimum is {limit}%"))
        }
        None => (true, "No new line has a branch".to_owned()),
    };
    measured.rule_on_known_text(passed, summary, |totals| totals.branches)
}

pub(super) fn max_untested(limit: u64, measured: &Measured) -> Ruling {
    let edited = measured.count(|line| line.already_untested);
    let added = measured.judged().patch.missed().saturating_sub(edited);
    let besides = match (edited, measured.base) {
        (0, _) => String::new(),
        (_, Some(BaseCoverage::Assumed)) => {
            format!(", besides {edited} edited, and taken to have been untested as the base's coverage is unknown")
        }
        _ => format!(", besides {edited} edited, already untested"),
    };
    let excused = measured.leaving_out(|line| line.is_new() && line.kind != LineKind::NewCovered);
    let summary = format!("{} added{besides}{excused}; the limit is {limit}", plural(added, "untested line"));
    measured.rule_on_known_text(added <= limit, summary, |totals| totals.lines)
}

pub(super) fn max_lost(limit: u64, measured: &Measured) -> Ruling {
    let (lost, excused) = (measured.judged().lost, measured.leaving_out(|line| line.kind == LineKind::Lost));
    let summary = format!("{} lost coverage{excused}; the limit is {limit}", plural(lost, "existing line"));
    measured.rule_on_known_text(lost <= limit, summary, |totals| totals.lines)
}

pub(super) fn max_survived(limit: u64, measured: &Measured) -> Ruling {
    if !measured.has_mutation_report {
        return (CheckState::Skipped, "There is no mutation report".to_owned());
    }
    let outcomes = || measured.files.iter().flat_map(|file| &file.mutants.outcomes);
    let [survived, killed, unreached] = [MutantOutcome::Survived, MutantOutcome::Killed, MutantOutcome::Unreached]
        .map(|wanted| outcomes().filter(|outcome| **outcome == wanted).count() as u64);
    let in_doubt = list(measured.files.iter().filter(|file| file.mutants.is_in_doubt).map(|file| &file.path));
    if survived <= limit && !in_doubt.is_empty() {
        let remedy = "Upload its source, connect the repository's forge, or add the file to `ignore`";
        let problem = format!("Cannot compare {in_doubt}: its text is unknown, and mutants survived in it");
        return (CheckState::Error, format!("{problem}. {remedy}"));
    }
    let tried = match survived + killed {
        0 => "No mutant was tried on a new line".to_owned(),
        tried => format!("{survived} of {} on new lines survived", plural(tried, "mutant")),
    };
    let besides = if unreached == 0 { String::new() } else { format!(", besides {unreached} that no test runs") };
    (state(survived <= limit), format!("{tried}{besides}; the limit is {limit}"))
}
