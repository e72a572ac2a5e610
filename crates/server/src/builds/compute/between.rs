//! Comparing any two reports, for someone who asks.

use std::sync::Arc;

use coverline_core::compare::Details;
use coverline_core::figures::Figures;
use coverline_store::builds::{Build, FullBuild};

use super::compare::{self, Comparer};
use crate::app::App;
use crate::app::error::Result;

/// Under the head's settings. Nothing is judged, so nothing is excused but moved lines.
pub async fn between(app: &App, base: (&Build, &Figures), head: (&FullBuild, &Figures)) -> Result<Details> {
    let (content, ignore) = (app.content(head.0.repo.id), &head.0.status.settings.ignore);
    let evidence = Arc::new(compare::evidence(content, base.0, &head.0.build).await?);
    let report = Arc::new(content.report(head.1.report).await?);
    let comparer =
        Comparer { app, build: &head.0.build, evidence, ignore: ignore.clone(), flips: Arc::default(), forge: None };
    comparer.details(base.1.report, report, None).await
}
