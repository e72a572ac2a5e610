//! From a build's runs, jobs, base and settings: the jobs that count, and whether to go on waiting.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::uncounted::{Separated, separate};
use super::{Job, Run, reruns};
use crate::explain::{list, plural};
use crate::figures::{CountedJob, Figures};
use crate::settings::Settings;
use crate::{BuildId, Label, Time};

/// What an open build is waiting for, or what an incomplete one waited for in vain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Waiting {
    /// Runs that have had no finish call.
    pub open_runs: Vec<Option<Label>>,
    pub flags: Vec<Label>,
    /// How many short of `expected_jobs` it is.
    pub jobs: u32,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting(Waiting),
    Ready,
    /// A run was still open at the timeout.
    Abandoned(Waiting),
}

/// A job of the base, before the files that changed are taken out of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Carried(pub CountedJob);

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub progress: Progress,
    pub own: Vec<CountedJob>,
    pub carried: Vec<Carried>,
    /// The jobs of flags with `counted = false`.
    pub uncounted: Vec<CountedJob>,
    /// For each flag, how many seconds after the build's first job it first came.
    pub delays: BTreeMap<Label, i64>,
    pub last_job_at: Time,
    /// It is ready only because the wait for a flag has timed out.
    pub lacks_flags: bool,
    pub warnings: Vec<String>,
}

pub fn plan(runs: &[Run], jobs: &[Job], base: Option<(BuildId, &Figures)>, settings: &Settings, now: Time) -> Plan {
    let Separated { counted_runs, counted_jobs, uncounted } = separate(runs, jobs, settings);
    let (runs, jobs) = (counted_runs.as_slice(), counted_jobs.as_slice());
    let base_jobs = base.map_or(&[][..], |(_, figures)| &figures.jobs);
    let surviving = reruns::surviving(jobs, runs, base_jobs, settings.timeout());
    let began = runs.iter().map(|run| run.started_at).min().unwrap_or(now);
    let mut plan = Plan {
        progress: Progress::Ready,
        own: surviving.iter().map(|job| CountedJob::from(*job)).collect(),
        carried: Vec::new(),
        uncounted,
        delays: delays(jobs),
        lacks_flags: false,
        last_job_at: jobs.iter().map(|job| job.received_at).max().unwrap_or(began),
        warnings: late_jobs_warning(jobs, began + settings.timeout()).into_iter().collect(),
    };
    if runs.is_empty() && !plan.uncounted.is_empty() {
        // Either way of ending the wait would give a verdict to a commit that nothing has tested.
        plan.progress = Progress::Waiting(Waiting { jobs: 1, ..Waiting::default() });
        plan.warnings.push("Only flags that do not count have come, so there is nothing to judge yet.".to_owned());
        return plan;
    }
    let mut waiting = Waiting { until: Some(plan.last_job_at + settings.timeout()), ..Waiting::default() };
    if let Some((base_id, base)) = base {
        let expired = plan.carry(runs, base_id, base, settings, began);
        waiting.flags = plan.awaited_flags(runs, base, settings).difference(&expired).cloned().collect();
        // Mutation jobs carried without any coverage would make a build of no lines, and a base that hides every loss.
        if plan.jobs().all(|job| job.files == 0) {
            plan.carried.clear();
        }
    }
    let counted = u32::try_from(plan.jobs().map(CountedJob::uploads).sum::<u64>()).unwrap_or(u32::MAX);
    waiting.jobs = settings.expected_jobs.unwrap_or(0).saturating_sub(counted);
    // A run whose every job was replaced or deleted has nothing left to finish, unless the build has no other job.
    let matters = |run: &Run| jobs.is_empty() || surviving.iter().any(|job| job.run == run.number);
    let open = runs.iter().filter(|run| run.is_open() && matters(run));
    waiting.open_runs = open.map(|run| run.number.clone()).collect();
    let was_finished_empty = counted == 0 && runs.iter().any(|run| run.finished_attempt.is_some());
    if !was_finished_empty {
        plan.settle(waiting, now);
    }
    plan
}

impl Plan {
    pub fn jobs(&self) -> impl Iterator<Item = &CountedJob> {
        self.own.iter().chain(self.carried.iter().map(|carried| &carried.0))
    }

    /// Returns the flags that were asked for but are too old.
    fn carry(
        &mut self,
        runs: &[Run],
        base_id: BuildId,
        base: &Figures,
        settings: &Settings,
        began: Time,
    ) -> BTreeSet<Label> {
        let mut expired = BTreeSet::new();
        let own: BTreeSet<_> = self.own.iter().flat_map(CountedJob::flags).collect();
        let asker = |flag: &Label| runs.iter().find(|run| run.carry.includes(flag));
        let is_wanted = |flag: &&Label| {
            let by_setting = !self.own.is_empty() && settings.carryforward.includes(flag);
            !own.contains(flag) && (by_setting || asker(flag).is_some())
        };
        for job in base.jobs.iter().filter(|job| settings.counts_job(job.flags())) {
            let flags: Vec<_> = job.flags().filter(is_wanted).cloned().collect();
            let Some((flag, more_flags)) = flags.split_first() else { continue };
            if base.jobs_expired || began - job.ran_at > settings.max_carried_age() {
                expired.extend(flags);
                continue;
            }
            self.delays.extend(flags.iter().map(|flag| (flag.clone(), base.delays.get(flag).copied().unwrap_or(0))));
            self.carried.push(Carried(CountedJob {
                run: asker(flag).map_or(&job.run, |run| &run.number).clone(),
                flag: Some(flag.clone()),
                more_flags: more_flags.to_vec(),
                carried_from: job.carried_from.or(Some(base_id)),
                ..job.clone()
            }));
        }
        if !expired.is_empty() {
            let days = settings.carryforward_max_days.get();
            let why =
                if base.jobs_expired { "having expired".to_owned() } else { format!("being older than {days} days") };
            self.warnings.push(format!("Not carried forward, {why}: {}.", list(&expired)));
        }
        expired
    }

