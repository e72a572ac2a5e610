//! Repositories as their forge last described them.

use coverline_core::{BranchName, RepoId, Time};
use sqlx::PgExecutor;

use crate::repos::{Repo, repo_columns};
use crate::{Locked, Result};

pub struct Described<'a> {
    pub forge_repo_id: &'a str,
    pub path: &'a str,
    pub default_branch: Option<&'a BranchName>,
}

/// A new path is not taken while another repository here has it.
pub async fn describe(db: impl PgExecutor<'_>, id: RepoId, now: &Described<'_>) -> Result<()> {
    let sql = "with moved as (
                   insert into former_paths select id, forge, lower(path) from repos where id = $1 and lower(path) <> lower($3)
                   on conflict (forge, path) do update set repo_id = $1)
               update repos r set forge_repo_id = $2, forge_default_branch = coalesce($4, forge_default_branch),
                   path = case when exists (select from repos where forge = r.forge and lower(path) = lower($3) and id <> $1)
                       then path else $3 end,
                   forge_read_at = now()
               where id = $1";
    let query = sqlx::query(sql).bind(id).bind(now.forge_repo_id).bind(now.path);
    query.bind(now.default_branch).execute(db).await?;
    Ok(())
}

pub async fn is_described_since(db: impl PgExecutor<'_>, id: RepoId, since: Time) -> Result<bool> {
    let sql = "select exists (select from repos where id = $1 and forge_read_at > $2)";
    Ok(sqlx::query_scalar(sql).bind(id).bind(since).fetch_one(db).await?)
}

/// Returns whether it has turned private on the forge while it is public here.
pub async fn note_privacy(tx: &mut Locked, is_private: bool) -> Result<bool> {
    let sql = "with noted as (update repos set forge_is_private = $2 where id = $1)
               select exists (select from repos where id = $1 and $2 and not forge_is_private and visibility = 'public')";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(is_private).fetch_one(tx.db()).await?)
}

/// `None` if the forge has not said.
pub async fn is_private(db: impl PgExecutor<'_>, id: RepoId) -> Result<Option<bool>> {
    let sql = "select bool_or(forge_is_private) from repos where id = $1";
    Ok(sqlx::query_scalar(sql).bind(id).fetch_one(db).await?)
}

/// By the forge's id or, for a repository whose id is not known yet, by its path.
pub async fn find(db: impl PgExecutor<'_>, forge: &str, forge_repo_id: &str, path: &str) -> Result<Vec<Repo>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        " from repos r where forge = $1 and (forge_repo_id = $2 or (forge_repo_id is null and lower(path) = lower($3)))"
    );
    Ok(sqlx::query_as(sql).bind(forge).bind(forge_repo_id).bind(path).fetch_all(db).await?)
}
