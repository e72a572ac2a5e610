//! Every job of a build, whether or not it counts.

use coverline_core::figures::CountedJob;
use coverline_core::settings::Globs;
use coverline_core::{JobId, Totals};
use coverline_store::builds::FullBuild;
use coverline_store::jobs;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::content::Files;

pub struct BuildJob {
    pub job: CountedJob,
    /// A re-run has taken its place.
    pub is_replaced: bool,
    /// One of its flags has `counted = false`.
    pub is_uncounted: bool,
    /// `None` for a carried job.
    pub attempt: Option<i32>,
    pub warnings: Vec<String>,
}

impl From<CountedJob> for BuildJob {
    fn from(job: CountedJob) -> Self {
        Self { job, is_replaced: false, is_uncounted: false, attempt: None, warnings: Vec::new() }
    }
}

/// Its own in order of arrival, then the carried ones.
pub async fn all(app: &App, full: &FullBuild) -> Result<Vec<BuildJob>> {
    let mut jobs = Vec::new();
    for found in as_uploaded(app, full).await? {
        jobs.push(BuildJob { job: without_ignored(app, full, found.job).await?, ..found });
    }
    Ok(jobs)
}

/// The first `limit` of those that count, and how many more there are.
pub async fn counted(app: &App, full: &FullBuild, limit: usize) -> Result<(Vec<CountedJob>, usize)> {
    let (all, mut jobs) = (app.store.current_jobs(full).await?, Vec::new());
    let more = all.len().saturating_sub(limit);
    for job in all.into_iter().take(limit) {
        jobs.push(without_ignored(app, full, job).await?);
    }
    Ok((jobs, more))
}

pub async fn one(app: &App, full: &FullBuild, id: JobId) -> Result<BuildJob> {
    let found = as_uploaded(app, full).await?.into_iter().find(|found| found.job.id == id);
    let found = found.ok_or(Error::NotFound("job in this build"))?;
    Ok(BuildJob { job: without_ignored(app, full, found.job).await?, ..found })
}

/// A job's stored totals are of its whole report, because `ignore` can change after the upload.
pub async fn without_ignored(app: &App, full: &FullBuild, job: CountedJob) -> Result<CountedJob> {
    let (content, ignore) = (app.content(full.repo.id), &full.status.settings.ignore);
    if ignore.is_empty() || full.build.expired.is_some() {
        return Ok(job);
    }
    let add = |(files, totals, ignore): &mut (u64, Totals, Globs), chunk: Files| {
        for (_, file) in chunk.iter().filter(|(path, _)| !ignore.matches(path)) {
            *files += 1;
            *totals += file.totals();
        }
        Ok(())
    };
    let count = async {
        let (files, totals, _) = content.fold_report(job.report, (0, Totals::default(), ignore.clone()), add).await?;
        Ok(((files, totals), size_of::<Totals>()))
    };
    let (files, totals) = *content.derived(("job totals", job.report, ignore.patterns()), count).await?;
    Ok(CountedJob { files, totals, ..job })
}

async fn as_uploaded(app: &App, full: &FullBuild) -> Result<Vec<BuildJob>> {
    let (carried, own): (Vec<_>, Vec<_>) =
        app.store.current_jobs(full).await?.into_iter().partition(|job| job.carried_from.is_some());
    let received = jobs::of_build(app.store.pool(), full.repo.id, full.build.id).await?;
    let uncounted = full.figures.as_ref().map_or(&[][..], |figures| &figures.uncounted_jobs);
    let received = received.into_iter().map(|job| {
        let is_uncounted = !full.status.settings.counts_job(job.flags());
        let is_among = |jobs: &[CountedJob]| jobs.iter().any(|other| other.id == job.id);
        let is_replaced = match is_uncounted {
            // One that is newer than all those in the figures has not been planned yet.
            true => !is_among(uncounted) && uncounted.iter().any(|other| other.id > job.id),
            false => !is_among(&own),
        };
        BuildJob { job: (&job).into(), is_replaced, is_uncounted, attempt: Some(job.attempt), warnings: job.warnings }
    });
    Ok(received.chain(carried.into_iter().map(BuildJob::from)).collect())
}
