//! What is stored when a build is computed. Pages, the API and badges read nothing else.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::attachments::Attachment;
use crate::base::Base;
use crate::blob::Address;
use crate::compare::Tally;
use crate::count::Measure;
use crate::gates::{Check, CheckState, Scope};
use crate::judge::{Judged, Peaks};
use crate::life::{BuildState, Job};
use crate::percent::Points;
use crate::test_results::{FailedTest, TestCounts};
use crate::{BuildId, Count, JobId, Label, Sha, Team, Time, Totals};

/// The few figures that histories, charts and badges need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub measure: Measure,
    pub totals: Totals,
    pub files: u64,
    pub line_hits: u64,
    pub flags: BTreeMap<Label, Totals>,
    pub components: BTreeMap<Label, Totals>,
    pub teams: BTreeMap<Team, Totals>,
    /// The base's totals under this build's settings.
    pub base_totals: Option<Totals>,
    /// The judged new lines. `None` with no base, or if a changed file's text is unknown.
    pub patch: Option<Count>,
    pub any_check_failed: bool,
    pub any_check_in_error: bool,
    /// The head whose waiver lets all its findings through, where it is a merge of that head.
    pub waived_as: Option<Sha>,
    /// It completed at the timeout without one of its base's flags, so the badge stays on the base.
    pub lacks_flags: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
}

impl Summary {
    pub fn headline(&self) -> Count {
        self.totals.headline(self.measure)
    }

    pub fn verdict_of_checks(&self) -> Verdict {
        Verdict::worst(self.any_check_failed, self.any_check_in_error)
    }

    /// `None` if the build has no such flag, component or team.
    pub fn totals_of(&self, scope: &Scope) -> Option<Totals> {
        match scope {
            Scope::Build => Some(self.totals),
            Scope::Flag(flag) => self.flags.get(flag).copied(),
            Scope::Component(component) => self.components.get(component).copied(),
            Scope::Team(team) => self.teams.get(team).copied(),
        }
    }

    pub fn base_headline(&self) -> Option<Count> {
        self.base_totals.map(|totals| totals.headline(self.measure))
    }

    pub fn delta(&self) -> Option<Points> {
        Points::change(self.base_headline()?, self.headline())
    }

    /// `None` also for an imported build, whose hits are unknown.
    pub fn hits_per_line(&self) -> Option<f64> {
        let Count { total, covered } = self.totals.lines;
        (total > 0 && (self.line_hits > 0 || covered == 0)).then(|| self.line_hits as f64 / total as f64)
    }
}

/// The rest of a build's results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The merged report's manifest. It holds ignored files too, since a later build may not ignore them.
    pub report: Address,
    /// The manifest of the totals of each file that is not ignored.
    pub listing: Address,
    pub jobs: Vec<CountedJob>,
    /// Whether retention has taken the reports that `jobs` names.
    #[serde(default)]
    pub jobs_expired: bool,
    pub parts: Vec<Part>,
    /// The jobs of flags with `counted = false`. Neither they nor their parts are in `report`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted_jobs: Vec<CountedJob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted_parts: Vec<Part>,
    /// For each flag, how many seconds after the build's first job it first came.
    pub delays: BTreeMap<Label, i64>,
    pub comparison: Option<Comparison>,
    /// A [`crate::compare::Flips`] blob, if any line flipped lately.
    pub flips: Option<Address>,
    pub checks: Vec<Check>,
    /// For each `max_below_peak` check, the best totals of this build and those before it.
    #[serde(default)]
    pub peaks: Peaks,
    /// The first 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<FailedTest>,
    /// The [`crate::codeowners::CodeOwnersFile`] blobs that its teams are from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codeowners: Vec<Address>,
}

impl Figures {
    pub fn empty(report: Address, listing: Address) -> Self {
        Self {
            report,
            listing,
            jobs: Vec::new(),
            jobs_expired: false,
            parts: Vec::new(),
            uncounted_jobs: Vec::new(),
            uncounted_parts: Vec::new(),
            delays: BTreeMap::new(),
            comparison: None,
            flips: None,
            checks: Vec::new(),
            peaks: Peaks::new(),
            failed_tests: Vec::new(),
            codeowners: Vec::new(),
        }
    }

    /// With those that do not count.
    pub fn all_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().chain(&self.uncounted_parts)
    }

    /// The blobs that must be kept for as long as these figures are.
    pub fn roots(&self) -> Vec<Address> {
        let parts = self.all_parts().map(|part| part.report);
        let carried = self.jobs.iter().filter(|job| job.carried_from.is_some()).map(|job| job.report);
        let details = self.comparison.iter().flat_map(Comparison::roots).chain(self.codeowners.iter().copied());
        let jobs = self.jobs.iter().chain(&self.uncounted_jobs);
        let attached = jobs.flat_map(|job| &job.attachments).map(|attachment| attachment.manifest);
        let reports = [self.report, self.listing].into_iter().chain(parts).chain(carried);
        reports.chain(details).chain(self.flips).chain(attached).collect()
    }

    /// Whether a build based on these figures would get the same results from `other`.
    pub fn serves_as(&self, other: &Self) -> bool {
        (self.report, &self.jobs, &self.delays, self.flips) == (other.report, &other.jobs, &other.delays, other.flips)
            && self.peaks == other.peaks
    }
}

