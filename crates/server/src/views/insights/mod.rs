//! What can be learned from many builds at once. A repository's pages and the API both show it.

pub mod debt;
pub mod directory;
pub mod file_history;
pub mod flaky;
pub mod hotspots;
mod imported;
mod lineage;
mod sample;
pub mod trend;

use coverline_core::BranchName;
use coverline_store::branches;
use coverline_store::builds::{self, FullBuild};
use coverline_store::repos::Repo;

use crate::app::App;
use crate::app::error::Result;

/// A branch that was asked for, or else the default one.
pub struct OnBranch<'a> {
    app: &'a App,
    pub repo: &'a Repo,
    /// `None` until the repository has a branch.
    pub branch: Option<BranchName>,
}

impl<'a> OnBranch<'a> {
    pub fn new(app: &'a App, repo: &'a Repo, asked: Option<BranchName>) -> Self {
        Self { app, repo, branch: asked.or_else(|| repo.default_branch.clone()) }
    }

    /// The build that the branch's badge shows.
    pub async fn latest(&self) -> Result<Option<FullBuild>> {
        let Some(branch) = &self.branch else { return Ok(None) };
        let Some(id) = branches::latest(self.app.store.pool(), self.repo.id, branch).await? else { return Ok(None) };
        Ok(builds::by_id(self.app.store.pool(), id).await?)
    }
}

/// Cuts `items`, of which one more than `size` were asked for, to a page. Returns its last item if more follow.
pub fn cut_page<T>(items: &mut Vec<T>, size: u32) -> Option<&T> {
    let has_more = items.len() > size as usize;
    items.truncate(size as usize);
    items.last().filter(|_| has_more)
}
