//! A branch's complete builds in order of ancestry, and else of date. The trend, sparklines, hot spots and file histories all use it.

use std::collections::HashMap;

use coverline_core::gates::Scope;
use coverline_core::{BranchName, BuildId};
use coverline_store::branches;
use coverline_store::history::{self, Step};

use super::OnBranch;
use crate::app::error::Result;

/// Enough for the usual 50 builds, with a few that were uploaded late.
pub(super) const FIRST_BATCH: u32 = 64;
pub(super) const BATCH_GROWTH: u32 = 3;

impl OnBranch<'_> {
    /// Newest first. Reads back until `is_enough` holds or the history ends, and may give more than that.
    pub(super) async fn lineage(&self, scope: &Scope, is_enough: impl Fn(&[Step]) -> bool) -> Result<Vec<Step>> {
        let Some(branch) = &self.branch else { return Ok(Vec::new()) };
        let pool = self.app.store.pool();
        let mut next = branches::latest(pool, self.repo.id, branch).await?.map(|latest| (latest, branch.clone()));
        let (mut lineage, mut visited) = (Vec::new(), Vec::new());
        while let Some((newest, branch)) = next.filter(|(_, branch)| !visited.contains(branch)) {
            self.extend(&mut lineage, (newest, &branch), scope, &is_enough).await?;
            visited.push(branch);
            // The default branch's history goes on under the name that it had before.
            next = match lineage.last().filter(|_| self.branch == self.repo.default_branch && !is_enough(&lineage)) {
                Some(oldest) => history::ancestor_base(pool, oldest.id).await?,
                None => None,
            };
        }
        Ok(lineage)
    }

    /// Adds the branch's builds from `newest` back.
    async fn extend(
        &self,
        lineage: &mut Vec<Step>,
        (newest, branch): (BuildId, &BranchName),
        scope: &Scope,
        is_enough: &impl Fn(&[Step]) -> bool,
    ) -> Result<()> {
        let (kept, mut uploads, mut size) = (lineage.len(), Vec::<Step>::new(), FIRST_BATCH);
        loop {
            let before = uploads.last().map(Step::order);
            let batch = history::steps(self.app.store.pool(), self.repo.id, branch, scope, before, size).await?;
            let is_all = batch.len() < size as usize;
            uploads.extend(batch);
            lineage.truncate(kept);
            // A backfill whose ancestry is unknown is the branch's head, and must not hide the builds from before it.
            let is_on_line = |step: &Step| step.id == newest || (kept == 0 && step.id < newest);
            lineage.extend(oldest_first(&uploads, is_all).into_iter().rev().skip_while(|step| !is_on_line(step)));
            if is_all || is_enough(lineage) {
                return Ok(());
            }
            size = size.saturating_mul(BATCH_GROWTH);
        }
    }

    /// The ids of the newest builds, newest first.
    pub(super) async fn newest(&self, count: usize) -> Result<Vec<BuildId>> {
        let lineage = self.lineage(&Scope::Build, |steps| steps.len() >= count).await?;
        Ok(lineage.iter().take(count).map(|step| step.id).collect())
    }
}

/// In order of date, except that a build always goes before those that are based on it.
/// Unless the `uploads` are all there are, that can be before the first of them, and then it is left out.
fn oldest_first(uploads: &[Step], is_all: bool) -> Vec<Step> {
    let mut left: HashMap<_, _> = uploads.iter().map(|step| (step.id, *step)).collect();
    let first = uploads.last().map(Step::order).filter(|_| !is_all);
    for late in uploads.iter().filter(|step| step.first_follower().is_some_and(|follower| Some(follower) < first)) {
        take_with_bases(&mut left, late.id);
    }
    uploads.iter().rev().flat_map(|step| take_with_bases(&mut left, step.id).into_iter().rev()).collect()
}

fn take_with_bases(left: &mut HashMap<BuildId, Step>, build: BuildId) -> Vec<Step> {
    std::iter::successors(left.remove(&build), |step| left.remove(&step.base_id?)).collect()
}
