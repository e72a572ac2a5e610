//! The gates. Each is one entry of [`Gate::ALL`], from which the settings, the API, the form and the checks all follow.

mod check;
mod chosen;
mod rules;

pub use self::check::{Check, CheckState, Scope};
pub use self::chosen::{Bound, Gates};
pub(crate) use self::rules::Measured;
use self::rules::Ruling;
use crate::count::Measure;
use crate::judge::{BaseCoverage, FindingKind, JudgedLine};
use crate::percent::Limit;

pub struct Gate {
    pub key: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
    pub needs: Needs,
    rule: Rule,
    counts: Counts,
}

/// What a gate cannot be judged without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Totals,
    /// The base's text, to tell which lines are new.
    Diff,
    BaseCoverage,
}

#[derive(Clone, Copy)]
enum Rule {
    /// Its limit is from 0 to 100.
    Points(fn(Limit, &Measured) -> Ruling),
    Count(fn(u64, &Measured) -> Ruling),
}

/// Which of the change's findings a gate holds against it.
#[derive(Clone, Copy)]
enum Counts {
    Nothing,
    NewLines,
    /// New lines, but for those that only replace untested ones.
    AddedLines,
    LostLines,
    Survivors,
    NewBranches,
    Branches,
    /// Whatever lowers the headline figure.
    Headline,
}

impl Gate {
    /// The keys of the gates that a new repository is advised to set to 0.
    pub const RECOMMENDED: [&str; 2] = ["max_untested", "max_lost"];

    pub const MAX_BELOW_PEAK: Self = Self {
        key: "max_below_peak",
        label: "Largest fall from the peak",
        hint: "Percentage points below the target branch's best since this was set.",
        needs: Needs::BaseCoverage,
        rule: Rule::Points(rules::max_below_peak),
        counts: Counts::Headline,
    };

    pub const MAX_SURVIVED: Self = Self {
        key: "max_survived",
        label: "Most surviving mutants",
        hint: "Faults on new and edited lines that no test noticed. It needs a mutation report.",
        needs: Needs::Diff,
        rule: Rule::Count(rules::max_survived),
        counts: Counts::Survivors,
    };

    /// In the order of a build's checks.
    pub const ALL: &[Self] = &[
        Self {
            key: "max_untested",
            label: "Most untested lines added",
            hint: "New lines that no test runs, less the untested ones that they replace.",
            needs: Needs::Diff,
            rule: Rule::Count(rules::max_untested),
            counts: Counts::AddedLines,
        },
        Self {
            key: "min_total",
            label: "Least total coverage",
            hint: "Percent of all relevant lines.",
            needs: Needs::Totals,
            rule: Rule::Points(rules::min_total),
            counts: Counts::Headline,
        },
        Self {
            key: "max_drop",
            label: "Largest drop",
            hint: "Percentage points, against the base.",
            needs: Needs::BaseCoverage,
            rule: Rule::Points(rules::max_drop),
            counts: Counts::Headline,
        },
        Self {
            key: "min_patch",
            label: "Least patch coverage",
            hint: "Percent of the new and edited lines.",
            needs: Needs::Diff,
            rule: Rule::Points(rules::min_patch),
            counts: Counts::NewLines,
        },
        Self {
            key: "max_lost",
            label: "Most lines lost",
            hint: "Unchanged lines that lose their coverage.",
            needs: Needs::BaseCoverage,
            rule: Rule::Count(rules::max_lost),
            counts: Counts::LostLines,
        },
        Self {
            key: "min_patch_branches",
            label: "Least patch branch coverage",
            hint: "Percent of the branches on new and edited lines.",
            needs: Needs::Diff,
            rule: Rule::Points(rules::min_patch_branches),
            counts: Counts::NewBranches,
        },
        Self {
            key: "min_branches",
            label: "Least branch coverage",
            hint: "Percent of all branches.",
            needs: Needs::Totals,
            rule: Rule::Points(rules::min_branches),
            counts: Counts::Branches,
        },
        Self {
            key: "min_functions",
            label: "Least function coverage",
            hint: "Percent of all functions.",
            needs: Needs::Totals,
            rule: Rule::Points(rules::min_functions),
            counts: Counts::Nothing,
        },
        Self::MAX_BELOW_PEAK,
        Self::MAX_SURVIVED,
    ];

    /// Whether its limit is a whole number, and not a percentage.
    pub fn is_count(&self) -> bool {
        matches!(self.rule, Rule::Count(_))
    }

    pub(crate) fn judge(&self, bound: Bound, measured: &Measured) -> Ruling {
        let skipped = |why: &str| (CheckState::Skipped, why.to_owned());
        let (state, summary) = match (self.needs, measured.base, self.rule, bound) {
            (Needs::Diff | Needs::BaseCoverage, None, ..) => return skipped("There is no base to compare with"),
            (Needs::BaseCoverage, Some(BaseCoverage::Assumed), ..) => return skipped("The base's coverage is unknown"),
            (.., Rule::Points(rule), Bound::Points(limit)) => rule(limit, measured),
            (.., Rule::Count(rule), Bound::Count(limit)) => rule(limit, measured),
            _ => return skipped("The limit is of the wrong kind"),
        };
        (state, if self.needs == Needs::Totals { summary } else { summary + measured.fit.note() })
    }

    pub(crate) fn counts(&self, line: &JudgedLine, measure: Measure) -> bool {
        let Some(kind) = line.finding() else { return false };
        let is_new = matches!(kind, FindingKind::NewMissed | FindingKind::Unreported);
        match self.counts {
            Counts::Survivors => kind == FindingKind::Survived,
            _ if kind == FindingKind::Survived => false,
            Counts::Nothing => false,
            Counts::NewLines => is_new,
            Counts::AddedLines => is_new && !line.already_untested,
            Counts::LostLines => kind == FindingKind::Lost,
            Counts::NewBranches => line.is_new() && line.branches.missed() > 0,
            Counts::Branches => line.branches.missed() > 0,
            Counts::Headline => !kind.is_branch() || measure == Measure::LinesAndBranches,
        }
    }
}
