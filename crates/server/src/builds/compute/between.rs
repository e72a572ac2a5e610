//! Comparing any two reports, for someone who asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use coverline_core::compare::{Evidence, Excuses, Flips};
use coverline_core::figures::Figures;
use coverline_core::judge::{BaseCoverage, Change, Fit, JudgedChange, Peaks};
use coverline_store::builds::{Build, FullBuild};

use super::compare::{self, Comparer, ReportOf};
use crate::app::App;
use crate::app::error::Result;
use crate::content::Outlines;

/// Under the head's settings, with no gate and no history. With no base, every line is new.
pub async fn between(
    app: &App,
    base: Option<(&Build, &Figures)>,
    head: (&FullBuild, &Figures),
) -> Result<JudgedChange> {
    let (content, settings) = (app.content(head.0.repo.id), head.0.status.settings.clone());
    let evidence = Arc::new(match base {
        Some((base, _)) => compare::evidence(content, base, &head.0.build).await?,
        None => Evidence {
            tree_before: Some(Arc::default()),
            ..compare::evidence(content, &head.0.build, &head.0.build).await?
        },
    });
    let report = Arc::new(content.report(head.1.report).await?);
    let comparer = Comparer { app, build: &head.0.build, evidence, settings: &settings, forge: None };
    let whole = match base {
        Some((_, figures)) => comparer.pairing(figures.report, report, ReportOf::Build, None).await?.0,
        None => comparer.pairing_with_nothing(report).await?,
    };
    let (max_diff_lines, outlines) = (app.config.limits.diff_lines, Outlines::new(app, head.0.build.repo_id));
    let codeowners = content.codeowners(head.0).await?;
    let judging = app.cpu.run(move || {
        let excuses = Excuses { flips: &Flips::default(), without_absent_flags: None };
        let (flags, base_coverage, fit) = (BTreeMap::new(), BaseCoverage::Measured, Fit::Exact);
        let outliner = &|language, text: &[u8], focus: &_| outlines.of(language, text, focus);
        Change {
            whole,
            flags,
            excuses,
            base_coverage,
            fit,
            peaks: Peaks::new(),
            max_diff_lines,
            outliner,
            mutants: None,
            codeowners: &codeowners,
        }
        .without_gates(&settings)
    });
    Ok(judging.await)
}
