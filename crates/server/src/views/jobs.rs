//! Every job of a build, whether or not it counts.

use coverline_core::JobId;
use coverline_core::figures::CountedJob;
use coverline_store::builds::FullBuild;
use coverline_store::jobs;

use crate::app::App;
use crate::app::error::{Error, Result};

pub struct BuildJob {
    pub job: CountedJob,
    /// A re-run has taken its place.
    pub is_replaced: bool,
    /// `None` for a carried job.
    pub attempt: Option<i32>,
    pub warnings: Vec<String>,
}

impl From<CountedJob> for BuildJob {
    fn from(job: CountedJob) -> Self {
        Self { job, is_replaced: false, attempt: None, warnings: Vec::new() }
    }
}

/// Its own in order of arrival, then the carried ones.
pub async fn all(app: &App, full: &FullBuild) -> Result<Vec<BuildJob>> {
    let (carried, own): (Vec<_>, Vec<_>) =
        app.store.current_jobs(full).await?.into_iter().partition(|job| job.carried_from.is_some());
    let received = jobs::of_build(app.store.pool(), full.repo.id, full.build.id).await?;
    let received = received.into_iter().map(|job| BuildJob {
        job: CountedJob::from(&job),
        is_replaced: !own.iter().any(|counted| counted.id == job.id),
        attempt: Some(job.attempt),
        warnings: job.warnings,
    });
    Ok(received.chain(carried.into_iter().map(BuildJob::from)).collect())
}

pub async fn one(app: &App, full: &FullBuild, id: JobId) -> Result<BuildJob> {
    all(app, full).await?.into_iter().find(|found| found.job.id == id).ok_or(Error::NotFound("job in this build"))
}
