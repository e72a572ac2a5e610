//! Gates turn figures into checks. Each one explains itself in a line.

use serde::{Deserialize, Serialize};

use crate::compare::{Excuse, Tally};
use crate::count::Measure;
use crate::explain::plural;
use crate::percent::{Limit, Points};
use crate::settings::{Rules, Settings};
use crate::{Count, Label, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Passed,
    Failed,
    Pending,
    Skipped,
}

/// The part of a build that a gate looks at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case", tag = "kind", content = "name")]
pub enum Scope {
    Build,
    Flag(Label),
    Component(Label),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Check {
    /// The gate's key in the settings: `min_patch`, `flags.unit.min_patch`, `components.api.max_lost`.
    pub name: String,
    pub scope: Scope,
    pub state: CheckState,
    pub summary: String,
}

/// How far the base can be trusted to differ by this change alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// The base is not the pull request's own, so only the files that it changed were tallied.
    ChangedFilesOnly,
    /// The same, but its files are unknown, so all were.
    Approximate,
}

/// A scope's figures.
#[derive(Clone, Debug)]
pub struct Measured {
    pub measure: Measure,
    pub totals: Totals,
    /// Its excused lines, wherever they are.
    pub excused: Totals,
    pub change: Option<(Tally, Fit)>,
}

#[derive(Clone, Copy)]
enum Gate {
    MinTotal(Limit),
    MaxDrop(Limit),
    MinPatch { limit: Limit, allowance: u64 },
    MaxLost(u64),
}

type Outcome = (CheckState, String);

impl Scope {
    /// Every scope that the settings have rules for, the whole build first.
    pub fn all(settings: &Settings) -> Vec<(Self, Rules)> {
        let flags = settings.flags.iter().map(|(name, rules)| (Self::Flag(name.clone()), rules.clone()));
        let components = settings.components.iter().map(|(name, rules)| (Self::Component(name.clone()), rules.clone()));
        std::iter::once((Self::Build, settings.rules())).chain(flags).chain(components).collect()
    }

    pub fn judge(&self, rules: &Rules, measured: &Measured) -> Vec<Check> {
        self.checks(rules, |gate| gate.judge(measured))
    }

    /// The checks of a scope that has no figures to judge.
    pub fn unjudged(&self, rules: &Rules, state: CheckState, why: &str) -> Vec<Check> {
        self.checks(rules, |_| (state, why.to_owned()))
    }

    fn checks(&self, rules: &Rules, outcome: impl Fn(Gate) -> Outcome) -> Vec<Check> {
        let prefix = match self {
            Self::Build => String::new(),
            Self::Flag(name) => format!("flags.{name}."),
            Self::Component(name) => format!("components.{name}."),
        };
        let gates = [
            ("min_total", rules.min_total.map(Gate::MinTotal)),
            ("max_drop", rules.max_drop.map(Gate::MaxDrop)),
            ("min_patch", rules.min_patch.map(|limit| Gate::MinPatch { limit, allowance: rules.patch_allowance })),
            ("max_lost", rules.max_lost.map(Gate::MaxLost)),
        ];
        let check = |(key, gate): (&str, Option<Gate>)| {
            let (state, summary) = outcome(gate?);
            Some(Check { name: format!("{prefix}{key}"), scope: self.clone(), state, summary })
        };
        gates.into_iter().filter_map(check).collect()
    }
}

impl Gate {
    fn judge(self, measured: &Measured) -> Outcome {
        let comparing = |gate: &dyn Fn(&Tally) -> Outcome| {
            let Some((tally, fit)) = &measured.change else { return skipped("There is no base to compare with") };
            let (state, summary) = gate(tally);
            let note = match fit {
                Fit::Exact => "",
                Fit::ChangedFilesOnly => " (judging only the pull request's files)",
                Fit::Approximate => " (the base is approximate)",
            };
            (state, summary + note)
        };
        match self {
            Self::MinTotal(limit) => min_total(limit, measured),
            Self::MaxDrop(limit) => comparing(&|tally| max_drop(limit, measured, tally)),
            Self::MinPatch { limit, allowance } => comparing(&|tally| min_patch(limit, allowance, tally)),
            Self::MaxLost(limit) => comparing(&|tally| max_lost(limit, tally)),
        }
    }
}

fn skipped(why: &str) -> Outcome {
    (CheckState::Skipped, why.to_owned())
}

fn state(passed: bool) -> CheckState {
    if passed { CheckState::Passed } else { CheckState::Failed }
}

fn leaving_out(excused_lines: u64) -> String {
    if excused_lines == 0 { String::new() } else { format!(", leaving out {}", plural(excused_lines, "excused line")) }
}

fn min_total(limit: Limit, measured: &Measured) -> Outcome {
    let judged = (measured.totals - measured.excused).headline(measured.measure);
    let Some(coverage) = Points::of(judged) else { return skipped("There are no relevant lines") };
    let excused = leaving_out(measured.excused.lines.total);
    let summary = format!("Coverage is {}%{excused}; the minimum is {limit}%", coverage.magnitude_beside(limit));
    (state(coverage.at_least(limit)), summary)
}

