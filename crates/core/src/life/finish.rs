//! Which run a finish call means. A wrong guess would give a verdict from half the jobs, so there is no guessing.

use std::collections::HashSet;

use super::{Job, Run};
use crate::{BuildId, Label};

/// A run that a finish call might mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "sql", derive(sqlx::FromRow))]
pub struct FinishTarget {
    pub build_id: BuildId,
    pub number: Option<Label>,
    pub is_open: bool,
}

/// `runs` are those of the call's commit if it sent one, and otherwise the repository's, newest first.
pub fn run_to_finish<'a>(
    runs: &'a [FinishTarget],
    number: Option<&Label>,
    by_commit: bool,
) -> Option<&'a FinishTarget> {
    let only = |wanted: &dyn Fn(&FinishTarget) -> bool| {
        let mut found = runs.iter().filter(|run| wanted(run));
        found.next().filter(|_| found.next().is_none())
    };
    match number {
        Some(number) => {
            let numbered = runs.iter().find(|run| run.number.as_ref() == Some(number));
            // Some clients number their finish call but not their jobs.
            numbered.or_else(|| only(&|run| by_commit && run.number.is_none()))
        }
        None if runs.iter().any(|run| run.is_open) => only(&|run| run.is_open),
        // The call is a repeat, or the jobs were not parallel.
        None => runs.first().filter(|_| by_commit),
    }
}

/// The open runs that the run numbered `finished` has done over: cancelled or half-failed pipelines, whose own finish
/// call will never come.
pub fn superseded_runs<'a>(finished: Option<&Label>, runs: &'a [Run], jobs: &[Job]) -> Vec<&'a Run> {
    let Some(finished) = runs.iter().find(|run| run.number.as_ref() == finished) else { return Vec::new() };
    let done = Work::of(finished, jobs);
    let earlier = runs.iter().filter(|run| run.is_open() && run.started_at < finished.started_at);
    earlier.filter(|run| done.includes(&Work::of(run, jobs))).collect()
}

/// What a run has uploaded.
#[derive(Default)]
struct Work<'a> {
    jobs: usize,
    services: HashSet<&'a Option<Label>>,
    flags: HashSet<&'a Label>,
    names: HashSet<&'a Label>,
}

impl<'a> Work<'a> {
    fn of(run: &Run, jobs: &'a [Job]) -> Self {
        let mut work = Self::default();
        let mut seen = HashSet::new();
        for job in jobs.iter().filter(|job| job.run == run.number) {
            // Another attempt at a job is not one more job.
            if seen.insert((&job.flag, &job.name)) || job.attempt == 1 {
                work.jobs += job.legs.len().max(1);
            }
            work.services.insert(&job.service);
            work.flags.extend(job.flags());
            work.names.extend(&job.name);
        }
        work
    }

    fn includes(&self, other: &Self) -> bool {
        self.jobs >= other.jobs
            && self.services.is_superset(&other.services)
            && self.flags.is_superset(&other.flags)
            && self.names.is_superset(&other.names)
    }
}
