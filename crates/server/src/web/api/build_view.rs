//! A build as the API shows it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use coverline_core::base::Base;
use coverline_core::compare::{Cause, Excuse, FileCount, Tally};
use coverline_core::figures::{Comparison, CountedJob, Summary, Verdict, Waiver};
use coverline_core::gates::Check;
use coverline_core::life::{BuildState, Expiry, Waiting};
use coverline_core::percent::Points;
use coverline_core::{BranchName, BuildId, Count, JobId, Label, PullNumber, RepoId, Sha, Totals};
use coverline_store::builds::{Build, FullBuild, Trust};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::app::error::Result;

/// What a list says of each build.
#[derive(Serialize, ToSchema)]
pub struct BuildBrief {
    id: BuildId,
    repo_id: RepoId,
    url: String,
    /// The first run's number.
    number: Option<Label>,
    state: BuildState,
    verdict: Verdict,
    branch: Option<BranchName>,
    pull_request: Option<PullNumber>,
    /// The branch that the pull request is for.
    target: Option<BranchName>,
    /// The CI system.
    service: Option<Label>,
    /// False for a fork's upload that had no token.
    verified: bool,
    commit: CommitView,
    coverage: Option<f64>,
    /// In points, against the base.
    delta: Option<f64>,
    hits_per_line: Option<f64>,
    files: u64,
    #[serde(flatten)]
    totals: Totals,
    flags: BTreeMap<Label, Totals>,
    components: BTreeMap<Label, Totals>,
    created_at: DateTime<Utc>,
    /// The time of the latest upload or finish call.
    updated_at: DateTime<Utc>,
    computed_at: Option<DateTime<Utc>>,
    /// What retention has taken, if anything.
    expired: Option<Expiry>,
}

#[derive(Serialize, ToSchema)]
struct CommitView {
    /// What was tested.
    sha: Option<Sha>,
    /// The pull request's head, else the same.
    head_sha: Option<Sha>,
    message: Option<String>,
    committer: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct BuildView {
    #[serde(flatten)]
    brief: BuildBrief,
    awaited_flags: Vec<Label>,
    waiting: Option<Waiting>,
    /// Why the build is `failed` or `incomplete`.
    failure: Option<String>,
    warnings: Vec<String>,
    /// Those that count.
    jobs: Vec<JobView>,
    comparison: Option<ComparisonView>,
    checks: Vec<Check>,
    waiver: Option<Waiver>,
}

#[derive(Serialize, ToSchema)]
pub struct JobView {
    id: JobId,
    run: Option<Label>,
    /// The first of `flags`.
    flag: Option<Label>,
    /// Only an upload from one of Codecov's clients can have several.
    flags: Vec<Label>,
    name: Option<Label>,
    /// The build that ran it, if that is another.
    carried_from: Option<BuildId>,
    files: u64,
    #[serde(flatten)]
    totals: Totals,
    service: Option<Label>,
    ci_url: Option<String>,
    ran_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct ComparisonView {
    base: Base,
    #[serde(flatten)]
    difference: DifferenceView,
}

#[derive(Serialize, ToSchema)]
pub struct DifferenceView {
    /// The base's coverage, under this build's settings.
    base_coverage: Option<f64>,
    /// In points.
    delta: Option<f64>,
    /// Null if a changed file's text is unknown.
    patch: Option<PatchView>,
    lost: FileCount,
    changes: BTreeMap<Cause, u64>,
    excused: BTreeMap<Excuse, u64>,
    /// Files whose lines have no causes, because a text is unknown.
    unknown_files: u64,
    /// Changed source files that no report mentions.
    unreported_files: u64,
    uncovered_functions: u64,
}

#[derive(Serialize, ToSchema)]
struct PatchView {
    #[serde(flatten)]
    lines: Count,
    files: u64,
}

impl BuildBrief {
    pub fn new(app: &App, build: Build) -> Self {
        let summary = build.summary.as_ref();
        Self {
            id: build.id,
            repo_id: build.repo_id,
            url: app.build_url(build.id),
            state: build.state,
            verdict: build.verdict(),
            pull_request: build.pull_request,
            verified: build.trust == Trust::Verified,
            coverage: summary.and_then(|summary| summary.headline().percent()),
            delta: summary.and_then(Summary::delta).map(Points::as_f64),
            hits_per_line: summary.and_then(Summary::hits_per_line),
            files: summary.map_or(0, |summary| summary.files),
            totals: summary.map(|summary| summary.totals).unwrap_or_default(),
            flags: summary.map(|summary| summary.flags.clone()).unwrap_or_default(),
            components: summary.map(|summary| summary.components.clone()).unwrap_or_default(),
            created_at: build.created_at,
            updated_at: build.updated_at,
            computed_at: build.computed_at,
            expired: build.expired,
            commit: CommitView {
                head_sha: build.head().cloned(),
                sha: build.sha,
                message: build.message,
                committer: build.committer,
            },
            number: build.number,
            branch: build.branch,
            target: build.target,
            service: build.service,
        }
    }
}

impl BuildView {
    pub async fn load(app: &App, full: FullBuild) -> Result<Self> {
        let jobs = app.store.current_jobs(&full).await?.into_iter().map(JobView::from).collect();
        let (checks, waiting) = (full.checks(), full.waiting().cloned());
        let failure = full.failure().map(str::to_owned);
        let FullBuild { build, status, figures, .. } = full;
        let (waiver, summary) = (build.waiver.clone(), build.summary.clone());
        let brief = BuildBrief::new(app, build);
        Ok(Self {
            awaited_flags: waiting.iter().flat_map(|waiting| waiting.flags.clone()).collect(),
            comparison: figures.and_then(|figures| figures.comparison).zip(summary).map(
                |(Comparison { base, tally, unreported_files, .. }, summary)| ComparisonView {
                    base,
                    difference: DifferenceView::new(&summary, tally, unreported_files),
                },
            ),
            warnings: status.warnings,
            brief,
            waiting,
            failure,
            jobs,
            checks,
            waiver,
        })
    }
}

impl From<CountedJob> for JobView {
    fn from(job: CountedJob) -> Self {
        let flags = job.flags().cloned().collect();
        let CountedJob { id, run, flag, name, carried_from, files, totals, service, url, ran_at, .. } = job;
        Self { id, run, flag, flags, name, carried_from, files, totals, service, ci_url: url, ran_at }
    }
}

impl DifferenceView {
    pub fn new(summary: &Summary, tally: Tally, unreported_files: u64) -> Self {
        Self {
            base_coverage: summary.base_headline().and_then(Count::percent),
            delta: summary.delta().map(Points::as_f64),
            patch: tally.patch().map(|lines| PatchView { lines, files: tally.new.files }),
            lost: tally.lost,
            unknown_files: tally.unknown_files,
            unreported_files,
            uncovered_functions: tally.uncovered_functions,
            changes: tally.causes,
            excused: tally.excuses,
        }
    }
}
