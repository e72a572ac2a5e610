//! What the forge had for a build's files, so that it is asked once.

use coverline_core::{BuildId, GitBlobId, RepoId};
use sqlx::PgExecutor;

use crate::{Locked, Result};

/// The paths that have been asked for, each with its text's id if there was a fitting text. That there was none is
/// believed for an hour, since a forge says the same of what the token may not see.
pub async fn get(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    build: BuildId,
    paths: &[&str],
) -> Result<Vec<(String, Option<GitBlobId>)>> {
    let sql = "select path, git_id from unnest($3::text[]) path, lateral (
                   select git_id, fetched_at from forge_files
                   where repo_id = $1 and build_id = $2 and path_hash = sha256(convert_to(path, 'UTF8')) offset 0) file
               where git_id is not null or fetched_at > now() - interval '1 hour'";
    Ok(sqlx::query_as(sql).bind(repo).bind(build).bind(paths).fetch_all(db).await?)
}

pub async fn put(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    build: BuildId,
    path: &str,
    text: Option<GitBlobId>,
) -> Result<()> {
    let sql = "insert into forge_files (repo_id, build_id, path_hash, git_id, fetched_at)
               select repo_id, id, sha256(convert_to($3, 'UTF8')), $4, now() from builds where repo_id = $1 and id = $2
               on conflict (repo_id, build_id, path_hash) do update set git_id = $4, fetched_at = now()";
    sqlx::query(sql).bind(repo).bind(build).bind(path).bind(text).execute(db).await?;
    Ok(())
}

pub async fn forget_missing(tx: &mut Locked, build: BuildId) -> Result<()> {
    let sql = "delete from forge_files where repo_id = $1 and build_id = $2 and git_id is null";
    sqlx::query(sql).bind(tx.repo).bind(build).execute(tx.db()).await?;
    Ok(())
}
