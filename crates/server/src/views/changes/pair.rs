//! Any two builds of a repository.

use std::sync::Arc;

use coverline_core::LimitExceeded;
use coverline_core::compare::{Details, FileChange, LineChange, Tally};
use coverline_core::figures::Summary;
use coverline_core::judge::{Difference, Finding, Judged, JudgedChange, Judgement};
use coverline_core::life::Expiry;
use coverline_store::builds::FullBuild;
use coverline_store::repos::Repo;
use serde::Serialize;

use super::Changes;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::compute;
use crate::views::build_names::find;

pub struct Pair {
    pub base: FullBuild,
    pub head: FullBuild,
}

struct Compared {
    details: Arc<Details>,
    judgement: Arc<Judgement>,
    tally: Tally,
    judged: Judged,
}

impl Pair {
    pub async fn named(app: &App, repo: &Repo, base: &str, head: &str) -> Result<Self> {
        Ok(Self { base: find(app, repo, base).await?, head: find(app, repo, head).await? })
    }

    pub async fn with_base(app: &App, head: &FullBuild, base: &str) -> Result<Self> {
        Ok(Self { base: find(app, &head.repo, base).await?, head: head.clone() })
    }

    pub async fn changes<'a>(&'a self, app: &'a App, viewer: &Viewer) -> Result<Changes<'a>> {
        let Self { base, head } = self;
        let results = |full: &'a FullBuild| {
            Error::if_expired(&full.build, Expiry::Lines)?;
            let lacking = || Error::Conflict(format!("Build {} has no figures to compare.", full.build.id));
            full.build.summary.as_ref().zip(full.figures.as_ref()).ok_or_else(lacking)
        };
        let ((_, base_figures), (summary, figures)) = (results(base)?, results(head)?);
        let is_its_base = figures.comparison.as_ref().is_some_and(|found| found.base.id == base.build.id);
        if is_its_base && let Some(stored) = Changes::of_build(app, head).await? {
            return Ok(stored);
        }
        let compare = async {
            let change = compute::between(app, Some((&base.build, base_figures)), (head, figures)).await?;
            let JudgedChange { files, tally, judged, judgement, unreported_paths, .. } = change;
            let details = Details { files, unreported_paths };
            let bytes = size(&details) + judgement.findings.len() * 2 * size_of::<Finding>();
            Ok((Compared { details: details.into(), judgement: judgement.into(), tally, judged }, bytes))
        };
        let compared = compare_in_turn(app, viewer, &[base, head], self.version(), compare).await?;
        let Compared { details, judgement, tally, judged } = &*compared;
        let base_totals = Some(tally.base_totals(summary.totals));
        let summary = Summary { base_totals, patch: judged.known_patch(), ..summary.clone() };
        Ok(Changes {
            app,
            head,
            difference: Difference::new(&summary, tally, *judged)
                .with_lists(&judgement.escapes, &details.unreported_paths),
            summary,
            judgement: judgement.clone(),
            chosen_base: Some(base.build.id),
            check: None,
            details: details.clone(),
            report: figures.report,
        })
    }

    /// Changes whenever the comparison could.
    pub fn version(&self) -> impl Serialize + Send + use<> {
        [&self.base, &self.head].map(|full| (full.build.id, full.build.computed_at))
    }
}

/// Makes a value that takes comparing `builds`, within the viewer's limit and one at a time, and keeps it by `version`.
pub async fn compare_in_turn<T: Send + Sync + 'static>(
    app: &App,
    viewer: &Viewer,
    builds: &[&FullBuild],
    version: impl Serialize,
    compare: impl Future<Output = Result<(T, usize)>>,
) -> Result<Arc<T>> {
    let turns = match viewer {
        Viewer::Stranger | Viewer::Uploader(_) => {
            let summaries = builds.iter().filter_map(|full| full.build.summary.as_ref());
            let lines = summaries.map(|summary| summary.totals.lines.total).max().unwrap_or(0);
            let what = "the number of relevant lines in a build that is compared without signing in";
            LimitExceeded::check(what, "compare_lines", lines, app.config.limits.compare_lines)?;
            &app.capacity.comparing.strangers
        }
        _ => &app.capacity.comparing.others,
    };
    let content = app.content(builds.first().ok_or(Error::NotFound("build"))?.repo.id);
    if let Some(known) = content.already_derived(&version)? {
        return Ok(known);
    }
    let _turn = turns.lock().await;
    content.derived(version, compare).await
}

fn size(details: &Details) -> usize {
    let of_file = |file: &FileChange| 2 * size_of::<FileChange>() + file.lines.len() * size_of::<LineChange>();
    details.files.iter().map(of_file).sum()
}
