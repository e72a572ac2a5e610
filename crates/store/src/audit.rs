//! The record of what was done to a repository or to the server, by whom and when.

use coverline_core::{AuditId, OwnerId, RepoId, Time, UserId};
use serde::Serialize;
use sqlx::PgExecutor;

use crate::{Locked, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Action {
    RepoAdded,
    SettingChanged,
    VisibilityChanged,
    TokenRotated,
    Waived,
    WaiverWithdrawn,
    JobDeleted,
    BranchRemoved,
    RepoRenamed,
    RepoDeleted,
    OwnerAdded,
    OwnerDeleted,
    SignedIn,
    SignedOutEverywhere,
    GrantWithdrawn,
    TokenMade,
    TokenRevoked,
    AdminRequest,
    WebhookAdded,
    WebhookDeleted,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Entry {
    pub id: AuditId,
    pub at: Time,
    pub actor: String,
    pub action: Action,
    /// A sentence.
    pub detail: String,
}

/// In the transaction that does the deed, so that neither is stored without the other.
pub async fn record(tx: &mut Locked, actor: &str, action: Action, detail: &str) -> Result<()> {
    let sql = "insert into audit_log (repo_id, at, actor, action, detail) values ($1, $2, $3, $4, $5)";
    sqlx::query(sql).bind(tx.repo).bind(tx.now).bind(actor).bind(action).bind(detail).execute(tx.db()).await?;
    Ok(())
}

/// For what belongs to no repository, or must outlive one. `user` is the person whose account it concerns.
pub async fn record_for_server(
    db: impl PgExecutor<'_>,
    user: Option<UserId>,
    actor: &str,
    action: Action,
    detail: &str,
) -> Result<()> {
    let sql = "insert into server_audit_log (user_id, actor, action, detail) values ($1, $2, $3, $4)";
    sqlx::query(sql).bind(user).bind(actor).bind(action).bind(detail).execute(db).await?;
    Ok(())
}

pub(crate) async fn record_for_owner(
    db: impl PgExecutor<'_>,
    owner: OwnerId,
    actor: &str,
    action: Action,
    detail: &str,
) -> Result<()> {
    let sql = "insert into server_audit_log (owner_id, actor, action, detail) values ($1, $2, $3, $4)";
    sqlx::query(sql).bind(owner).bind(actor).bind(action).bind(detail).execute(db).await?;
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub enum Log {
    Repo(RepoId),
    /// The part of the server's that concerns one owner.
    Owner(OwnerId),
    Server,
    /// The part of the server's that concerns one person's account.
    Account(UserId),
}

pub struct Page {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// The `before` of the following page, if there is one.
    pub next: Option<AuditId>,
}

pub async fn page(db: impl PgExecutor<'_>, log: Log, before: Option<AuditId>) -> Result<Page> {
    const ENTRIES: usize = 50;
    macro_rules! entries_from {
        ($rows:literal) => {
            sqlx::query_as(concat!("select id, at, actor, action, detail from ", $rows, " order by id desc limit $2"))
                .bind(before.unwrap_or(AuditId(i64::MAX)))
                .bind(ENTRIES as i64 + 1)
        };
    }
    let query = match log {
        Log::Repo(repo) => entries_from!("audit_log where id < $1 and repo_id = $3").bind(repo),
        Log::Owner(owner) => entries_from!("server_audit_log where id < $1 and owner_id = $3").bind(owner),
        Log::Server => entries_from!("server_audit_log where id < $1"),
        Log::Account(user) => entries_from!("server_audit_log where id < $1 and user_id = $3").bind(user),
    };
    let mut entries: Vec<Entry> = query.fetch_all(db).await?;
    let has_more = entries.len() > ENTRIES;
    entries.truncate(ENTRIES);
    Ok(Page { next: entries.last().map(|entry| entry.id).filter(|_| has_more), entries })
}
