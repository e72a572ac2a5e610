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

/// A `with` query that keeps the guess of the repository `$1` while the query `joined` gives its branch `$2` one more
/// build: `main`, else `master`, else the one with the most builds.
macro_rules! guess_again {
    () => {
        "guessed as (
             update repos set seen_default_branch = $2 from joined where id = $1 and not default_named_by_clone and case
                 when seen_default_branch in ($2, 'main') then false
                 when seen_default_branch is null or $2 in ('main', 'master') then true
                 when seen_default_branch = 'master' then false
                 else not exists (select from branch_builds where repo_id = $1 and branch = seen_default_branch
                                  offset (select count(*) from branch_builds where repo_id = $1 and branch = $2)) end)"
    };
}
pub(crate) use guess_again;
