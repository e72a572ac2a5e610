//! Retries and re-runs. When in doubt a job adds: evicting a shard is worse than counting hits twice.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use chrono::TimeDelta;

use super::{Job, Run};
use crate::blob::Address;
use crate::figures::CountedJob;
use crate::upload::JobFacts;
use crate::{JobId, Label, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// A retry of a job that is already there.
    Repeat(JobId),
    /// Another leg of a matrix has sent the same data as this job.
    EqualLeg(JobId, Label),
    New {
        attempt: i32,
    },
}

/// `earlier` holds the jobs that the run already has. It may be left empty if none has `report` or an attempt above 1.
/// `finished_attempt` is the [run's](Run::finished_attempt).
pub fn admit(finished_attempt: Option<i32>, earlier: &[Job], facts: &JobFacts, report: Address) -> Admission {
    let in_slot = || {
        let slot = (&facts.flag, &facts.more_flags, &facts.name);
        earlier.iter().filter(move |job| (&job.flag, &job.more_flags, &job.name) == slot)
    };
    let mut equal = in_slot().filter(|job| job.report == report);
    let repeat_of = |job: &Job| match &facts.leg {
        Some(leg) if job.name.is_none() && !job.legs.is_empty() && !in_slot().any(|job| job.legs.contains(leg)) => {
            Admission::EqualLeg(job.id, leg.clone())
        }
        _ => Admission::Repeat(job.id),
    };
    if let Some(attempt) = facts.attempt {
        let attempt = i32::try_from(attempt.max(1)).unwrap_or(i32::MAX);
        return equal.find(|job| job.attempt == attempt).map_or(Admission::New { attempt }, repeat_of);
    }
    // Data that an earlier attempt had, and a later one replaced, is news again.
    let replaceable = facts.flag.is_some() || facts.name.is_some();
    let newest = in_slot().map(|job| job.attempt).max();
    if let Some(job) = equal.find(|job| !replaceable || Some(job.attempt) == newest) {
        return repeat_of(job);
    }
    let current = earlier.iter().map(|job| job.attempt).max().unwrap_or(1);
    let follows_finish = finished_attempt == Some(current);
    Admission::New { attempt: current.saturating_add(follows_finish.into()) }
}

/// The jobs that nothing has replaced, in the order given.
pub(super) fn surviving<'a>(jobs: &'a [Job], runs: &[Run], base: &[CountedJob], timeout: TimeDelta) -> Vec<&'a Job> {
    let mut by_flags: HashMap<_, Vec<_>> = HashMap::new();
    jobs.iter().for_each(|job| by_flags.entry((&job.flag, &job.more_flags)).or_default().push(job));
    let started = runs.iter().map(|run| (&run.number, run.started_at)).collect();
    let mut replaced = HashSet::new();
    for (flags, jobs) in by_flags {
        let in_base: Vec<_> = base.iter().filter(|job| (&job.flag, &job.more_flags) == flags).collect();
        let rivals = rivals(&jobs, &in_base, &started);
        let is_replaced = |old: &&Rival| rivals.iter().any(|new| new.replaces(old, timeout));
        replaced.extend(rivals.iter().filter(is_replaced).map(|old| old.job.id));
    }
    jobs.iter().filter(|job| !replaced.contains(&job.id)).collect()
}

/// One of a build's jobs that have the same flags.
struct Rival<'a> {
    job: &'a Job,
    run_started_at: Time,
    /// Whether its name, or with none its flag, is known to stand for one job only.
    is_identified: bool,
}

fn rivals<'a>(jobs: &[&'a Job], in_base: &[&CountedJob], started: &HashMap<&Option<Label>, Time>) -> Vec<Rival<'a>> {
    let uploads = || jobs.iter().flat_map(|job| std::iter::repeat_n(*job, job.legs.len().clamp(1, 2)));
    let sharded_runs: HashSet<_> = repeated(uploads().map(|job| (&job.run, job.attempt))).map(|(run, _)| run).collect();
    let shared_names: HashSet<_> =
        repeated(uploads().map(|job| ((&job.run, &job.name), job.attempt))).map(|(name, _)| name).collect();
    let is_sharded_in_base = in_base.iter().map(|job| job.uploads()).sum::<u64>() > 1;
    let is_identified = |job: &Job| match &job.name {
        Some(_) => !shared_names.contains(&(&job.run, &job.name)),
        None => job.flag.is_some() && !is_sharded_in_base && !sharded_runs.contains(&job.run),
    };
    let run_started_at = |job: &Job| started.get(&job.run).copied().unwrap_or(job.received_at);
    jobs.iter()
        .map(|job| Rival { job, run_started_at: run_started_at(job), is_identified: is_identified(job) })
        .collect()
}

impl Rival<'_> {
    fn replaces(&self, old: &Self, timeout: TimeDelta) -> bool {
        let (new_job, old_job) = (self.job, old.job);
        let is_later_attempt = new_job.attempt > old_job.attempt
            && self.is_identified
            && new_job.run == old_job.run
            && (new_job.name.is_none() || new_job.name == old_job.name);
        let is_later_run = || self.run_started_at - old.run_started_at > timeout && new_job.name == old_job.name;
        (is_later_attempt || is_later_run()) && measure_the_same_files(new_job, old_job)
    }
}

fn measure_the_same_files(a: &Job, b: &Job) -> bool {
    a.paths.as_ref().zip(b.paths.as_ref()).is_some_and(|(a, b)| a.is_mostly(b))
}

fn repeated<T: Copy + Eq + Hash>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    items.filter(move |&item| !seen.insert(item))
}
