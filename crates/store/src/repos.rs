//! Repositories.

use coverline_core::settings::Layer;
use coverline_core::{BranchName, RepoId, Time};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::audit::Action;
use crate::{Locked, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Visibility {
    Public,
    Private,
}

/// The SHA-256 of a secret. Secrets themselves are never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct TokenHash(pub [u8; 32]);

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Repo {
    #[sqlx(rename = "repo_id")]
    pub id: RepoId,
    pub forge: String,
    pub path: String,
    /// Strangers may read only once the forge has confirmed it, which the next two fields are for.
    pub visibility: Visibility,
    /// When the forge last showed it as public.
    pub forge_public_at: Option<Time>,
    /// A maintainer made it public while the forge did not show it so.
    pub public_anyway: bool,
    /// As set, or else the forge's, or else a guess from the uploads so far.
    pub default_branch: Option<BranchName>,
    pub forge_repo_id: Option<String>,
    #[sqlx(rename = "repo_created_at")]
    pub created_at: Time,
    /// When its latest cleaning began.
    pub cleaned_at: Time,
}

impl Repo {
    /// `github/acme/shop`
    pub fn slug(&self) -> String {
        format!("{}/{}", self.forge, self.path)
    }
}

/// The columns of a [`Repo`], from `repos r`.
macro_rules! repo_columns {
    () => {
        "r.id as repo_id, r.forge, r.path, r.visibility, r.forge_repo_id, r.created_at as repo_created_at,
         r.forge_public_at, r.public_anyway, r.cleaned_at,
         coalesce(r.default_branch, r.forge_default_branch, r.seen_default_branch) as default_branch"
    };
}
pub(crate) use repo_columns;

/// The repository at the path `$2` on the forge `$1`, or else the one that was there before it was renamed.
macro_rules! from_named_repo {
    () => {
        " from repos r where id = coalesce(
             (select id from repos where forge = $1 and lower(path) = lower($2)),
             (select repo_id from former_paths where forge = $1 and path = lower($2)))"
    };
}
pub(crate) use from_named_repo;

pub struct NewRepo<'a> {
    pub forge: &'a str,
    pub path: &'a str,
    pub visibility: Visibility,
    pub default_branch: Option<&'a BranchName>,
    pub forge_repo_id: Option<String>,
    pub forge_is_private: Option<bool>,
    /// For the audit log.
    pub added_by: &'a str,
}

/// `None` if the name is taken.
pub async fn create(db: impl PgExecutor<'_>, new: &NewRepo<'_>, upload_token: TokenHash) -> Result<Option<Repo>> {
    let sql = concat!(
        "with r as (insert into repos (forge, path, visibility, default_branch, forge_repo_id, upload_token_hash,
                        forge_is_private)
                    values ($1, $2, $3, $4, $5, $6, $9) on conflict (forge, lower(path)) do nothing returning *),
              logged as (insert into audit_log (repo_id, at, actor, action, detail)
                         select id, created_at, $7, $8, 'Added the repository as ' || visibility || '.' from r)
         select ",
        repo_columns!(),
        " from r"
    );
    let query = sqlx::query_as(sql).bind(new.forge).bind(new.path).bind(new.visibility).bind(new.default_branch);
    let query = query.bind(&new.forge_repo_id).bind(upload_token).bind(new.added_by).bind(Action::RepoAdded);
    Ok(query.bind(new.forge_is_private).fetch_optional(db).await?)
}

pub async fn by_id(db: impl PgExecutor<'_>, id: RepoId) -> Result<Option<Repo>> {
    let sql = concat!("select ", repo_columns!(), " from repos r where id = $1");
    Ok(sqlx::query_as(sql).bind(id).fetch_optional(db).await?)
}

pub async fn by_name(db: impl PgExecutor<'_>, forge: &str, path: &str) -> Result<Option<Repo>> {
    let sql = concat!("select ", repo_columns!(), from_named_repo!());
    Ok(sqlx::query_as(sql).bind(forge).bind(path).fetch_optional(db).await?)
}

