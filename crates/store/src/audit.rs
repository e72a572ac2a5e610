//! The record of what was done to a repository, by whom and when.

use coverline_core::{AuditId, RepoId, Time};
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

pub struct Page {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// The `before` of the following page, if there is one.
    pub next: Option<AuditId>,
}

pub async fn page(db: impl PgExecutor<'_>, repo: RepoId, before: Option<AuditId>) -> Result<Page> {
    const ENTRIES: usize = 50;
    let sql =
        "select id, at, actor, action, detail from audit_log where repo_id = $1 and id < $2 order by id desc limit $3";
    let query = sqlx::query_as(sql).bind(repo).bind(before.unwrap_or(AuditId(i64::MAX))).bind(ENTRIES as i64 + 1);
    let mut entries: Vec<Entry> = query.fetch_all(db).await?;
    let has_more = entries.len() > ENTRIES;
    entries.truncate(ENTRIES);
    Ok(Page { next: entries.last().map(|entry| entry.id).filter(|_| has_more), entries })
}
