//! A branch's history with the builds that were imported for it.

use coverline_core::BranchName;
use coverline_core::gates::Scope;
use coverline_store::history::Step;
use coverline_store::imports;

use super::OnBranch;
use super::lineage::{BATCH_GROWTH, FIRST_BATCH};
use crate::app::error::Result;

impl OnBranch<'_> {
    /// As [`Self::lineage`], with each imported build in the place of its date.
    pub(super) async fn lineage_with_imports(
        &self,
        scope: &Scope,
        is_enough: impl Fn(&[Step]) -> bool,
    ) -> Result<Vec<Step>> {
        let own = self.lineage(scope, &is_enough).await?;
        if *scope != Scope::Build {
            return Ok(own);
        }
        let mut imported = self.imported(&is_enough).await?.into_iter().peekable();
        let mut all = Vec::new();
        for step in own {
            all.extend(std::iter::from_fn(|| imported.next_if(|past| past.dated_at > step.dated_at)));
            all.push(step);
        }
        all.extend(imported);
        Ok(all)
    }

    /// Newest first. No ancestry is known of them, so the history of `main` goes on under `master` by name alone.
    async fn imported(&self, is_enough: &impl Fn(&[Step]) -> bool) -> Result<Vec<Step>> {
        let (pool, mut steps) = (self.app.store.pool(), Vec::<Step>::new());
        let branch = match &self.branch {
            Some(branch) => Some(branch.clone()),
            None => imports::likely_default_branch(pool, self.repo.id).await?,
        };
        let earlier_name =
            branch.as_ref().filter(|name| name.as_str() == "main").and_then(|_| BranchName::parse("master"));
        for branch in branch.into_iter().chain(earlier_name) {
            let mut size = FIRST_BATCH;
            while !is_enough(&steps) {
                let batch = imports::steps(pool, self.repo.id, &branch, steps.last().map(Step::order), size).await?;
                let is_all = batch.len() < size as usize;
                steps.extend(batch);
                if is_all {
                    break;
                }
                size = size.saturating_mul(BATCH_GROWTH);
            }
        }
        Ok(steps)
    }
}