fn max_drop(limit: Limit, measured: &Measured, tally: &Tally) -> Outcome {
    let change =
        |before: Totals, now: Totals| Points::change(before.headline(measured.measure), now.headline(measured.measure));
    let (before, now) = (tally.base_totals(measured.totals), measured.totals);
    let Some(plain) = change(before, now) else { return skipped("One side has no relevant lines") };
    if !plain.is_negative() {
        return (CheckState::Passed, "Coverage did not fall".to_owned());
    }
    let (kept_before, kept_now) = (before - tally.blameless_before, now - tally.blameless_now);
    let nothing_to_blame = kept_now.headline(measured.measure).total == 0;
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
    (state(plain.falls_at_most(limit) || adjusted.is_some_and(|adjusted| adjusted.falls_at_most(limit))), summary)
}

fn min_patch(limit: Limit, allowance: u64, tally: &Tally) -> Outcome {
    let Some(patch) = tally.patch() else { return skipped("The text of a changed file is unknown") };
    let moved = tally.excuse(Excuse::Moved);
    let judged = patch - Count::new(0, moved);
    let Some(coverage) = Points::of(judged) else {
        return (CheckState::Passed, format!("No new line is relevant{}", leaving_out(moved)));
    };
    let (met, allowed) = (coverage.at_least(limit), judged.missed() <= allowance);
    let summary = format!(
        "{} of {} covered ({}%){}; the minimum is {limit}%{}",
        judged.covered,
        plural(judged.total, "new line"),
        coverage.magnitude_beside(limit),
        leaving_out(moved),
        if allowed && !met { format!(", but {} may be missed", plural(allowance, "line")) } else { String::new() }
    );
    (state(met || allowed), summary)
}

fn max_lost(limit: u64, tally: &Tally) -> Outcome {
    let excused = tally.excuse(Excuse::Flaky) + tally.excuse(Excuse::Absent);
    let lost = tally.lost.lines.saturating_sub(excused);
    let unknown = match tally.unknown_files {
        0 => String::new(),
        files => format!(", not counting {} with unknown text", plural(files, "file")),
    };
    let summary = format!(
        "{} lost coverage{}{unknown}; the limit is {limit}",
        plural(lost, "existing line"),
        leaving_out(excused)
    );
    (state(lost <= limit), summary)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::tests::{compare, lines};

    fn check(rules: &str, before: &str, now: &str) -> (CheckState, String) {
        let tally = Tally::of(&compare(&vec![("a", lines(before))], &vec![("a", lines(now))]));
        let totals = Totals { lines: Count::of(lines(now).iter().filter_map(|line| line.1)), ..Totals::default() };
        let measured =
            Measured { measure: Measure::Lines, totals, excused: tally.excused, change: Some((tally, Fit::Exact)) };
        let check = Scope::Build.judge(&toml::from_str(rules).unwrap(), &measured).remove(0);
        (check.state, check.summary)
    }

    #[test]
    fn a_fall_counts_only_as_far_as_the_change_caused_it() {
        assert_eq!(check("max_drop = 0", "a=1 b=0 c=1 d=1", "a=1 b=0").0, CheckState::Passed);
        assert_eq!(check("max_drop = 0", "a=1 b=0 brace", "a=1 b=0 brace=0").0, CheckState::Passed);
        assert_eq!(check("max_drop = 0", "a=1 typo=0", "a=1 fixed=0").0, CheckState::Passed);
        assert_eq!(check("max_drop = 50", "a=1 b=1", "a=1 b=0").0, CheckState::Passed);
        let lost = check("max_drop = 49.9", "a=1 b=1", "a=1 b=0");
        assert_eq!(lost, (CheckState::Failed, "Coverage fell by 50 points; the limit is 49.9".to_owned()));
    }

    #[test]
    fn the_allowance_passes_a_tiny_change_only() {
        let rules = "min_patch = 80\npatch_allowance = 1";
        assert_eq!(check(rules, "a=1", "a=1 b=0").0, CheckState::Passed);
        let larger = check(rules, "a=1", "a=1 b=0 c=0 d=1");
        assert_eq!(larger, (CheckState::Failed, "1 of 3 new lines covered (33.33%); the minimum is 80%".to_owned()));
        assert_eq!(check("min_patch = 100", "a=1", "a=1 comment").0, CheckState::Passed);
    }

    #[test]
    fn a_comparing_gate_is_skipped_without_a_base() {
        let totals = Totals { lines: Count::new(1, 2), ..Totals::default() };
        let measured = Measured { measure: Measure::Lines, totals, excused: Totals::default(), change: None };
        let rules = toml::from_str("min_total = 50\nmax_lost = 0").unwrap();
        let checks = Scope::Flag(Label::parse("unit").unwrap()).judge(&rules, &measured);
        let states: Vec<_> = checks.iter().map(|check| (check.name.as_str(), check.state)).collect();
        assert_eq!(
            states,
            [("flags.unit.min_total", CheckState::Passed), ("flags.unit.max_lost", CheckState::Skipped)]
        );
    }
}