/// A job that counts towards a build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountedJob {
    pub id: JobId,
    pub run: Option<Label>,
    pub flag: Option<Label>,
    /// See [`crate::upload::JobFacts::more_flags`].
    #[serde(default)]
    pub more_flags: Vec<Label>,
    pub name: Option<Label>,
    /// How many other legs of a matrix sent the same data.
    #[serde(default)]
    pub equal_legs: u32,
    pub report: Address,
    pub files: u64,
    pub totals: Totals,
    pub ran_at: Time,
    pub service: Option<Label>,
    pub url: Option<String>,
    /// The build that ran it, if that is another.
    pub carried_from: Option<BuildId>,
    /// They last as long as the build's lines. A carried job has them whole, also for the files that it has lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

impl CountedJob {
    pub fn flags(&self) -> impl Iterator<Item = &Label> {
        self.flag.iter().chain(&self.more_flags)
    }

    /// The flag of each [`Part`] that it goes into.
    pub fn parts(&self) -> impl Iterator<Item = Option<&Label>> {
        std::iter::once(self.flag.as_ref()).chain(self.more_flags.iter().map(Some))
    }

    /// How much it counts towards `expected_jobs`.
    pub fn uploads(&self) -> u64 {
        1 + u64::from(self.equal_legs)
    }
}

impl From<&Job> for CountedJob {
    fn from(job: &Job) -> Self {
        Self {
            id: job.id,
            run: job.run.clone(),
            flag: job.flag.clone(),
            more_flags: job.more_flags.clone(),
            name: job.name.clone(),
            equal_legs: u32::try_from(job.legs.len().saturating_sub(1)).unwrap_or(u32::MAX),
            report: job.report,
            files: job.files.unsigned_abs(),
            totals: job.totals,
            ran_at: job.received_at,
            service: job.service.clone(),
            url: job.url.clone(),
            carried_from: None,
            attachments: job.attachments.clone(),
        }
    }
}

/// The merged jobs of one flag, or those with none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub flag: Option<Label>,
    /// The reports that went into it, sorted, so that a later job can be added without merging them again.
    pub inputs: Vec<Address>,
    pub report: Address,
    /// Some of the files whose text those reports disagree on.
    pub disputed_paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub base: Base,
    pub tally: Tally,
    /// How many changed source files no report mentions.
    pub unreported_files: u64,
    /// A [`crate::compare::Details`] blob.
    pub details: Address,
    /// The same for each flag that has a comparing gate.
    #[serde(default)]
    pub flag_details: BTreeMap<Label, Address>,
    /// `None` in a build of Coverline 0.1.0, as is `judgement`.
    pub judged: Option<Judged>,
    /// A [`crate::judge::Judgement`] blob.
    pub judgement: Option<Address>,
}

impl Comparison {
    pub fn judged(&self) -> Judged {
        self.judged.unwrap_or_else(|| Judged::of_tally(&self.tally))
    }

    fn roots(&self) -> impl Iterator<Item = Address> {
        [self.details].into_iter().chain(self.judgement).chain(self.flag_details.values().copied())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Pending,
    Waived,
    Error,
}

/// A maintainer's decision to let one commit through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Waiver {
    pub reason: String,
    pub by: String,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Time,
}

impl Verdict {
    /// `of_checks` is what the checks alone say.
    pub fn of(state: BuildState, of_checks: Self, waiver: Option<&Waiver>) -> Self {
        match state {
            BuildState::Open | BuildState::Processing => Self::Pending,
            BuildState::Incomplete | BuildState::Failed => Self::Error,
            BuildState::Complete if of_checks != Self::Passed && waiver.is_some() => Self::Waived,
            BuildState::Complete => of_checks,
        }
    }

    pub fn of_checks<'a>(checks: impl IntoIterator<Item = &'a Check> + Clone) -> Self {
        let any = |state| checks.clone().into_iter().any(|check| check.decides(state));
        Self::worst(any(CheckState::Failed), any(CheckState::Error))
    }

    fn worst(any_failed: bool, any_in_error: bool) -> Self {
        match (any_failed, any_in_error) {
            (true, _) => Self::Failed,
            (false, true) => Self::Error,
            (false, false) => Self::Passed,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Waived => "waived",
            Self::Error => "error",
        }
    }
}
