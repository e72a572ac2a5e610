//! The ways into a repository for an upload: its token, a CI job's identity, and a fork's pull request.

use coverline_core::{Label, PullNumber, RepoId};
use sqlx::PgExecutor;

use crate::repos::{Repo, TokenHash, repo_columns};
use crate::{Locked, Result};

pub async fn set_token(tx: &mut Locked, token: TokenHash) -> Result<()> {
    let sql = "update repos set upload_token_hash = $2, derived_token_hash = null where id = $1";
    sqlx::query(sql).bind(tx.repo).bind(token).execute(tx.db()).await?;
    Ok(())
}

pub async fn token_hash(tx: &mut Locked) -> Result<TokenHash> {
    Ok(sqlx::query_scalar("select upload_token_hash from repos where id = $1").bind(tx.repo).fetch_one(tx.db()).await?)
}

/// Accepts a second upload token, until the first is replaced. Returns whether that is a change.
pub async fn set_derived_token(tx: &mut Locked, token: TokenHash) -> Result<bool> {
    let sql = "update repos set derived_token_hash = $2 where id = $1 and derived_token_hash is distinct from $2";
    Ok(sqlx::query(sql).bind(tx.repo).bind(token).execute(tx.db()).await?.rows_affected() > 0)
}

/// The repository with this id on the forge. One at `path` whose id is not yet known takes it, for good.
pub async fn bind_forge_id(db: impl PgExecutor<'_>, forge: &str, id: &str, path: &str) -> Result<Option<Repo>> {
    let sql = concat!(
        "with bound as (update repos set forge_repo_id = $2
                        where forge = $1 and lower(path) = lower($3) and forge_repo_id is null returning *)
         select ",
        repo_columns!(),
        " from (select * from bound union all select * from repos where forge = $1 and forge_repo_id = $2) r
          order by lower(r.path) = lower($3) desc, r.id limit 1"
    );
    Ok(sqlx::query_as(sql).bind(forge).bind(id).bind(path).fetch_optional(db).await?)
}

pub async fn fork_uploads(db: impl PgExecutor<'_>, repo: RepoId) -> Result<bool> {
    let sql = "select exists (select from repos where id = $1 and fork_uploads)";
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_one(db).await?)
}

/// Returns whether that is a change.
pub async fn set_fork_uploads(tx: &mut Locked, accepted: bool) -> Result<bool> {
    let sql = "update repos set fork_uploads = $2 where id = $1 and fork_uploads <> $2";
    Ok(sqlx::query(sql).bind(tx.repo).bind(accepted).execute(tx.db()).await?.rows_affected() > 0)
}

/// The public repositories that take uploads from forks, and whose path is `name` with or without the forge in front.
pub async fn open_to_forks(db: impl PgExecutor<'_>, name: &str) -> Result<Vec<Repo>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        " from repos r where fork_uploads and visibility = 'public'
          and (lower(path) = lower($1) or (forge = $2 and lower(path) = lower($3))) order by forge"
    );
    // It comes from a stranger, and PostgreSQL takes no NUL.
    let name = &name.replace('\0', " ");
    let (forge, path) = name.split_once('/').unwrap_or_default();
    Ok(sqlx::query_as(sql).bind(name).bind(forge).bind(path).fetch_all(db).await?)
}

/// Of the newest such run.
pub async fn unverified_pull_of_run(db: impl PgExecutor<'_>, repo: RepoId, run: &Label) -> Result<Option<PullNumber>> {
    let sql = "select pull_request from runs u join builds b on (b.repo_id, b.id) = (u.repo_id, u.build_id)
               where u.repo_id = $1 and u.number = $2 and trust = 'unverified' order by started_at desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(run).fetch_optional(db).await?)
}

/// Counts `bytes` towards what forks have sent today (UTC). Returns false, and counts nothing, if that passes `limit`.
pub async fn charge_forks(db: impl PgExecutor<'_>, repo: RepoId, bytes: u64, limit: u64) -> Result<bool> {
    let sql = "insert into fork_usage as u select $1, (now() at time zone 'utc')::date, $2 where $2 <= $3
               on conflict (repo_id) do update
               set day = excluded.day, bytes = $2 + case when u.day = excluded.day then u.bytes else 0 end
               where u.day <> excluded.day or u.bytes <= $3 - $2";
    let [bytes, limit] = [bytes, limit].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    Ok(sqlx::query(sql).bind(repo).bind(bytes).bind(limit).execute(db).await?.rows_affected() > 0)
}
