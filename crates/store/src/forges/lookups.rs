//! How far the forge has answered about a build.

use std::collections::BTreeMap;

use coverline_core::blob::Address;
use coverline_core::compare::PathChange;
use coverline_core::{BuildId, RepoId, Sha, Time};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::queue::{self, Task};
use crate::{Locked, Result};

pub type Changes = BTreeMap<String, PathChange>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum LookupState {
    /// The build lacks something that the forge has yet to give.
    Asking,
    Answered,
    Abandoned,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Lookup {
    pub state: LookupState,
    /// Computing waits for the first answer until then.
    pub hold_until: Time,
    /// Those that failed.
    pub attempts: i32,
    pub last_error: Option<String>,
}

impl Lookup {
    pub fn asking(hold_until: Time) -> Self {
        Self { state: LookupState::Asking, hold_until, attempts: 0, last_error: None }
    }
}

pub async fn get(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId) -> Result<Option<Lookup>> {
    let sql = "select state, hold_until, attempts, last_error from lookups where repo_id = $1 and build_id = $2";
    Ok(sqlx::query_as(sql).bind(repo).bind(build).fetch_optional(db).await?)
}

/// Does nothing if the build is gone.
pub async fn put(tx: &mut Locked, build: BuildId, lookup: &Lookup) -> Result<()> {
    let sql = "insert into lookups (repo_id, build_id, state, hold_until, attempts, last_error)
               select repo_id, id, $3, $4, $5, $6 from builds where repo_id = $1 and id = $2
               on conflict (repo_id, build_id) do update set state = $3, hold_until = $4, attempts = $5, last_error = $6";
    let query = sqlx::query(sql).bind(tx.repo).bind(build).bind(lookup.state).bind(lookup.hold_until);
    query.bind(lookup.attempts).bind(&lookup.last_error).execute(tx.db()).await?;
    Ok(())
}

pub async fn enqueue(tx: &mut Locked, build: BuildId, run_at: Time) -> Result<()> {
    let repo = tx.repo;
    queue::enqueue(tx.db(), repo, Task::LookUp, &[build.0], run_at).await
}

/// Sets the parents, and the settings file where no upload has. Returns whether anything changed.
pub async fn set_commit_facts(
    tx: &mut Locked,
    build: BuildId,
    parents: Option<&[Sha]>,
    settings_file: Option<&str>,
) -> Result<bool> {
    let sql = "update builds set parents = coalesce($3, parents), settings_file = coalesce(settings_file, $4)
               where repo_id = $1 and id = $2
                   and (parents, settings_file) is distinct from (coalesce($3, parents), coalesce(settings_file, $4))";
    let query = sqlx::query(sql).bind(tx.repo).bind(build).bind(parents).bind(settings_file);
    Ok(query.execute(tx.db()).await?.rows_affected() > 0)
}

/// Does nothing where an upload has set them. Returns whether that is news.
pub async fn set_codeowners(tx: &mut Locked, build: BuildId, files: &[Address]) -> Result<bool> {
    let sql = "update builds set codeowners = $3 where repo_id = $1 and id = $2 and codeowners is null";
    Ok(sqlx::query(sql).bind(tx.repo).bind(build).bind(files).execute(tx.db()).await?.rows_affected() > 0)
}

/// The upload named the pull request's head, but CI may have tested its merge with newer commits of the target.
pub struct PossibleMerge {
    /// Since the merge base. `None` if the forge cannot list them all.
    pub target_changes: Option<Changes>,
}

/// Notes that the report may hold the work of others, though its commit is the pull request's head. The first note
/// stays, since it is the nearest in time to the tests. Texts that were taken from the head before it are forgotten.
pub async fn set_possible_merge(tx: &mut Locked, build: BuildId, merge: &PossibleMerge) -> Result<()> {
    let sql = "with noted as (update lookups set may_be_test_merge = true, target_changes = $3
                              where repo_id = $1 and build_id = $2 and not may_be_test_merge returning build_id)
               delete from forge_files where repo_id = $1 and build_id = (select build_id from noted)";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(merge.target_changes.as_ref().map(Json)).execute(tx.db()).await?;
    Ok(())
}

pub async fn possible_merge(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId) -> Result<Option<PossibleMerge>> {
    let sql = "select target_changes from lookups where repo_id = $1 and build_id = $2 and may_be_test_merge";
    let found: Option<Option<Json<Changes>>> =
        sqlx::query_scalar(sql).bind(repo).bind(build).fetch_optional(db).await?;
    Ok(found.map(|changes| PossibleMerge { target_changes: changes.map(|json| json.0) }))
}

/// Whether the tests may have seen another text of the file than the build's commit has.
pub async fn is_text_in_doubt(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId, path: &str) -> Result<bool> {
    let sql = "select exists (select from lookups where repo_id = $1 and build_id = $2 and may_be_test_merge
                   and coalesce(target_changes ? $3, true))";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(build).bind(path).fetch_one(db).await?)
}

pub async fn changes(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId, since: &Sha) -> Result<Option<Changes>> {
    let sql = "select changes from lookups where repo_id = $1 and build_id = $2 and changes_since = $3";
    let found: Option<Json<Changes>> =
        sqlx::query_scalar(sql).bind(repo).bind(build).bind(since).fetch_optional(db).await?;
    Ok(found.map(|json| json.0))
}

pub async fn set_changes(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    build: BuildId,
    since: &Sha,
    changes: &Changes,
) -> Result<()> {
    let sql = "update lookups set changes_since = $3, changes = $4 where repo_id = $1 and build_id = $2";
    sqlx::query(sql).bind(repo).bind(build).bind(since).bind(Json(changes)).execute(db).await?;
    Ok(())
}
