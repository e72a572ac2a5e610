//! What badges need besides [`crate::branches::badge`].

use coverline_core::{OwnerId, RepoId};
use sqlx::PgExecutor;

use crate::Result;

/// The name of the server's secret from which badge tokens are derived.
pub const SECRET: &str = "badge_key";

/// The server's secret, if it has been made, and how often the repository's token has been replaced.
pub async fn token_inputs(db: impl PgExecutor<'_>, repo: RepoId) -> Result<(Option<[u8; 32]>, i64)> {
    let sql = "select (select value from server_secrets where name = $2),
                      coalesce((select badge_generation from repos where id = $1), 0)";
    Ok(sqlx::query_as(sql).bind(repo).bind(SECRET).fetch_one(db).await?)
}

/// The same for an owner, whose badge token lasts as long as the upload token that has this hash.
pub async fn owner_token_inputs(
    db: impl PgExecutor<'_>,
    owner: OwnerId,
) -> Result<(Option<[u8; 32]>, Option<Vec<u8>>)> {
    let sql = "select (select value from server_secrets where name = $2),
                      (select upload_token_hash from owners where id = $1)";
    Ok(sqlx::query_as(sql).bind(owner).bind(SECRET).fetch_one(db).await?)
}

pub async fn retire_token(db: impl PgExecutor<'_>, repo: RepoId) -> Result<()> {
    sqlx::query("update repos set badge_generation = badge_generation + 1 where id = $1")
        .bind(repo)
        .execute(db)
        .await?;
    Ok(())
}
