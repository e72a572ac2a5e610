//! A carried job is the base's, without any file known to have changed or gone.

use coverline_core::Report;
use coverline_core::compare::Evidence;
use coverline_core::figures::CountedJob;
use coverline_core::life::Carried;

use crate::app::error::Result;
use crate::content::{Content, Sources};

/// `own` is what the build's own jobs measured.
pub async fn carry(
    content: Content<'_>,
    Carried(job): &Carried,
    own: &Report,
    evidence: &Evidence,
) -> Result<CountedJob> {
    let mut report = content.report(job.report).await?;
    let files_before = report.files.len();
    report.files.retain(|path, file| {
        // The commits are asked first, because a job's digest also changes with the line ends of its checkout.
        let by_digest = || evidence.same_text(path, file.text, own.files.get(path).and_then(|file| file.text));
        !evidence.is_gone(path) && evidence.same_text(path, None, None).or_else(by_digest) != Some(false)
    });
    if report.files.len() == files_before {
        return Ok(job.clone());
    }
    let stored = content.save_report(report, Sources::default()).await?;
    Ok(CountedJob { report: stored.manifest, files: stored.files, totals: stored.totals, ..job.clone() })
}
