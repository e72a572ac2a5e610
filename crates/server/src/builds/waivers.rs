//! Carrying a head's waiver to the builds that merge it.

use coverline_core::faults::Faults;
use coverline_core::figures::Figures;
use coverline_core::{Sha, TextDigest};
use coverline_store::builds::FullBuild;
use coverline_store::waivers;

use crate::app::App;
use crate::app::error::Result;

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
    Ok(candidates.into_iter().find(|(_, waived)| faults.are_among(waived)).map(|(head, _)| head))
}

pub async fn faults(app: &App, full: &FullBuild, figures: &Figures) -> Result<Faults> {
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
