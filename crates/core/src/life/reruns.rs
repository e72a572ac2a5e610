//! Retries and re-runs. When in doubt a job adds: evicting a shard is worse than counting hits twice.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::{Job, Run};
use crate::blob::Address;
use crate::figures::CountedJob;
use crate::upload::JobFacts;
use crate::{Label, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// A retry of a job that is already there.
    Repeat,
    New {
        attempt: i32,
    },
}

/// `earlier` holds the jobs that `run` already has.
pub fn admit(run: Option<&Run>, earlier: &[Job], facts: &JobFacts, report: Address) -> Admission {
    let in_slot = || earlier.iter().filter(|job| job.flag == facts.flag && job.name == facts.name);
    let mut equal = in_slot().filter(|job| job.report == report);
    if let Some(attempt) = facts.attempt {
        let attempt = i32::try_from(attempt.max(1)).unwrap_or(i32::MAX);
        return if equal.any(|job| job.attempt == attempt) { Admission::Repeat } else { Admission::New { attempt } };
    }
    // Data that an earlier attempt had, and a later one replaced, is news again.
    let replaceable = facts.flag.is_some() || facts.name.is_some();
    let newest = in_slot().map(|job| job.attempt).max();
    if equal.any(|job| !replaceable || Some(job.attempt) == newest) {
        return Admission::Repeat;
    }
    let current = earlier.iter().map(|job| job.attempt).max().unwrap_or(1);
    let follows_finish = run.is_some_and(|run| run.finished_attempt == Some(current));
    Admission::New { attempt: current.saturating_add(follows_finish.into()) }
}

/// The jobs that nothing has replaced.
pub(super) fn surviving<'a>(jobs: &'a [Job], runs: &[Run], base: &[CountedJob], timeout: TimeDelta) -> Vec<&'a Job> {
    let sharded_in_base = repeated(base.iter().filter_map(|job| job.flag.as_ref()));
    let sharded: HashSet<_> = repeated(jobs.iter().map(|job| (&job.run, &job.flag, job.attempt)))
        .into_iter()
        .map(|(run, flag, _)| (run, flag))
        .collect();
    let is_shard = |job: &Job, flag: &Label| sharded_in_base.contains(flag) || sharded.contains(&(&job.run, &job.flag));
    let started: HashMap<_, _> = runs.iter().map(|run| (&run.number, run.started_at)).collect();
    let start = |job: &Job| -> Time { started.get(&job.run).copied().unwrap_or(job.received_at) };

    let by_name = latest(jobs.iter().filter(|job| job.name.is_some()).map(|job| ((&job.run, &job.name), job.attempt)));
    let replacing =
        jobs.iter().filter(|job| job.name.is_none() && job.flag.as_ref().is_some_and(|f| !is_shard(job, f)));
    let by_flag = latest(replacing.map(|job| ((&job.run, &job.flag), job.attempt)));
    let by_run = latest(jobs.iter().map(|job| ((&job.flag, &job.name), start(job))));
    let replaced = |job: &Job| {
        by_name.get(&(&job.run, &job.name)).is_some_and(|&attempt| attempt > job.attempt)
            || by_flag.get(&(&job.run, &job.flag)).is_some_and(|&attempt| attempt > job.attempt)
            || by_run.get(&(&job.flag, &job.name)).is_some_and(|&newest| newest - start(job) > timeout)
    };
    jobs.iter().filter(|job| !replaced(job)).collect()
}

fn repeated<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> HashSet<T> {
    let mut seen = HashSet::new();
    items.filter(|&item| !seen.insert(item)).collect()
}

fn latest<K: Eq + std::hash::Hash, V: Copy + Ord>(items: impl Iterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut latest = HashMap::new();
    for (key, value) in items {
        latest.entry(key).and_modify(|known: &mut V| *known = value.max(*known)).or_insert(value);
    }
    latest
}
