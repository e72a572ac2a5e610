//! Setting aside the jobs of flags with `counted = false`, so that a build is planned as if they had never come.

use std::collections::HashSet;

use super::{Job, Run, reruns};
use crate::figures::CountedJob;
use crate::settings::Settings;
use crate::upload::Carry;

pub(super) struct Separated {
    pub counted_runs: Vec<Run>,
    pub counted_jobs: Vec<Job>,
    /// Those that no re-run has replaced, each with only its flags that do not count.
    pub uncounted: Vec<CountedJob>,
}

pub(super) fn separate(runs: &[Run], jobs: &[Job], settings: &Settings) -> Separated {
    let (counted_jobs, aside): (Vec<_>, Vec<_>) =
        jobs.iter().cloned().partition(|job| settings.counts_job(job.flags()));
    let numbers = |jobs: &[Job]| jobs.iter().map(|job| job.run.clone()).collect::<HashSet<_>>();
    let only_aside = &numbers(&aside) - &numbers(&counted_jobs);
    let counts =
        |run: &&Run| !only_aside.contains(&run.number) || run.nothing_to_measure || run.carry != Carry::Nothing;
    let narrowed = |job: &Job| {
        let mut flags = job.flags().filter(|flag| !settings.counts_flag(flag)).cloned();
        CountedJob { flag: flags.next(), more_flags: flags.collect(), ..job.into() }
    };
    let uncounted = reruns::surviving(&aside, runs, &[], settings.timeout()).into_iter().map(narrowed).collect();
    Separated { counted_runs: runs.iter().filter(counts).cloned().collect(), counted_jobs, uncounted }
}
