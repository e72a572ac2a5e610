//! People who have signed in through a forge.

use coverline_core::{Time, UserId};
use sqlx::{PgConnection, PgExecutor, Postgres, Transaction};

use crate::audit::{self, Action};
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

impl User {
    /// A login alone is ambiguous where several forges are listed together.
    pub fn full_name(&self) -> String {
        format!("{} on {}", self.login, self.forge)
    }
}

pub struct SignIn<'a> {
    pub forge: &'a str,
    pub forge_user_id: i64,
    pub login: &'a str,
    pub forge_tokens: &'a [u8],
}

pub async fn find(db: impl PgExecutor<'_>, forge: &str, forge_user_id: i64) -> Result<Option<User>> {
    let sql = "select * from users where forge = $1 and forge_user_id = $2";
    Ok(sqlx::query_as(sql).bind(forge).bind(forge_user_id).fetch_optional(db).await?)
}

/// Finds or creates the person.
pub async fn sign_in(db: impl PgExecutor<'_>, person: &SignIn<'_>) -> Result<UserId> {
    let sql = "insert into users (forge, forge_user_id, login, forge_tokens) values ($1, $2, $3, $4)
               on conflict (forge, forge_user_id) do update set login = $3, forge_tokens = $4, signed_in_at = now()
               returning id";
    let query = sqlx::query_scalar(sql).bind(person.forge).bind(person.forge_user_id).bind(person.login);
    Ok(query.bind(person.forge_tokens).fetch_one(db).await?)
}

/// A person whose tokens nobody else can change meanwhile. Dropping it changes nothing.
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
    pub fn db(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }

    /// Commits together with an entry in the server's audit log, in the person's name.
    pub async fn commit_with_entry(mut self, action: Action, detail: &str) -> Result<()> {
        let (id, actor) = (self.user.id, self.user.full_name());
        audit::record_for_server(self.db(), Some(id), &actor, action, detail).await?;
        Ok(self.transaction.commit().await?)
    }

    pub async fn replace_tokens(mut self, forge_tokens: &[u8]) -> Result<()> {
        let sql = "update users set forge_tokens = $2 where id = $1";
        sqlx::query(sql).bind(self.user.id).bind(forge_tokens).execute(self.db()).await?;
        Ok(self.transaction.commit().await?)
    }

    /// Their sessions and personal tokens are deleted, so that no later sign-in brings them back.
    pub async fn withdraw_grant(mut self) -> Result<()> {
        let sql = "with ended as (delete from sessions where user_id = $1),
                        revoked as (delete from personal_tokens where user_id = $1)
                   update users set forge_tokens = null where id = $1";
        sqlx::query(sql).bind(self.user.id).execute(self.db()).await?;
        let detail = "The forge withdrew the sign-in, which ended all sessions and personal tokens.";
        self.commit_with_entry(Action::GrantWithdrawn, detail).await
    }
}
