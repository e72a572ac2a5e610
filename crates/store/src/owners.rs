//! Owners: organisations and groups. An owner holds every repository and owner whose path begins with its own.

use coverline_core::OwnerId;
use coverline_core::settings::{Inherited, Layer, OwnerSettings};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, Postgres, Transaction};

use crate::audit::{self, Action};
use crate::notices::WORK_CHANNEL;
use crate::queue::reconfigure_repos;
use crate::repos::{Repo, TokenHash, repo_columns};
use crate::{Result, Store};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Owner {
    pub id: OwnerId,
    pub forge: String,
    pub path: String,
}

impl Owner {
    /// `github/acme`
    pub fn slug(&self) -> String {
        format!("{}/{}", self.forge, self.path)
    }

    /// Whether the repository or owner of this name is below it, at any depth.
    pub fn holds(&self, forge: &str, path: &str) -> bool {
        let is_below = |(start, rest): (&str, &str)| start.eq_ignore_ascii_case(&self.path) && rest.starts_with('/');
        self.forge == forge && path.split_at_checked(self.path.len()).is_some_and(is_below)
    }

    /// The path in `acme/shop` or `github/acme/shop`, if the owner holds it.
    pub fn path_named<'a>(&self, name: &'a str) -> Option<&'a str> {
        let without_forge = name.strip_prefix(self.forge.as_str()).and_then(|rest| rest.strip_prefix('/'));
        without_forge.into_iter().chain([name]).find(|path| self.holds(&self.forge, path))
    }
}

/// The condition that the owner `o` holds what has the `forge` and `path` of `r`. It looks up each leading part.
macro_rules! owner_holds {
    () => {
        "o.forge = r.forge and lower(o.path) = any(array(
             select array_to_string(parts[:depth], '/')
             from string_to_array(lower(r.path), '/') parts, generate_series(1, cardinality(parts) - 1) depth))"
    };
}
pub(crate) use owner_holds;

/// The same for going from the owner `o` to its repositories `r`. The character after `/` is `0`.
macro_rules! repo_is_held {
    () => {
        "r.forge = o.forge and lower(r.path) collate \"C\" > lower(o.path) || '/'
             and lower(r.path) collate \"C\" < lower(o.path) || '0'"
    };
}

/// The [`Inherited`] of `r`.
macro_rules! inherited_settings {
    () => {
        concat!(
            "(select coalesce(jsonb_agg(jsonb_build_object('owner', o.path, 'settings', o.settings, 'locked', o.locked)
                 order by length(o.path) desc), '[]') from owners o where ",
            crate::owners::owner_holds!(),
            ")"
        )
    };
}
pub(crate) use inherited_settings;

/// `None` if the name is taken.
pub async fn create(
    db: impl PgExecutor<'_>,
    forge: &str,
    path: &str,
    token: TokenHash,
    by: &str,
) -> Result<Option<Owner>> {
    let sql = "with made as (insert into owners (forge, path, upload_token_hash) values ($1, $2, $3)
                             on conflict (forge, lower(path)) do nothing returning id, forge, path),
                    logged as (insert into server_audit_log (owner_id, actor, action, detail)
                               select id, $4, $5, 'Added the owner ' || forge || '/' || path || '.' from made)
               select * from made";
    let query = sqlx::query_as(sql).bind(forge).bind(path).bind(token).bind(by).bind(Action::OwnerAdded);
    Ok(query.fetch_optional(db).await?)
}

pub async fn by_id(db: impl PgExecutor<'_>, id: OwnerId) -> Result<Option<Owner>> {
    Ok(sqlx::query_as("select id, forge, path from owners where id = $1").bind(id).fetch_optional(db).await?)
}

pub async fn by_name(db: impl PgExecutor<'_>, forge: &str, path: &str) -> Result<Option<Owner>> {
    let sql = "select id, forge, path from owners where forge = $1 and lower(path) = lower($2)";
    Ok(sqlx::query_as(sql).bind(forge).bind(path).fetch_optional(db).await?)
}

pub async fn by_upload_token(db: impl PgExecutor<'_>, token: TokenHash) -> Result<Option<Owner>> {
    let sql = "select id, forge, path from owners where upload_token_hash = $1";
    Ok(sqlx::query_as(sql).bind(token).fetch_optional(db).await?)
}

/// In order of name.
pub async fn all(db: impl PgExecutor<'_>) -> Result<Vec<Owner>> {
    Ok(sqlx::query_as("select id, forge, path from owners order by forge, lower(path)").fetch_all(db).await?)
}