    fn awaited_flags(&self, runs: &[Run], base: &Figures, settings: &Settings) -> BTreeSet<Label> {
        let timeout = settings.timeout();
        let present: BTreeSet<_> = self.jobs().flat_map(CountedJob::flags).collect();
        let is_finished =
            |number: &Option<Label>| runs.iter().any(|run| run.number == *number && run.finished_attempt.is_some());
        let finished: BTreeSet<_> =
            self.jobs().filter(|job| is_finished(&job.run)).flat_map(CountedJob::parts).collect();
        let shares_a_flag = |job: &&CountedJob| job.parts().any(|flag| finished.contains(&flag));
        let spoken_for: BTreeSet<_> = base.jobs.iter().filter(shares_a_flag).map(|job| &job.run).collect();
        let released: BTreeSet<_> =
            base.jobs.iter().filter(|job| spoken_for.contains(&job.run)).flat_map(CountedJob::flags).collect();
        let is_prompt = |flag: &&Label| TimeDelta::seconds(base.delays.get(*flag).copied().unwrap_or(0)) <= timeout;
        // A flag that only the `carryforward` setting kept alive is retired by taking it out of that setting.
        let own_runs: BTreeSet<_> =
            base.jobs.iter().filter(|job| job.carried_from.is_none()).map(|job| &job.run).collect();
        let is_live = |job: &&CountedJob| own_runs.is_empty() || own_runs.contains(&job.run);
        let of_base =
            base.jobs.iter().filter(is_live).filter(|job| settings.counts_job(job.flags())).flat_map(CountedJob::flags);
        of_base.filter(|flag| !present.contains(flag) && !released.contains(flag)).filter(is_prompt).cloned().collect()
    }

    fn settle(&mut self, waiting: Waiting, now: Time) {
        if waiting.open_runs.is_empty() && waiting.flags.is_empty() && waiting.jobs == 0 {
            return;
        }
        if waiting.until.is_some_and(|until| now < until) {
            self.progress = Progress::Waiting(waiting);
        } else if waiting.open_runs.is_empty() {
            self.lacks_flags = !waiting.flags.is_empty();
            self.warnings.push(format!("Completed at the timeout without {}.", waiting.describe()));
        } else {
            self.progress = Progress::Abandoned(waiting);
        }
    }
}

impl Waiting {
    /// "the finish call of run 17 and the flag windows"
    pub fn describe(&self) -> String {
        let runs = self.open_runs.iter().map(|number| match number {
            Some(number) => format!("the finish call of run {number}"),
            None => "the finish call".to_owned(),
        });
        let flags = (!self.flags.is_empty())
            .then(|| format!("the {} {}", if self.flags.len() == 1 { "flag" } else { "flags" }, list(&self.flags)));
        let jobs = (self.jobs > 0).then(|| plural(self.jobs.into(), "more job"));
        runs.chain(flags).chain(jobs).collect::<Vec<_>>().join(" and ")
    }
}

fn delays(jobs: &[Job]) -> BTreeMap<Label, i64> {
    let mut in_order: Vec<_> = jobs.iter().collect();
    in_order.sort_by_key(|job| job.received_at);
    let mut delays = BTreeMap::new();
    for job in &in_order {
        for flag in job.flags() {
            // Rounded up, so that a delay past the timeout never reads as within it.
            let waited = job.received_at - in_order[0].received_at;
            delays.entry(flag.clone()).or_insert(waited.num_seconds() + i64::from(waited.subsec_nanos() > 0));
        }
    }
    delays
}

/// A first late job with a flag of its own is no mistake: the next build will await that flag.
fn late_jobs_warning(jobs: &[Job], prompt_until: Time) -> Option<String> {
    let late: Vec<_> =
        jobs.iter().filter(|job| job.late && job.attempt == 1 && job.received_at <= prompt_until).collect();
    let has_own_flag = |job: &Job| {
        job.flags().any(|flag| jobs.iter().flat_map(Job::flags).filter(|other| *other == flag).count() == 1)
    };
    (late.len() > 1 || late.iter().any(|job| !has_own_flag(job))).then(|| {
        format!(
            "{} came after this build was complete, so an earlier verdict saw only part of it. Upload with \
             `--parallel` and call `coverline finish`, or give each job its own flag.",
            plural(late.len() as u64, "job")
        )
    })
}