/// Those of the forge whose path, in lower case, is among `paths`.
pub async fn by_names(db: impl PgExecutor<'_>, forge: &str, paths: &[String]) -> Result<Vec<Repo>> {
    let sql = concat!("select ", repo_columns!(), " from repos r where forge = $1 and lower(path) = any($2)");
    Ok(sqlx::query_as(sql).bind(forge).bind(paths).fetch_all(db).await?)
}

pub async fn by_upload_token(db: impl PgExecutor<'_>, token: TokenHash) -> Result<Option<Repo>> {
    let sql =
        concat!("select ", repo_columns!(), " from repos r where upload_token_hash = $1 or derived_token_hash = $1");
    Ok(sqlx::query_as(sql).bind(token).fetch_optional(db).await?)
}

/// The keys that its maintainers have chosen.
pub async fn settings(db: impl PgExecutor<'_>, id: RepoId) -> Result<Layer> {
    let Json(settings) = sqlx::query_scalar("select settings from repos where id = $1").bind(id).fetch_one(db).await?;
    Ok(settings)
}

/// What has a say beside a repository's stored settings.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Overrides {
    /// The default branch, if a maintainer chose it.
    pub chosen_branch: Option<BranchName>,
    /// The settings file of the default branch's newest known commit.
    pub file: Option<String>,
}

pub async fn overrides(db: impl PgExecutor<'_>, repo: &Repo) -> Result<Overrides> {
    let sql = "select default_branch as chosen_branch,
                   (select settings_file from branches where repo_id = $1 and name = $2) as file from repos where id = $1";
    Ok(sqlx::query_as(sql).bind(repo.id).bind(&repo.default_branch).fetch_one(db).await?)
}

pub async fn set_settings(tx: &mut Locked, settings: &Layer) -> Result<()> {
    sqlx::query("update repos set settings = $2 where id = $1")
        .bind(tx.repo)
        .bind(Json(settings))
        .execute(tx.db())
        .await?;
    Ok(())
}

/// One that is made public against the forge's last word stays so, whatever the forge says.
pub async fn set_visibility(tx: &mut Locked, visibility: Visibility) -> Result<()> {
    let sql =
        "update repos set visibility = $2, public_anyway = $2 = 'public' and forge_is_private is true where id = $1";
    sqlx::query(sql).bind(tx.repo).bind(visibility).execute(tx.db()).await?;
    Ok(())
}

/// `None` goes back to the forge's default branch, or the guess. Returns whether that is a change.
pub async fn set_default_branch(tx: &mut Locked, branch: Option<&BranchName>) -> Result<bool> {
    let sql = "update repos set default_branch = $2 where id = $1 and default_branch is distinct from $2";
    Ok(sqlx::query(sql).bind(tx.repo).bind(branch).execute(tx.db()).await?.rows_affected() > 0)
}

/// Begins a statement that gives the repository `$1` the path `$2`. If that is a move, the old path is remembered, and
/// the settings are passed on again, since the owners may be others.
macro_rules! moving_to_path {
    () => {
        concat!(
            "with moved as (
                 insert into former_paths select id, forge, lower(path) from repos where id = $1 and lower(path) <> lower($2)
                 on conflict (forge, path) do update set repo_id = $1 returning repo_id), ",
            crate::queue::reconfigure_repos!("select repo_id as id from moved")
        )
    };
}
pub(crate) use moving_to_path;

/// The old path goes on leading to the repository. Returns false if another one has the new path.
pub async fn rename(tx: &mut Locked, path: &str) -> Result<bool> {
    let sql = concat!(moving_to_path!(), " update repos set path = $2 where id = $1");
    match sqlx::query(sql).bind(tx.repo).bind(path).execute(tx.db()).await {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
        done => Ok(done?.rows_affected() > 0),
    }
}

/// Everything that belongs to the repository goes with it.
pub async fn delete(tx: &mut Locked) -> Result<()> {
    sqlx::query("delete from repos where id = $1").bind(tx.repo).execute(tx.db()).await?;
    Ok(())
}
