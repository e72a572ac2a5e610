//! What uploads show of the default branch. It counts where neither a maintainer nor the forge names one.

use coverline_core::BranchName;

use crate::{Locked, Result};

/// An uploader's clone has named it. That outranks any guess.
pub async fn named_by_clone(tx: &mut Locked, branch: &BranchName) -> Result<()> {
    let sql = "update repos set seen_default_branch = $2, default_named_by_clone = true
               where id = $1 and not (default_named_by_clone and seen_default_branch = $2)";
    sqlx::query(sql).bind(tx.repo).bind(branch).execute(tx.db()).await?;
    Ok(())
}

/// Keeps the guess now that `branch` has gained a build: `main`, else `master`, else the one with the most builds.
pub(crate) async fn guess_again(tx: &mut Locked, branch: &BranchName) -> Result<()> {
    let sql = "update repos set seen_default_branch = $2 where id = $1 and not default_named_by_clone and case
                   when seen_default_branch in ($2, 'main') then false
                   when seen_default_branch is null or $2 in ('main', 'master') then true
                   when seen_default_branch = 'master' then false
                   else not exists (select from branch_builds where repo_id = $1 and branch = seen_default_branch
                                    offset (select count(*) - 1 from branch_builds where repo_id = $1 and branch = $2)) end";
    sqlx::query(sql).bind(tx.repo).bind(branch).execute(tx.db()).await?;
    Ok(())
}
