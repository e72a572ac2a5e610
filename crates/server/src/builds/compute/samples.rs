//! Sampling the paths of the jobs that version 0.1.0 stored with no sample.

use coverline_core::BuildId;
use coverline_core::life::{Job, PathSample};
use coverline_store::queue::Claim;
use coverline_store::{Durability, jobs};

use crate::app::App;
use crate::app::error::Result;
use crate::content::Files;

/// A sample is needed only where a re-run could replace one job by another.
pub fn are_lacking(jobs: &[Job]) -> bool {
    jobs.iter().any(|job| job.paths.is_none())
        && jobs.iter().any(|job| (&job.run, job.attempt) != (&jobs[0].run, jobs[0].attempt))
}

/// Reads the reports with no lock or connection held, and then has the build planned again.
pub async fn supply(app: &App, claim: Claim, jobs: &[Job]) -> Result<()> {
    let add = |sample: &mut PathSample, files: Files| {
        files.iter().for_each(|(path, _)| sample.add(path));
        Ok(())
    };
    let mut samples = Vec::new();
    for job in jobs.iter().filter(|job| job.paths.is_none()) {
        samples.push((job.id, app.content(claim.repo_id).fold_report(job.report, PathSample::default(), add).await?));
    }
    let mut tx = app.store.lock(claim.repo_id, Durability::Relaxed).await?;
    for (job, sample) in samples {
        jobs::set_paths(&mut tx, BuildId(claim.subject), job, &sample).await?;
    }
    super::put_off(tx, claim, Some(claim.run_at)).await
}
