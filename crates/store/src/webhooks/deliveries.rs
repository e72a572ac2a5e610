//! One row for each event that a webhook is to hear of.

use coverline_core::figures::Verdict;
use coverline_core::webhooks::{DeliveryState, Event, Format};
use coverline_core::{BuildId, RepoId, Time, WebhookId};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::builds::{FullBuild, build_columns};
use crate::notices::WORK_CHANNEL;
use crate::queue::{self, Task};
use crate::repos::repo_columns;
use crate::{Locked, Result};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Delivery {
    pub repo_id: RepoId,
    pub id: i64,
    pub webhook_id: WebhookId,
    pub message_id: String,
    pub event: Event,
    pub build_id: BuildId,
    /// As the event tells it.
    #[sqlx(json)]
    pub verdict: Verdict,
    pub raised_at: Time,
    #[sqlx(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Progress {
    pub state: DeliveryState,
    pub attempts: i32,
    /// It stays when a later attempt succeeds.
    pub last_error: Option<String>,
    pub retry_at: Option<Time>,
}

/// All that it takes to send a delivery.
#[derive(sqlx::FromRow)]
pub struct Outgoing {
    #[sqlx(flatten)]
    pub delivery: Delivery,
    pub format: Format,
    pub sealed: Vec<u8>,
    /// `None` before the first attempt.
    pub body: Option<String>,
    /// When an earlier event of the same branch is next tried, if one is pending.
    pub earlier_due_at: Option<Time>,
}

/// The columns of a [`Delivery`], from `webhook_deliveries d`.
macro_rules! delivery_columns {
    () => {
        "d.repo_id, d.id, d.webhook_id, d.message_id, d.event, d.build_id, d.verdict, d.raised_at,
         d.state, d.attempts, d.last_error, d.retry_at"
    };
}

/// Queues the event for each of `webhooks`, with the build as it is now.
pub async fn add(
    tx: &mut Locked,
    webhooks: &[WebhookId],
    event: Event,
    build: BuildId,
    verdict: Verdict,
) -> Result<()> {
    if webhooks.is_empty() {
        return Ok(());
    }
    let sql = "insert into webhook_deliveries (repo_id, webhook_id, event, build_id, verdict, raised_at, snapshot)
               select b.repo_id, webhook, $2, b.id, $4, $5, to_jsonb(b) - '{changed_paths,start_texts,settings_file}'::text[]
               from builds b, unnest($1::bigint[]) webhook where b.id = $3 returning id";
    let (repo, now) = (tx.repo, tx.now);
    let query = sqlx::query_scalar(sql).bind(webhooks).bind(event).bind(build).bind(Json(verdict)).bind(now);
    let ids: Vec<i64> = query.fetch_all(tx.db()).await?;
    queue::enqueue(tx.db(), repo, Task::Webhook, &ids, now).await
}

/// `None` unless it is pending.
pub async fn outgoing(db: impl PgExecutor<'_>, repo: RepoId, id: i64) -> Result<Option<Outgoing>> {
    let sql = concat!(
        "select ",
        delivery_columns!(),
        ", w.format, w.sealed, d.body,
             (select max(greatest(retry_at, now())) from webhook_deliveries
              where (webhook_id, repo_id) = (d.webhook_id, d.repo_id) and id < d.id and state = 'pending'
                  and event <> $3 and d.event <> $3) as earlier_due_at
         from webhook_deliveries d join webhooks w on w.id = d.webhook_id
         where d.repo_id = $1 and d.id = $2 and d.state = 'pending'"
    );
    Ok(sqlx::query_as(sql).bind(repo).bind(id).bind(Event::BuildCompleted).fetch_optional(db).await?)
}

/// The build as it was at the time of the event. `None` once the body is written.
pub async fn snapshot(db: impl PgExecutor<'_>, delivery: &Delivery) -> Result<Option<FullBuild>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        ", ",
        build_columns!(),
        ", b.status, b.figures
         from webhook_deliveries d join repos r on r.id = d.repo_id, jsonb_populate_record(null::builds, d.snapshot) b
         where d.repo_id = $1 and d.id = $2 and d.snapshot is not null"
    );
    Ok(sqlx::query_as(sql).bind(delivery.repo_id).bind(delivery.id).fetch_optional(db).await?)
}

pub async fn set_body(db: impl PgExecutor<'_>, delivery: &Delivery, body: &str) -> Result<()> {
    let sql = "update webhook_deliveries set body = $3, snapshot = null where repo_id = $1 and id = $2";
    sqlx::query(sql).bind(delivery.repo_id).bind(delivery.id).bind(body).execute(db).await?;
    Ok(())
}

/// The body of one that has been delivered is dropped.
pub async fn set_progress(tx: &mut Locked, id: i64, progress: &Progress) -> Result<()> {
    let sql = "update webhook_deliveries set state = $3, attempts = $4, last_error = coalesce($5, last_error),
                   retry_at = $6, body = case when $3 <> 'delivered' then body end
               where repo_id = $1 and id = $2";
    let query = sqlx::query(sql).bind(tx.repo).bind(id).bind(progress.state).bind(progress.attempts);
    query.bind(&progress.last_error).bind(progress.retry_at).execute(tx.db()).await?;
    Ok(())
}

/// The last `limit`, and the last `limit` that have not arrived. Newest first.
pub async fn recent(db: impl PgExecutor<'_>, webhook: WebhookId, limit: u32) -> Result<Vec<Delivery>> {
    let sql = concat!(
        "(select ",
        delivery_columns!(),
        " from webhook_deliveries d where webhook_id = $1 order by id desc limit $2) union (select ",
        delivery_columns!(),
        " from webhook_deliveries d where webhook_id = $1 and state <> 'delivered' order by id desc limit $2)
         order by id desc"
    );
    Ok(sqlx::query_as(sql).bind(webhook).bind(i64::from(limit)).fetch_all(db).await?)
}

/// Starts afresh with all that have been given up or are waiting for their next attempt, except for a branch's
/// event that a later one has overtaken: it would leave the receiver with the wrong state.
pub async fn retry(db: impl PgExecutor<'_>, webhook: WebhookId) -> Result<()> {
    let sql = "with again as (
                   update webhook_deliveries d set state = 'pending', attempts = 0, retry_at = null
                   where webhook_id = $1 and state <> 'delivered' and (state = 'failed' or retry_at > now())
                       and (event = $4 or not exists (
                           select from webhook_deliveries later
                           where later.webhook_id = $1 and later.repo_id = d.repo_id and later.id > d.id
                               and later.event <> $4 and later.state = 'delivered'))
                   returning repo_id, id),
               queued as (
                   insert into queue (repo_id, task, subject, run_at) select repo_id, $2, id, now() from again
                   on conflict (repo_id, task, subject) do update set run_at = now())
               select pg_notify($3, '')";
    sqlx::query(sql)
        .bind(webhook)
        .bind(Task::Webhook)
        .bind(WORK_CHANNEL)
        .bind(Event::BuildCompleted)
        .execute(db)
        .await?;
    Ok(())
}

/// Of those that are delivered or given up, only the last 30 days' are kept.
pub(crate) async fn forget_old(db: impl PgExecutor<'_>, repo: RepoId) -> Result<()> {
    let sql = "delete from webhook_deliveries
               where repo_id = $1 and state <> 'pending' and raised_at < now() - interval '30 days'";
    sqlx::query(sql).bind(repo).execute(db).await?;
    Ok(())
}
