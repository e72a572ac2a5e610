//! Gathering a build's inputs, and deciding its state and whether there are figures to work out.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use coverline_core::Time;
use coverline_core::figures::Figures;
use coverline_core::life::{self, BuildState, Job, Plan, Progress, Run};
use coverline_core::settings::Settings;
use coverline_store::builds::results::{Inputs, NewFigures};
use coverline_store::builds::{Status, Trust};
use coverline_store::queue::{self, Priority};
use coverline_store::{Locked, jobs, runs};

use super::base::{self, Chosen};
use super::publish::Publication;
use super::{samples, settings};
use crate::app::error::Result;

const MAX_JOB_WARNINGS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// Totals of the jobs so far, with no comparison: half the jobs would only show losses that are not real.
    Totals,
    Verdict,
}

pub struct Planned {
    pub inputs: Inputs,
    pub base: Option<Chosen>,
    pub plan: Plan,
    pub need: Need,
    /// Lacks the figures that `need` calls for.
    pub publication: Publication,
}

impl Planned {
    pub fn settings(&self) -> &Settings {
        &self.publication.status.settings
    }

    pub fn base_figures(&self) -> Option<&Figures> {
        self.base.as_ref()?.build.figures.as_ref()
    }
}

pub enum Next {
    Compute(Box<Planned>),
    /// The base will wake the build.
    AwaitBase,
    /// See [`base::Racing`]. The transaction must be rolled back.
    AwaitUploads,
    SamplePaths(Vec<Job>),
}

pub async fn plan(tx: &mut Locked, inputs: Inputs, priority: Priority) -> Result<Next> {
    let build = inputs.stored.build.id;
    settings::pass_on_to_pull_requests(tx, &inputs).await?;
    let mut status = settings::resolve(tx, &inputs).await?;
    let Ok(base) = base::choose(tx, &inputs, &mut status.warnings).await? else { return Ok(Next::AwaitUploads) };
    if let Some(awaited) = base.as_ref().filter(|base| base.build.build.state == BuildState::Processing) {
        queue::hasten(tx, awaited.base.id, priority).await?;
        return Ok(Next::AwaitBase);
    }
    let repo = tx.repo;
    let (runs, jobs) = (runs::of_build(tx, build).await?, jobs::of_build(tx.db(), repo, build).await?);
    if samples::are_lacking(&jobs) {
        return Ok(Next::SamplePaths(jobs));
    }
    let base_figures = base.as_ref().and_then(|base| Some((base.base.id, base.build.figures.as_ref()?)));
    let plan = life::plan(&runs, &jobs, base_figures, &status.settings, tx.now);
    status.warnings.extend(plan.warnings.iter().cloned().chain(job_warnings(&jobs, &plan)));
    if inputs.stored.build.trust == Trust::Unverified {
        status.warnings.push("This build was uploaded without a token, so anyone could have sent it.".to_owned());
    }
    let (need, publication) = decide(&inputs, &plan, &runs, &jobs, status, tx.now);
    Ok(Next::Compute(Box::new(Planned { inputs, base, plan, need, publication })))
}

fn job_warnings(jobs: &[Job], plan: &Plan) -> impl Iterator<Item = String> {
    let counted: BTreeSet<_> = plan.own.iter().map(|job| job.id).collect();
    let warnings = jobs.iter().filter(|job| counted.contains(&job.id)).flat_map(|job| job.warnings.iter().cloned());
    warnings.collect::<BTreeSet<_>>().into_iter().take(MAX_JOB_WARNINGS)
}

fn decide(
    inputs: &Inputs,
    plan: &Plan,
    runs: &[Run],
    received: &[Job],
    status: Status,
    now: Time,
) -> (Need, Publication) {
    let mut publication =
        Publication { state: BuildState::Complete, status, figures: NewFigures::Keep, look_again: None };
    let jobs: Vec<_> = plan.jobs().cloned().collect();
    if jobs.is_empty() {
        publication.figures = NewFigures::Clear;
    }
    // The flags that do not count can be looked at, though the build is nobody's base and moves no badge.
    let without_jobs = if plan.uncounted.is_empty() { Need::Nothing } else { Need::Totals };
    if jobs.is_empty() && plan.progress == Progress::Ready {
        if !runs.iter().any(|run| run.nothing_to_measure) {
            publication.state = BuildState::Failed;
            publication.status.failure =
                Some("The build has no job of its own, and none could be carried forward.".to_owned());
        }
        return (without_jobs, publication);
    }
    if plan.progress == Progress::Ready && plan.carried.is_empty() && jobs.iter().all(|job| job.files == 0) {
        (publication.state, publication.figures) = (BuildState::Failed, NewFigures::Clear);
        publication.status.failure = Some("The build has a mutation report, and no job with coverage yet.".to_owned());
        return (Need::Nothing, publication);
    }
    // The last complete figures go on serving until there are new complete ones, but a deleted job must go at once.
    let is_outdated = counts_a_deleted_job(inputs, received);
    let keeps_figures = inputs.stored.build.completed && !is_outdated;
    let totals_if_new = match (jobs.is_empty(), keeps_figures) {
        (true, _) => without_jobs,
        (false, true) => Need::Nothing,
        (false, false) => Need::Totals,
    };
    let quiet_at = if is_outdated || jobs.is_empty() { now } else { plan.last_job_at + quiet_spell(jobs.len()) };
    publication.status.pending_jobs = Some(jobs);
    let need = match &plan.progress {
        Progress::Ready => Need::Verdict,
        Progress::Waiting(waiting) => {
            let totals_at = Some(quiet_at).filter(|&at| at > now && totals_if_new == Need::Totals);
            publication.state = BuildState::Open;
            publication.status.waiting = Some(waiting.clone());
            publication.look_again = waiting.until.into_iter().chain(totals_at).min();
            if totals_at.is_some() { Need::Nothing } else { totals_if_new }
        }
        Progress::Abandoned(waiting) => {
            let minutes = publication.status.settings.timeout_minutes.get();
            let unit = if minutes == 1.0 { "minute" } else { "minutes" };
            publication.state = BuildState::Incomplete;
            publication.status.failure =
                Some(format!("Gave up waiting for {} after {minutes} {unit}.", waiting.describe()));
            publication.status.waiting = Some(waiting.clone());
            totals_if_new
        }
    };
    (need, publication)
}

fn counts_a_deleted_job(inputs: &Inputs, received: &[Job]) -> bool {
    let remaining: BTreeSet<_> = received.iter().map(|job| job.id).collect();
    let mut counted = inputs.stored.figures.iter().flat_map(|figures| &figures.jobs);
    counted.any(|job| job.carried_from.is_none() && !remaining.contains(&job.id))
}

/// How long an open build must go without a job before its totals so far are worth working out.
fn quiet_spell(jobs: usize) -> TimeDelta {
    TimeDelta::seconds(2 + jobs.min(300) as i64)
}
