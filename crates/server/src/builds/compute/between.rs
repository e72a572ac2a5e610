//! Comparing any two reports, for someone who asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use coverline_core::compare::{Excuses, Flips};
use coverline_core::figures::Figures;
use coverline_core::judge::{BaseCoverage, Change, Fit, JudgedChange, Peaks};
use coverline_store::builds::{Build, FullBuild};

use super::compare::{self, Comparer};
use crate::app::App;
use crate::app::error::Result;

/// Under the head's settings, with no gate and no history. Also gives the changed source files that no report mentions.
pub async fn between(
    app: &App,
    base: (&Build, &Figures),
    head: (&FullBuild, &Figures),
) -> Result<(JudgedChange, Vec<String>)> {
    let (content, ignore) = (app.content(head.0.repo.id), head.0.status.settings.ignore.clone());
    let evidence = Arc::new(compare::evidence(content, base.0, &head.0.build).await?);
    let report = Arc::new(content.report(head.1.report).await?);
    let comparer = Comparer { app, build: &head.0.build, evidence, ignore, forge: None };
    let (whole, _) = comparer.pairing(base.1.report, report.clone(), None).await?;
    let max_diff_lines = app.config.limits.diff_lines;
    let judging = app.cpu.run(move || {
        let excuses = Excuses { flips: &Flips::default(), without_absent_flags: None };
        let (flags, base_coverage, fit) = (BTreeMap::new(), BaseCoverage::Measured, Fit::Exact);
        Change { whole, flags, excuses, base_coverage, fit, peaks: Peaks::new(), max_diff_lines }.without_gates()
    });
    Ok((judging.await, comparer.unreported_paths(report).await))
}
