//! A build's result as JSON: what the API gives, and what the command line reads and prints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Escape, Finding, Judged};
use crate::base::{Base, BaseReason};
use crate::compare::{Cause, Excuse, FileCount, Tally};
use crate::count::Measure;
use crate::figures::{Summary, Verdict, Waiver};
use crate::gates::Check;
use crate::life::{BuildState, Waiting};
use crate::percent::Points;
use crate::test_results::{FailedTest, TestCounts};
use crate::{BuildId, Count, Label, Sha, Totals, explain};

/// The most escapes, and the most unreported paths, that a result lists.
const MAX_LISTED: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Headline {
    pub state: BuildState,
    pub verdict: Verdict,
    /// What `coverage` counts.
    #[serde(default)]
    pub measure: Measure,
    pub coverage: Option<f64>,
    /// In points, against the base.
    pub delta: Option<f64>,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Headline {
    pub fn new(state: BuildState, verdict: Verdict, summary: Option<&Summary>) -> Self {
        Self {
            state,
            verdict,
            measure: summary.map(|summary| summary.measure).unwrap_or_default(),
            coverage: summary.and_then(|summary| summary.headline().percent()),
            delta: summary.and_then(Summary::delta).map(Points::as_f64),
            totals: summary.map(|summary| summary.totals).unwrap_or_default(),
        }
    }

    pub fn count(&self) -> Count {
        self.totals.headline(self.measure)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BuildResult {
    #[serde(flatten)]
    pub headline: Headline,
    pub awaited_flags: Vec<Label>,
    pub waiting: Option<Waiting>,
    /// Why the build is `failed` or `incomplete`.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
    /// Null with no base.
    pub comparison: Option<ComparisonResult>,
    pub checks: Vec<Check>,
    pub waiver: Option<Waiver>,
    /// Null with no test results.
    #[serde(default)]
    pub tests: Option<TestCounts>,
    /// The first 100.
    #[serde(default)]
    pub failed_tests: Vec<FailedTest>,
}

impl BuildResult {
    /// `None` unless the build is complete: the figures that it has until then are not what is judged.
    pub fn judged_comparison(&self) -> Option<&ComparisonResult> {
        self.comparison.as_ref().filter(|_| self.headline.state == BuildState::Complete)
    }

    /// How many judged lines are lost.
    pub fn lost_lines(&self) -> u64 {
        self.judged_comparison().map_or(0, |comparison| comparison.difference.judged.lost)
    }

    pub fn delta(&self) -> Option<Points> {
        let base = self.comparison.as_ref()?.difference.base_totals;
        Points::change(base.headline(self.headline.measure), self.headline.count())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ComparisonResult {
    pub base: ComparedWith,
    #[serde(flatten)]
    pub difference: Difference,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Base))]
pub struct ComparedWith {
    /// Null where no server made the comparison.
    pub id: Option<BuildId>,
    pub sha: Option<Sha>,
    pub reason: BaseReason,
    /// For `ancestor`, how many commits lie between the ideal base and this one.
    pub commits_back: u32,
}

impl From<Base> for ComparedWith {
    fn from(Base { id, sha, reason, commits_back }: Base) -> Self {
        Self { id: Some(id), sha, reason, commits_back }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Difference {
    /// Under this build's settings, as is `base_coverage`.
    pub base_totals: Totals,
    pub base_coverage: Option<f64>,
    /// In points.
    pub delta: Option<f64>,
    /// The new lines as the reports have them. Null if a changed file's text is unknown.
    pub patch: Option<Patch>,
    pub lost: FileCount,
    pub changes: BTreeMap<Cause, u64>,
    pub excused: BTreeMap<Excuse, u64>,
    pub judged: Judged,
    /// The first 200.
    pub escapes: Vec<Escape>,
    /// Files whose lines have no causes, because a text is unknown.
    pub unknown_files: u64,
    /// Changed source files that no report mentions.
    pub unreported_files: u64,
    /// The first 200 of those.
    pub unreported_paths: Vec<String>,
    pub uncovered_functions: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Patch {
    #[serde(flatten)]
    pub lines: Count,
    pub files: u64,
}

impl Difference {
    pub fn new(summary: &Summary, tally: &Tally, judged: Judged) -> Self {
        Self {
            base_totals: summary.base_totals.unwrap_or_default(),
            base_coverage: summary.base_headline().and_then(Count::percent),
            delta: summary.delta().map(Points::as_f64),
            patch: tally.patch().map(|lines| Patch { lines, files: tally.new.files }),
            lost: tally.lost,
            changes: tally.causes.clone(),
            excused: Excuse::ALL.map(|excuse| (excuse, tally.excuse(excuse))).into(),
            judged,
            unknown_files: tally.unknown_files,
            uncovered_functions: tally.uncovered_functions,
            ..Self::default()
        }
    }

    pub fn with_lists(self, escapes: &[Escape], unreported_paths: &[String]) -> Self {
        Self {
            escapes: escapes.iter().take(MAX_LISTED).cloned().collect(),
            unreported_files: unreported_paths.len() as u64,
            unreported_paths: unreported_paths.iter().take(MAX_LISTED).cloned().collect(),
            ..self
        }
    }

    /// The judged patch, which is the headline.
    pub fn patch_sentence(&self) -> String {
        let Judged { patch, patch_files, unknown_files, .. } = self.judged;
        let (known, unknown) = (explain::patch(patch, patch_files), explain::plural(unknown_files, "file"));
        match (patch.total, unknown_files) {
            (_, 0) => known,
            (0, _) => format!("Patch coverage is unknown without the text of {unknown}"),
            _ => format!("{known}, not counting {unknown} with unknown text"),
        }
    }

    pub fn lost_sentence(&self) -> Option<String> {
        explain::lost(self.judged.lost, self.judged.lost_files)
    }
}

/// A page of findings, by path and line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FindingList {
    pub findings: Vec<Finding>,
    /// Pass it as `after` for the next page. Null on the last.
    pub next: Option<usize>,
}
