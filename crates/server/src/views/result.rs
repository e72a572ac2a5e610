//! A build's stored result, in the form that pages, the API and comments all print.

use std::sync::Arc;

use coverline_core::judge::{BuildResult, ComparisonResult, Difference, Finding, Headline, Judgement};
use coverline_store::builds::{Build, FullBuild};

use crate::app::App;
use crate::app::error::Result;

pub fn headline(build: &Build) -> Headline {
    let headline = Headline::new(build.state, build.verdict(), build.summary.as_ref());
    Headline { coverage: build.imported_percent.or(headline.coverage), ..headline }
}

pub async fn of_build(app: &App, full: &FullBuild) -> Result<BuildResult> {
    let waiting = full.waiting().cloned();
    Ok(BuildResult {
        headline: headline(&full.build),
        awaited_flags: waiting.iter().flat_map(|waiting| waiting.flags.clone()).collect(),
        waiting,
        failure: full.failure().map(str::to_owned),
        warnings: full.status.warnings.clone(),
        comparison: comparison(app, full).await?,
        checks: full.checks(),
        waiver: full.build.needed_waiver().cloned(),
        tests: full.build.summary.as_ref().and_then(|summary| summary.tests),
        failed_tests: full.figures.iter().flat_map(|figures| figures.failed_tests.clone()).collect(),
    })
}

/// `None` with no base.
pub async fn comparison(app: &App, full: &FullBuild) -> Result<Option<ComparisonResult>> {
    let Some((stored, summary)) = full.comparison().zip(full.build.summary.as_ref()) else { return Ok(None) };
    let details = match stored.unreported_files {
        0 => Arc::default(),
        _ => app.content(full.repo.id).details(stored.details).await?,
    };
    let difference = Difference::new(summary, &stored.tally, stored.judged())
        .with_lists(&judgement(app, full).await?.escapes, &details.unreported_paths);
    Ok(Some(ComparisonResult { base: stored.base.clone().into(), difference }))
}

/// Empty with no base.
pub async fn judgement(app: &App, full: &FullBuild) -> Result<Arc<Judgement>> {
    let content = app.content(full.repo.id);
    let Some((comparison, figures)) = full.comparison().zip(full.figures.as_ref()) else { return Ok(Arc::default()) };
    if let Some(stored) = comparison.judgement {
        return content.judgement(stored).await;
    }
    let from_accounting = async {
        let details = content.details(comparison.details).await?;
        let (checks, settings) = (figures.checks.clone(), full.status.settings.clone());
        let judgement = app.cpu.run(move || Judgement::of_accounting(&details, &checks, &settings)).await;
        let bytes = (1 + figures.checks.len()) * judgement.findings.len() * 2 * size_of::<Finding>();
        Ok((judgement, bytes))
    };
    content.derived((full.build.id, comparison.details), from_accounting).await
}
