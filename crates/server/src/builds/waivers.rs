//! Carrying a head's waiver to the builds that merge it.

use coverline_core::compare::TextChange;
use coverline_core::faults::Faults;
use coverline_core::figures::Figures;
use coverline_core::{Sha, TextDigest};
use coverline_store::builds::FullBuild;
use coverline_store::waivers::{self, MergedHead};

use crate::app::App;
use crate::app::error::Result;

/// This many files are enough to tell two changes apart.
const MAX_EDITS: usize = 100;

/// The head whose waiver lets through all that is wrong with these figures of the build, if there is one.
pub async fn carried(app: &App, full: &FullBuild, figures: &Figures) -> Result<Option<Sha>> {
    if Faults::of_checks(&figures.checks) == Faults::default() {
        return Ok(None);
    }
    let candidates = waivers::of_merged_heads(app.store.pool(), full.build.id).await?;
    if candidates.is_empty() {
        return Ok(None);
    }
    let faults = faults(app, full, figures).await?;
    // Any commit can have the subject, and only equal findings or equal edits show that it has the waived change.
    let has_findings = faults != Faults::of_checks(&figures.checks);
    let edits = if has_findings { Faults::default() } else { edits(app, full, figures).await? };
    let holds = |merged: &MergedHead| {
        faults.are_among(&merged.faults) && (!merged.is_by_subject || edits.are_among(&merged.faults))
    };
    Ok(candidates.into_iter().find(holds).map(|merged| merged.head))
}

/// What a waiver of this build records.
pub async fn to_waive(app: &App, full: &FullBuild, figures: &Figures) -> Result<Faults> {
    let mut all = faults(app, full, figures).await?;
    all.0.extend(edits(app, full, figures).await?.0);
    Ok(all)
}

async fn edits(app: &App, full: &FullBuild, figures: &Figures) -> Result<Faults> {
    let (content, mut edits) = (app.content(full.repo.id), Faults::default());
    if let Some(comparison) = &figures.comparison {
        let details = content.details(comparison.details).await?;
        let edited: Vec<_> = details.files.iter().filter(|file| file.text != TextChange::Unchanged).collect();
        for change in edited.into_iter().take(MAX_EDITS) {
            let digest = content.file(figures.report, &change.path).await?.and_then(|file| file.text);
            edits.add_edit(change, content.text(full, digest).await?.as_deref());
        }
    }
    if edits == Faults::default() {
        edits.add_no_edit();
    }
    Ok(edits)
}

async fn faults(app: &App, full: &FullBuild, figures: &Figures) -> Result<Faults> {
    let content = app.content(full.repo.id);
    let mut faults = Faults::of_checks(&figures.checks);
    let Some(judgement) = figures.comparison.as_ref().and_then(|comparison| comparison.judgement) else {
        return Ok(faults);
    };
    let tree = match full.build.tree {
        Some(tree) => Some(content.tree(tree).await?),
        None => None,
    };
    for findings in content.judgement(judgement).await?.findings.chunk_by(|a, b| a.path == b.path) {
        let path = &findings[0].path;
        let measured = content.file(figures.report, path).await?.and_then(|file| file.text);
        let digest = measured.or_else(|| tree.as_ref()?.get(path).map(TextDigest::Git));
        faults.add_file(findings, content.text(full, digest).await?.as_deref());
    }
    Ok(faults)
}
