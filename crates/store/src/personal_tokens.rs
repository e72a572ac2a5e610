//! Tokens with which a script acts as a person.

use coverline_core::{PersonalTokenId, Time, UserId};
use sqlx::PgExecutor;

use crate::Result;
use crate::repos::TokenHash;
use crate::users::User;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct PersonalToken {
    pub id: PersonalTokenId,
    pub name: String,
    pub created_at: Time,
}

pub async fn create(db: impl PgExecutor<'_>, user: UserId, name: &str, token: TokenHash) -> Result<PersonalToken> {
    let sql =
        "insert into personal_tokens (user_id, name, token_hash) values ($1, $2, $3) returning id, name, created_at";
    Ok(sqlx::query_as(sql).bind(user).bind(name).bind(token).fetch_one(db).await?)
}

/// Newest first.
pub async fn of_user(db: impl PgExecutor<'_>, user: UserId) -> Result<Vec<PersonalToken>> {
    let sql = "select id, name, created_at from personal_tokens where user_id = $1 order by id desc";
    Ok(sqlx::query_as(sql).bind(user).fetch_all(db).await?)
}

pub async fn owner(db: impl PgExecutor<'_>, token: TokenHash) -> Result<Option<User>> {
    let sql = "select u.* from personal_tokens t join users u on u.id = t.user_id where token_hash = $1";
    Ok(sqlx::query_as(sql).bind(token).fetch_optional(db).await?)
}

/// Returns its name, or `None` if the person has no such token.
pub async fn delete(db: impl PgExecutor<'_>, user: UserId, id: PersonalTokenId) -> Result<Option<String>> {
    let sql = "delete from personal_tokens where user_id = $1 and id = $2 returning name";
    Ok(sqlx::query_scalar(sql).bind(user).bind(id).fetch_optional(db).await?)
}
