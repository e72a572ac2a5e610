//! Values that every server on the database shares.

use sqlx::PgExecutor;

use crate::Result;

/// The value stored under `name`, which is `fresh` if there was none.
pub async fn get_or_set(db: impl PgExecutor<'_>, name: &str, fresh: [u8; 32]) -> Result<[u8; 32]> {
    let sql = "insert into server_secrets values ($1, $2) on conflict (name) do update set name = $1 returning value";
    Ok(sqlx::query_scalar(sql).bind(name).bind(fresh).fetch_one(db).await?)
}

pub async fn set(db: impl PgExecutor<'_>, name: &str, value: [u8; 32]) -> Result<()> {
    let sql = "insert into server_secrets values ($1, $2) on conflict (name) do update set value = $2";
    sqlx::query(sql).bind(name).bind(value).execute(db).await?;
    Ok(())
}
