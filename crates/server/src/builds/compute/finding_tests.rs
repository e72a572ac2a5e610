//! Bringing a build's findings their tests. A build and a base that name no tests read nothing.

use coverline_core::Report;
use coverline_core::attachments::{self, AttachmentKind};
use coverline_core::compare::Details;
use coverline_core::figures::{CountedJob, Figures};
use coverline_core::judge::{Judgement, TestRun};

use super::plan::Planned;
use crate::app::App;
use crate::app::error::Result;
use crate::content::{Outlines, Unsaved};

/// Replaces the judgement that `figures` name, which is still in `unsaved`.
pub async fn name(
    app: &App,
    planned: &Planned,
    report: &Report,
    figures: &mut Figures,
    unsaved: &mut Unsaved,
) -> Result<()> {
    let (stored, jobs) = (&planned.inputs.stored, figures.jobs.as_slice());
    let (Some(base), Some(comparison)) = (planned.base_figures(), &mut figures.comparison) else { return Ok(()) };
    let has = |job: &CountedJob, kind| job.attachments.iter().any(|attachment| attachment.kind == kind);
    if !jobs.iter().chain(&base.jobs).any(|job| has(job, AttachmentKind::TestsByLine)) {
        return Ok(());
    }
    let Some(details) = unsaved.get(comparison.details).cloned() else { return Ok(()) };
    let Some(judgement) = comparison.judgement.and_then(|address| unsaved.take(address)) else { return Ok(()) };
    let (details, judgement) = app.cpu.run(move || (Details::decode(&details), Judgement::decode(&judgement))).await;
    let (details, mut judgement, content) = (details?, judgement?, app.content(stored.repo.id));

    let mut files = judgement.files_to_name_tests_in(&details.files);
    for (path, file) in &mut files {
        if let Some(base_path) = &file.lost_from {
            file.before = content.tests_of_file(&base.jobs, base_path).await?;
        }
        if let Some(coverage) = report.files.get(path).filter(|_| file.has_new_misses) {
            file.now = content.tests_of_file(jobs, path).await?;
            file.coverage = coverage.clone();
        }
    }
    let wanted = files.values().filter(|file| !file.now.0.is_empty()).filter_map(|file| file.coverage.text);
    let texts = content.texts(stored.build.text_scope(), &Vec::from_iter(wanted)).await?;
    files.values_mut().for_each(|file| file.text = file.coverage.text.and_then(|digest| texts.get(&digest).cloned()));
    let (mut names, mut results) = (Vec::new(), None);
    if files.values().any(|file| !file.before.0.is_empty()) {
        for (_, attachment) in attachments::of_kind(jobs, AttachmentKind::TestsByLine) {
            names.push(content.test_names(attachment.manifest).await?);
        }
        results = content.test_results(jobs).await?;
    }
    let has_all_results =
        jobs.iter().all(|job| !has(job, AttachmentKind::TestsByLine) || has(job, AttachmentKind::TestResults));
    let (outlines, mut pending) = (Outlines::new(app, stored.repo.id), std::mem::take(unsaved));
    let naming = app.cpu.run(move || {
        let run = TestRun {
            names: names.iter().map(|names| names.all()).collect(),
            results: results.as_ref(),
            has_all_results,
        };
        judgement.name_tests(&details.files, &files, &run, &|language, text, focus| outlines.of(language, text, focus));
        (Some(pending.add_judgement(&judgement)), pending)
    });
    (comparison.judgement, *unsaved) = naming.await;
    Ok(())
}
