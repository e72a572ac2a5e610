//! Browsers that are signed in.

use std::time::Duration;

use coverline_core::UserId;
use sqlx::PgExecutor;

use crate::Result;
use crate::repos::TokenHash;
use crate::users::User;

/// With no `user` it is the administrator's. Sessions that have expired are cleared away on the way.
pub async fn create(db: impl PgExecutor<'_>, id: TokenHash, user: Option<UserId>, lifetime: Duration) -> Result<()> {
    let sql = "with expired as (delete from sessions where id_hash in (
                   select id_hash from sessions where expires_at < now() limit 100 for update skip locked))
               insert into sessions values ($1, $2, now() + $3)";
    sqlx::query(sql).bind(id).bind(user).bind(lifetime).execute(db).await?;
    Ok(())
}

pub async fn user(db: impl PgExecutor<'_>, id: TokenHash) -> Result<Option<User>> {
    let sql = "select u.* from sessions s join users u on u.id = s.user_id where id_hash = $1 and expires_at > now()";
    Ok(sqlx::query_as(sql).bind(id).fetch_optional(db).await?)
}

pub async fn is_administrators(db: impl PgExecutor<'_>, id: TokenHash) -> Result<bool> {
    let sql = "select exists (select from sessions where id_hash = $1 and user_id is null and expires_at > now())";
    Ok(sqlx::query_scalar(sql).bind(id).fetch_one(db).await?)
}

pub async fn delete(db: impl PgExecutor<'_>, id: TokenHash) -> Result<()> {
    sqlx::query("delete from sessions where id_hash = $1").bind(id).execute(db).await?;
    Ok(())
}

pub async fn delete_of_user(db: impl PgExecutor<'_>, user: UserId) -> Result<()> {
    sqlx::query("delete from sessions where user_id = $1").bind(user).execute(db).await?;
    Ok(())
}

pub async fn delete_administrators(db: impl PgExecutor<'_>) -> Result<()> {
    sqlx::query("delete from sessions where user_id is null").execute(db).await?;
    Ok(())
}
