//! A build as the API and webhooks show it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use coverline_core::figures::{CountedJob, Summary, Verdict};
use coverline_core::import::Service;
use coverline_core::judge::{BuildResult, Headline};
use coverline_core::life::Expiry;
use coverline_core::{BranchName, BuildId, JobId, Label, PullNumber, RepoId, Sha, Team, Totals};
use coverline_store::builds::{Build, FullBuild, Trust};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::app::error::Result;
use crate::views::{jobs, result};

/// What a list says of each build.
#[derive(Serialize, ToSchema)]
pub struct BuildBrief {
    #[serde(flatten)]
    facts: BuildFacts,
    #[serde(flatten)]
    headline: Headline,
}

#[derive(Serialize, ToSchema)]
struct BuildFacts {
    id: BuildId,
    repo_id: RepoId,
    url: String,
    /// The first run's number.
    number: Option<Label>,
    branch: Option<BranchName>,
    pull_request: Option<PullNumber>,
    /// The branch that the pull request is for.
    target: Option<BranchName>,
    /// The CI system.
    service: Option<Label>,
    /// False for a fork's upload that had no token.
    verified: bool,
    commit: CommitView,
    hits_per_line: Option<f64>,
    files: u64,
    flags: BTreeMap<Label, Totals>,
    components: BTreeMap<Label, Totals>,
    /// From `CODEOWNERS`. A file counts for each of its teams.
    teams: BTreeMap<Team, Totals>,
    created_at: DateTime<Utc>,
    /// The time of the latest upload or finish call.
    updated_at: DateTime<Utc>,
    computed_at: Option<DateTime<Utc>>,
    /// What retention has taken, if anything.
    expired: Option<Expiry>,
    /// The service that its totals were imported from. Such a build has no lines, so `expired` is `lines`.
    imported_from: Option<Service>,
}

#[derive(Serialize, ToSchema)]
struct CommitView {
    /// What was tested.
    sha: Option<Sha>,
    /// The pull request's head, else the same.
    head_sha: Option<Sha>,
    message: Option<String>,
    author: Option<String>,
    committed_at: Option<DateTime<Utc>>,
    committer: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct BuildView {
    #[serde(flatten)]
    facts: BuildFacts,
    #[serde(flatten)]
    result: BuildResult,
    /// Those that count.
    jobs: Vec<JobView>,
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

impl BuildBrief {
    pub fn new(app: &App, build: Build) -> Self {
        Self { headline: result::headline(&build), facts: BuildFacts::new(app, build) }
    }
}

impl BuildFacts {
    fn new(app: &App, build: Build) -> Self {
        let summary = build.summary.as_ref();
        Self {
            id: build.id,
            repo_id: build.repo_id,
            url: app.build_url(build.id),
            pull_request: build.pull_request,
            verified: build.trust == Trust::Verified,
            hits_per_line: summary.and_then(Summary::hits_per_line),
            files: summary.map_or(0, |summary| summary.files),
            flags: summary.map(|summary| summary.flags.clone()).unwrap_or_default(),
            components: summary.map(|summary| summary.components.clone()).unwrap_or_default(),
            teams: summary.map(|summary| summary.teams.clone()).unwrap_or_default(),
            created_at: build.created_at,
            updated_at: build.updated_at,
            computed_at: build.computed_at,
            expired: build.expired,
            imported_from: build.imported_from,
            commit: CommitView {
                head_sha: build.head().cloned(),
                sha: build.sha,
                message: build.message,
                author: build.author,
                committed_at: build.committed_at,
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
    pub fn with_verdict(mut self, verdict: Verdict) -> Self {
        self.result.headline.verdict = verdict;
        self
    }

    pub async fn load(app: &App, full: FullBuild) -> Result<Self> {
        let jobs = jobs::counted(app, &full, usize::MAX).await?.0.into_iter().map(JobView::from).collect();
        let result = result::of_build(app, &full).await?;
        Ok(Self { facts: BuildFacts::new(app, full.build), result, jobs })
    }
}

impl From<CountedJob> for JobView {
    fn from(job: CountedJob) -> Self {
        let flags = job.flags().cloned().collect();
        let CountedJob { id, run, flag, name, carried_from, files, totals, service, url, ran_at, .. } = job;
        Self { id, run, flag, flags, name, carried_from, files, totals, service, ci_url: url, ran_at }
    }
}
