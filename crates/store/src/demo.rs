//! Giving the demo's builds a past.

use coverline_core::{BuildId, RepoId, Time};
use sqlx::PgExecutor;

use crate::queue::Task;
use crate::{Locked, Result};

/// Whether no build of the repository is left to compute.
pub async fn is_settled(db: impl PgExecutor<'_>, repo: RepoId) -> Result<bool> {
    let sql = "select not exists (select from builds where repo_id = $1 and state in ('open', 'processing'))
                  and not exists (select from queue where repo_id = $1 and task = $2 and run_at <= now())";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(Task::Compute).fetch_one(db).await?)
}

pub async fn is_backdated(db: impl PgExecutor<'_>, repo: RepoId) -> Result<bool> {
    let sql = "select exists (select from builds b join repos r on r.id = b.repo_id
                              where r.id = $1 and b.created_at < r.created_at)";
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_one(db).await?)
}

/// Makes a complete build read as if all of it had happened at `date`.
pub async fn backdate(tx: &mut Locked, build: BuildId, date: Time) -> Result<()> {
    let sql = "with runs as (update runs set started_at = $3 where repo_id = $1 and build_id = $2),
                    jobs as (update jobs set received_at = $3 where repo_id = $1 and build_id = $2),
                    pulls as (update pull_requests set updated_at = $3 where repo_id = $1 and build_id = $2),
                    dated as (update branch_builds set dated_at = $3 where repo_id = $1 and build_id = $2)
               update builds set created_at = $3, committed_at = $3, updated_at = $3 + (updated_at - created_at),
                   computed_at = $3 + (computed_at - created_at),
                   figures = jsonb_set(figures, '{jobs}', (
                       select jsonb_agg(jsonb_set(job, '{ran_at}', to_jsonb($3)) order by place)
                       from jsonb_array_elements(figures->'jobs') with ordinality as listed (job, place)))
               where repo_id = $1 and id = $2";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(date).execute(tx.db()).await?;
    Ok(())
}
