//! People who have signed in through a forge.

use coverline_core::{Time, UserId};
use sqlx::{PgExecutor, Postgres, Transaction};

use crate::{Result, Store};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct User {
    pub id: UserId,
    pub forge: String,
    pub forge_user_id: i64,
    pub login: String,
    /// Encrypted. `None` once the forge has withdrawn them.
    pub forge_tokens: Option<Vec<u8>>,
    pub signed_in_at: Time,
}

pub struct SignIn<'a> {
    pub forge: &'a str,
    pub forge_user_id: i64,
    pub login: &'a str,
    pub forge_tokens: &'a [u8],
}

/// Finds or creates the person.
pub async fn sign_in(db: impl PgExecutor<'_>, person: &SignIn<'_>) -> Result<UserId> {
    let sql = "insert into users (forge, forge_user_id, login, forge_tokens) values ($1, $2, $3, $4)
               on conflict (forge, forge_user_id) do update set login = $3, forge_tokens = $4, signed_in_at = now()
               returning id";
    let query = sqlx::query_scalar(sql).bind(person.forge).bind(person.forge_user_id).bind(person.login);
    Ok(query.bind(person.forge_tokens).fetch_one(db).await?)
}

/// A person whose forge tokens nobody else can replace meanwhile. Dropping it changes nothing.
pub struct LockedUser {
    transaction: Transaction<'static, Postgres>,
    pub user: User,
}

impl Store {
    pub async fn lock_user(&self, id: UserId) -> Result<LockedUser> {
        let mut transaction = self.pool().begin().await?;
        let sql = "select * from users where id = $1 for no key update";
        let user = sqlx::query_as(sql).bind(id).fetch_one(&mut *transaction).await?;
        Ok(LockedUser { transaction, user })
    }
}

impl LockedUser {
    pub async fn replace_tokens(mut self, forge_tokens: Option<&[u8]>) -> Result<()> {
        let sql = "update users set forge_tokens = $2 where id = $1";
        sqlx::query(sql).bind(self.user.id).bind(forge_tokens).execute(&mut *self.transaction).await?;
        Ok(self.transaction.commit().await?)
    }
}
