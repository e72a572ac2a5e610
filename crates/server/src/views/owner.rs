//! Where an owner's repositories stand, and their totals.

use std::cmp::Reverse;
use std::collections::HashMap;

use coverline_core::figures::{Summary, Verdict};
use coverline_core::{Count, Totals};
use coverline_store::builds::Build;
use coverline_store::lists;
use coverline_store::owners::{self, Owner};
use coverline_store::repos::Repo;

use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;

pub struct RepoStanding {
    pub repo: Repo,
    /// The newest complete build of its default branch.
    pub latest: Option<Build>,
}

impl RepoStanding {
    pub fn summary(&self) -> Option<&Summary> {
        self.latest.as_ref()?.summary.as_ref()
    }

    pub fn is_failing(&self) -> bool {
        self.latest.as_ref().is_some_and(|build| matches!(build.verdict(), Verdict::Failed | Verdict::Error))
    }
}

pub struct OwnerStanding {
    /// By need: those that fail first, then by missed lines, and last those with no coverage.
    pub repos: Vec<RepoStanding>,
    pub totals: Totals,
    /// The sum of what each repository's percentage counts.
    pub coverage: Count,
}

impl OwnerStanding {
    /// Of the repositories that the viewer may see.
    pub async fn load(app: &App, visible: &[Repo]) -> Result<Self> {
        let ids: Vec<_> = visible.iter().map(|repo| repo.id).collect();
        let latest = lists::latest_builds(app.store.pool(), &ids).await?;
        let mut latest: HashMap<_, _> = latest.into_iter().map(|build| (build.repo_id, build)).collect();
        let mut repos: Vec<_> =
            visible.iter().map(|repo| RepoStanding { repo: repo.clone(), latest: latest.remove(&repo.id) }).collect();
        repos.sort_by_cached_key(|it| {
            Reverse((it.is_failing(), it.summary().map(|summary| summary.totals.lines.missed())))
        });
        let summaries = || repos.iter().filter_map(RepoStanding::summary);
        let (totals, coverage) = (summaries().map(|it| it.totals).sum(), summaries().map(Summary::headline).sum());
        Ok(Self { repos, totals, coverage })
    }
}

/// The owners that hold any of `visible`, in order of name. The administrator also gets those that hold nothing.
pub async fn owners_holding(app: &App, viewer: &Viewer, visible: &[&Repo]) -> Result<Vec<Owner>> {
    let mut all = owners::all(app.store.pool()).await?;
    if !matches!(viewer, Viewer::Administrator) {
        all.retain(|owner| visible.iter().any(|repo| owner.holds(&repo.forge, &repo.path)));
    }
    Ok(all)
}
