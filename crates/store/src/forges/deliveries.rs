//! The outbox. A row is a place on a forge, and the queue's entry for it says that the place may be out of date.

use coverline_core::{BuildId, RepoId, Time};
use serde_json::Value;
use sqlx::PgExecutor;

use crate::queue::{self, Task};
use crate::{Locked, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum DeliveryKind {
    /// All of a commit's statuses.
    Status,
    Comment,
    CheckRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum DeliveryState {
    Pending,
    Delivered,
    /// There was nothing to say.
    Skipped,
    Failed,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Destination {
    pub kind: DeliveryKind,
    /// The pull request's number for a comment, and otherwise the commit.
    pub subject: String,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Progress {
    pub state: DeliveryState,
    /// Those that failed, since it was last asked for.
    pub attempts: i32,
    pub last_error: Option<String>,
    pub retry_at: Option<Time>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Delivery {
    pub repo_id: RepoId,
    pub id: i64,
    #[sqlx(flatten)]
    pub place: Destination,
    /// The build that last asked for it.
    pub build_id: BuildId,
    #[sqlx(flatten)]
    pub progress: Progress,
    pub updated_at: Time,
    /// What the forge is known to show.
    pub shown: Value,
    /// Whether to send even that again.
    pub resend: bool,
}

fn columns(places: &[Destination]) -> (Vec<DeliveryKind>, Vec<&str>) {
    places.iter().map(|place| (place.kind, place.subject.as_str())).unzip()
}

/// Has the places brought up to date, and with them a status that the build set before its head was known.
pub async fn ask(tx: &mut Locked, build: BuildId, places: &[Destination], resend: bool) -> Result<()> {
    let sql = "with asked as (
                   insert into deliveries as d (repo_id, build_id, kind, subject, updated_at)
                   select $1, $2, kind, subject, $5 from unnest($3::text[], $4::text[]) as place (kind, subject)
                   on conflict (repo_id, kind, subject) do update set build_id = $2, state = 'pending', attempts = 0,
                       retry_at = null, updated_at = $5, resend = d.resend or $6
                   returning id)
               select id from asked union select id from deliveries where repo_id = $1 and build_id = $2 and kind = 'status'";
    let ((kinds, subjects), repo, now) = (columns(places), tx.repo, tx.now);
    let query = sqlx::query_scalar(sql).bind(repo).bind(build).bind(kinds).bind(subjects).bind(now).bind(resend);
    let ids: Vec<i64> = query.fetch_all(tx.db()).await?;
    let priority = tx.priority;
    queue::enqueue_as(tx.db(), repo, Task::Deliver, &ids, now, priority).await
}

pub async fn by_id(db: impl PgExecutor<'_>, repo: RepoId, id: i64) -> Result<Option<Delivery>> {
    let sql = "select * from deliveries where repo_id = $1 and id = $2";
    Ok(sqlx::query_as(sql).bind(repo).bind(id).fetch_optional(db).await?)
}

/// Those of `places` that have been asked for, in the same order.
pub async fn at(db: impl PgExecutor<'_>, repo: RepoId, places: &[Destination]) -> Result<Vec<Delivery>> {
    let sql = "select d.* from unnest($2::text[], $3::text[]) with ordinality as place (kind, subject, position), lateral (
                   select * from deliveries where repo_id = $1 and kind = place.kind and subject = place.subject offset 0) d
               order by position";
    let (kinds, subjects) = columns(places);
    Ok(sqlx::query_as(sql).bind(repo).bind(kinds).bind(subjects).fetch_all(db).await?)
}

pub async fn set_shown(db: impl PgExecutor<'_>, delivery: &Delivery, shown: &Value) -> Result<()> {
    let sql = "update deliveries set shown = $3, resend = resend and not $4 where repo_id = $1 and id = $2";
    sqlx::query(sql).bind(delivery.repo_id).bind(delivery.id).bind(shown).bind(delivery.resend).execute(db).await?;
    Ok(())
}

pub async fn set_progress(tx: &mut Locked, id: i64, progress: &Progress) -> Result<()> {
    let sql = "update deliveries set state = $3, attempts = $4, last_error = $5, retry_at = $6, updated_at = $7
               where repo_id = $1 and id = $2";
    let query = sqlx::query(sql).bind(tx.repo).bind(id).bind(progress.state).bind(progress.attempts);
    query.bind(&progress.last_error).bind(progress.retry_at).bind(tx.now).execute(tx.db()).await?;
    Ok(())
}