/// Those that hold the repository or owner of this name, the outermost first.
pub async fn above(db: impl PgExecutor<'_>, forge: &str, path: &str) -> Result<Vec<Owner>> {
    let sql = concat!(
        "select o.id, o.forge, o.path from (values ($1::text, $2::text)) r (forge, path), owners o where ",
        owner_holds!(),
        " order by length(o.path)"
    );
    Ok(sqlx::query_as(sql).bind(forge).bind(path).fetch_all(db).await?)
}

/// What the repository or owner of this name inherits.
pub async fn inherited(db: impl PgExecutor<'_>, forge: &str, path: &str) -> Result<Inherited> {
    let sql = concat!("select ", inherited_settings!(), " from (values ($1::text, $2::text)) r (forge, path)");
    let Json(inherited) = sqlx::query_scalar(sql).bind(forge).bind(path).fetch_one(db).await?;
    Ok(inherited)
}

/// What the owner itself has chosen and locked.
pub async fn settings(db: impl PgExecutor<'_>, owner: &Owner) -> Result<OwnerSettings> {
    let query = sqlx::query_as("select settings, locked from owners where id = $1").bind(owner.id);
    let (Json(settings), locked): (Json<Layer>, Vec<String>) = query.fetch_optional(db).await?.unwrap_or_default();
    Ok(OwnerSettings { owner: owner.path.clone(), settings, locked: locked.into_iter().collect() })
}

/// All that it holds, in order of path.
pub async fn repos(db: impl PgExecutor<'_>, owner: OwnerId) -> Result<Vec<Repo>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        " from owners o, repos r where o.id = $1 and ",
        repo_is_held!(),
        " order by lower(r.path) collate \"C\""
    );
    Ok(sqlx::query_as(sql).bind(owner).fetch_all(db).await?)
}

/// A transaction that puts the changes to one owner in order. Dropping it rolls back.
pub struct LockedOwner {
    transaction: Transaction<'static, Postgres>,
    pub owner: Owner,
}

impl Store {
    /// `None` if the owner has been deleted.
    pub async fn lock_owner(&self, id: OwnerId) -> Result<Option<LockedOwner>> {
        let mut transaction = self.pool().begin().await?;
        let query = sqlx::query_as("select id, forge, path from owners where id = $1 for no key update").bind(id);
        let owner = query.fetch_optional(&mut *transaction).await?;
        Ok(owner.map(|owner| LockedOwner { transaction, owner }))
    }
}

impl LockedOwner {
    pub fn db(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.transaction.commit().await?)
    }

    /// Writes to the owner's audit log, which is part of the server's.
    pub async fn record(&mut self, actor: &str, action: Action, detail: &str) -> Result<()> {
        let (id, detail) = (self.owner.id, format!("{}: {detail}", self.owner.slug()));
        audit::record_for_owner(self.db(), id, actor, action, &detail).await
    }

    pub async fn set_upload_token(&mut self, token: TokenHash) -> Result<()> {
        let query = sqlx::query("update owners set upload_token_hash = $2 where id = $1").bind(self.owner.id);
        query.bind(token).execute(self.db()).await?;
        Ok(())
    }

    pub async fn set_settings(&mut self, chosen: &OwnerSettings) -> Result<()> {
        let query = sqlx::query("update owners set settings = $2, locked = $3 where id = $1").bind(self.owner.id);
        let locked: Vec<_> = chosen.locked.iter().map(String::as_str).collect();
        query.bind(Json(&chosen.settings)).bind(locked).execute(self.db()).await?;
        self.pass_settings_on().await
    }

    /// Its repositories stay, and no longer inherit from it.
    pub async fn delete(&mut self) -> Result<()> {
        self.pass_settings_on().await?;
        sqlx::query("delete from owners where id = $1").bind(self.owner.id).execute(self.db()).await?;
        Ok(())
    }

    /// Only queues the work, so that each repository does its own in its turn. The rows are taken in order of id, or
    /// two nested owners could deadlock.
    async fn pass_settings_on(&mut self) -> Result<()> {
        let sql = concat!(
            "with ",
            reconfigure_repos!(concat!(
                "select r.id from owners o, repos r where o.id = $1 and ",
                repo_is_held!(),
                " order by r.id for key share of r"
            )),
            " select pg_notify($2, '')"
        );
        sqlx::query(sql).bind(self.owner.id).bind(WORK_CHANNEL).execute(self.db()).await?;
        Ok(())
    }
}
