//! A merge queue's build joins its branch once anything shows that the branch contains it.

use coverline_core::{BranchName, BuildId, Sha};

use crate::ancestry::descendants_of;
use crate::builds::facts;
use crate::{Locked, Result, branches};

/// Lands the recent entries that come before a build on their branch, or are among `shown` or come before one of those.
///
/// `shown` are commits that `branch` is known to contain. With no `branch`, each entry's own is meant.
pub async fn land(tx: &mut Locked, branch: Option<&BranchName>, shown: &[&Sha]) -> Result<()> {
    tx.hold_builds().await?;
    let sql = concat!(
        "update builds set branch = coalesce(branch, queued_for), queued_for = null
         from (select id, sha, queued_for as target, case when queued_for = coalesce($2, queued_for) then $3::text[] end as shown
               from builds where repo_id = $1 and queued_for is not null order by id desc limit 50) queued
         where builds.id = queued.id and (queued.sha = any(queued.shown) or exists (",
        descendants_of!("queued.sha"),
        "select from later where later.sha = any(queued.shown) or (
             select exists (select from branch_builds where repo_id = $1 and branch = queued.target and build_id = d.id offset 0)
             from builds d where d.repo_id = $1 and d.commit_key = later.sha and d.pull_request is null)))
         returning queued.id, queued.target"
    );
    let landed: Vec<(BuildId, BranchName)> =
        sqlx::query_as(sql).bind(tx.repo).bind(branch).bind(shown).fetch_all(tx.db()).await?;
    for (build, branch) in landed {
        branches::join(tx, build, &branch).await?;
        facts::recompute(tx, &[build]).await?;
    }
    Ok(())
}
