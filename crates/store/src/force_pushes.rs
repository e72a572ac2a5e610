//! Which of a branch's builds are of commits that it no longer has.

use std::collections::HashSet;

use coverline_core::{BranchName, Sha};

use crate::{Locked, Result};

/// How far back the commit is sought at which two lines of history part.
const MAX_WALK: i64 = 500;

/// If `other` lies on a line that is known to part from that of the branch's `newest` commit, that line was dropped.
pub async fn note(tx: &mut Locked, branch: &BranchName, newest: &Sha, other: &Sha) -> Result<()> {
    // An upload may add ancestry meanwhile, so what is kept is read last.
    let line = ancestors(tx, other, 0).await?;
    let kept = ancestors(tx, newest, i16::MAX).await?;
    let is_kept: HashSet<_> = kept.iter().collect();
    let fork = line.iter().position(|sha| is_kept.contains(sha)).filter(|&at| line[at] != *newest);
    let sql = "with restored as (
                   update branch_builds set dropped = false where repo_id = $1 and branch = $2 and dropped
                   and (select sha from builds where id = build_id) = any($3))
               update branch_builds set dropped = true where repo_id = $1 and branch = $2 and build_id = any(array(
                   select id from unnest($4::text[]) gone, lateral (
                       select id from builds where repo_id = $1 and commit_key = gone offset 0) b))";
    let dropped = &line[..fork.unwrap_or(0)];
    sqlx::query(sql).bind(tx.repo).bind(branch).bind(&kept).bind(dropped).execute(tx.db()).await?;
    Ok(())
}

/// The commit and its ancestors, nearest first, along each commit's parents up to `last_position`.
async fn ancestors(tx: &mut Locked, start: &Sha, last_position: i16) -> Result<Vec<Sha>> {
    let sql = "with recursive earlier (sha) as (
                   select $2::text collate \"C\"
                   union select step.parent from earlier, lateral (select parent from ancestry
                       where repo_id = $1 and sha = earlier.sha and position <= $3 offset 0) step)
               select sha from earlier where sha is not null limit $4";
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(start).bind(last_position).bind(MAX_WALK);
    Ok(query.fetch_all(tx.db()).await?)
}
