//! Repositories as their forge last described them.

use coverline_core::{BranchName, RepoId, Time};
use sqlx::PgExecutor;

use crate::audit::Action;
use crate::repos::{Repo, moving_to_path, repo_columns};
use crate::{Locked, Result};

pub struct Described<'a> {
    pub forge_repo_id: &'a str,
    pub path: &'a str,
    pub default_branch: Option<&'a BranchName>,
}

/// A new path is not taken while another repository here has it.
pub async fn describe(db: impl PgExecutor<'_>, id: RepoId, now: &Described<'_>) -> Result<()> {
    let sql = concat!(
        moving_to_path!(),
        " update repos r set forge_repo_id = $3, forge_default_branch = coalesce($4, forge_default_branch),
              path = case when exists (select from repos where forge = r.forge and lower(path) = lower($2) and id <> $1)
                  then path else $2 end,
              forge_read_at = now()
          where id = $1"
    );
    let query = sqlx::query(sql).bind(id).bind(now.path).bind(now.forge_repo_id);
    query.bind(now.default_branch).execute(db).await?;
    Ok(())
}

/// If the repository is still at `path`, makes it private and gives it a path that no forge allows. Returns that.
pub async fn set_aside(tx: &mut Locked, path: &str) -> Result<Option<String>> {
    let sql = "update repos set path = path || '~' || id, visibility = 'private', public_anyway = false
               where id = $1 and lower(path) = lower($2) returning path";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(path).fetch_optional(tx.db()).await?)
}

pub async fn is_described_since(db: impl PgExecutor<'_>, id: RepoId, since: Time) -> Result<bool> {
    let sql = "select exists (select from repos where id = $1 and forge_read_at > $2)";
    Ok(sqlx::query_scalar(sql).bind(id).bind(since).fetch_one(db).await?)
}

/// What a forge shows of a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Public,
    Private,
    /// It is deleted, or hidden from the account that asks.
    Nothing,
    /// It is gone, and a private repository has its path.
    PrivateSuccessor,
}

/// Makes it private unless the forge shows it as public or it is public anyway. Returns whether it is still public.
/// Readers cause this, so it does not wait for the repository's lock.
pub async fn follow_privacy(db: impl PgExecutor<'_>, id: RepoId, shown: Shown) -> Result<bool> {
    let sql = "with was as (select visibility, public_anyway and $3 as anyway from repos where id = $1 for no key update),
                    noted as (
                        update repos r set forge_is_private = not $2, forge_public_at = case when $2 then now() end,
                            public_anyway = anyway, visibility = case when $2 or anyway then r.visibility else 'private' end
                        from was where id = $1 returning r.visibility, r.visibility <> was.visibility as has_changed),
                    logged as (insert into audit_log (repo_id, at, actor, action, detail)
                               select $1, now(), 'the forge', $4, $5 from noted where has_changed)
               select exists (select from noted where visibility = 'public')";
    // Files are read by path, so a confirmation for this repository must not publish its successor's.
    let keeps_confirmation = matches!(shown, Shown::Private | Shown::Nothing);
    let detail = match shown {
        Shown::Public | Shown::Private => "Made the repository private, as it is on the forge.",
        Shown::Nothing | Shown::PrivateSuccessor => "Made the repository private, because the forge does not show it.",
    };
    let query = sqlx::query_scalar(sql).bind(id).bind(shown == Shown::Public).bind(keeps_confirmation);
    Ok(query.bind(Action::VisibilityChanged).bind(detail).fetch_one(db).await?)
}

/// Whether the forge does not show it as public. `None` if the forge has not said.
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

/// The same for many at once. `paths` are in lower case.
pub async fn find_all(db: impl PgExecutor<'_>, forge: &str, ids: &[String], paths: &[String]) -> Result<Vec<Repo>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        " from repos r where forge = $1 and (forge_repo_id = any($2) or (forge_repo_id is null and lower(path) = any($3)))"
    );
    Ok(sqlx::query_as(sql).bind(forge).bind(ids).bind(paths).fetch_all(db).await?)
}
