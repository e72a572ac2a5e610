//! What a comment or a check run says of a build.

use coverline_core::figures::{Comparison, Summary, Verdict};
use coverline_core::judge::markdown::{self, Document, Site};
use coverline_store::builds::Trust;

use super::Subject;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::views::result;

/// Whether a reviewer would learn anything from a comment that the status does not tell.
pub async fn has_news(app: &App, Subject { full, verdict, .. }: &Subject) -> Result<bool> {
    let judgement = result::judgement(app, full).await?;
    let has_changes = full.figures.as_ref().is_some_and(|figures| match &figures.comparison {
        Some(Comparison { tally, unreported_files, .. }) => {
            tally.causes.values().sum::<u64>() + tally.unknown_files + unreported_files > 0
                || judgement.findings.len() + judgement.escapes.len() > 0
                || full.build.summary.as_ref().and_then(Summary::delta).is_some_and(|delta| !delta.is_zero())
        }
        None => true,
    });
    let has_failed_tests = full.figures.as_ref().is_some_and(|figures| !figures.failed_tests.is_empty());
    Ok(*verdict != Verdict::Passed || has_changes || has_failed_tests || !full.status.settings_problems.is_empty())
}

/// The headline, and the whole in Markdown.
pub async fn written(app: &App, Subject { full, verdict, .. }: &Subject) -> Result<(String, String)> {
    let (mut result, judgement) = (result::of_build(app, full).await?, result::judgement(app, full).await?);
    result.headline.verdict = *verdict;
    let build = &full.build;
    let document = Document {
        result: &result,
        findings: &judgement.findings,
        subject: if build.trust == Trust::Unverified { "Unverified build" } else { "Build" },
        commit: build.head(),
        site: Some(Site {
            build: build.id,
            build_url: &|id| app.build_url(id),
            source_url: &|path| format!("{}{}", app.public_url, links::source(build.id, path)),
        }),
    };
    Ok((markdown::headline(&result), document.render()))
}
