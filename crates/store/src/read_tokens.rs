//! Tokens that read one repository, or all that an owner holds, and change nothing.

use coverline_core::{OwnerId, ReadTokenId, RepoId, Time};
use sqlx::PgExecutor;

use crate::repos::TokenHash;
use crate::{RepoOrOwner, Result};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct ReadToken {
    pub id: ReadTokenId,
    pub name: String,
    pub created_at: Time,
}

pub async fn create(db: impl PgExecutor<'_>, of: RepoOrOwner, name: &str, token: TokenHash) -> Result<ReadToken> {
    let sql = "insert into read_tokens (repo_id, owner_id, name, token_hash) values ($1, $2, $3, $4)
               returning id, name, created_at";
    Ok(sqlx::query_as(sql).bind(of.repo()).bind(of.owner()).bind(name).bind(token).fetch_one(db).await?)
}

/// Newest first.
pub async fn list(db: impl PgExecutor<'_>, of: RepoOrOwner) -> Result<Vec<ReadToken>> {
    let sql = "select id, name, created_at from read_tokens where repo_id = $1 or owner_id = $2 order by id desc";
    Ok(sqlx::query_as(sql).bind(of.repo()).bind(of.owner()).fetch_all(db).await?)
}

/// What the token reads.
pub async fn find(db: impl PgExecutor<'_>, token: TokenHash) -> Result<Option<RepoOrOwner>> {
    let query = sqlx::query_as("select repo_id, owner_id from read_tokens where token_hash = $1").bind(token);
    let (repo, owner): (Option<RepoId>, Option<OwnerId>) = query.fetch_optional(db).await?.unwrap_or_default();
    Ok(repo.map(RepoOrOwner::Repo).or(owner.map(RepoOrOwner::Owner)))
}

/// Returns its name, or `None` if there is no such token there.
pub async fn delete(db: impl PgExecutor<'_>, of: RepoOrOwner, id: ReadTokenId) -> Result<Option<String>> {
    let sql = "delete from read_tokens where id = $3 and (repo_id = $1 or owner_id = $2) returning name";
    Ok(sqlx::query_scalar(sql).bind(of.repo()).bind(of.owner()).bind(id).fetch_optional(db).await?)
}
