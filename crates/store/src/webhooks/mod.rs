//! Outgoing webhooks: who listens here, and what they are sent in [`deliveries`].

pub mod deliveries;

use coverline_core::webhooks::{Event, Format};
use coverline_core::{BuildId, Time, WebhookId};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::owners::owner_holds;
use crate::{Locked, RepoOrOwner, Result};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Webhook {
    pub id: WebhookId,
    pub origin: String,
    pub format: Format,
    pub events: Vec<Event>,
    pub created_at: Time,
}

pub struct NewWebhook<'a> {
    pub origin: &'a str,
    pub format: Format,
    pub events: &'a [Event],
    /// The whole address and the signing secret.
    pub sealed: &'a [u8],
}

pub async fn create(db: impl PgExecutor<'_>, of: RepoOrOwner, new: &NewWebhook<'_>) -> Result<Webhook> {
    let sql = "insert into webhooks (repo_id, owner_id, origin, format, events, sealed) values ($1, $2, $3, $4, $5, $6)
               returning id, origin, format, events, created_at";
    let query = sqlx::query_as(sql).bind(of.repo()).bind(of.owner()).bind(new.origin).bind(new.format);
    Ok(query.bind(new.events).bind(new.sealed).fetch_one(db).await?)
}

/// Newest first.
pub async fn list(db: impl PgExecutor<'_>, of: RepoOrOwner) -> Result<Vec<Webhook>> {
    let sql = "select id, origin, format, events, created_at from webhooks
               where repo_id = $1 or owner_id = $2 order by id desc";
    Ok(sqlx::query_as(sql).bind(of.repo()).bind(of.owner()).fetch_all(db).await?)
}

pub async fn any_exist(db: impl PgExecutor<'_>) -> Result<bool> {
    Ok(sqlx::query_scalar("select exists (select from webhooks)").fetch_one(db).await?)
}

/// What is still to be sent goes with it.
pub async fn delete(db: impl PgExecutor<'_>, id: WebhookId) -> Result<()> {
    sqlx::query("delete from webhooks where id = $1").bind(id).execute(db).await?;
    Ok(())
}

/// The repository's own and its owners'. None of them can be deleted until the transaction ends.
pub async fn listening(tx: &mut Locked) -> Result<Vec<Webhook>> {
    let sql = concat!(
        "select id, origin, format, events, created_at from webhooks
         where repo_id = $1 or owner_id = any(array(select o.id from repos r, owners o where r.id = $1 and ",
        owner_holds!(),
        ")) for key share"
    );
    Ok(sqlx::query_as(sql).bind(tx.repo).fetch_all(tx.db()).await?)
}

/// Notes what webhooks hear of the build now. Returns false if that is what they heard last.
pub async fn note_result(tx: &mut Locked, build: BuildId, result: &(impl serde::Serialize + Sync)) -> Result<bool> {
    let sql = "update builds set sent_to_webhooks = $2 where id = $1 and sent_to_webhooks is distinct from $2";
    Ok(sqlx::query(sql).bind(build).bind(Json(result)).execute(tx.db()).await?.rows_affected() > 0)
}

/// Notes whether the default branch fails. Returns those of `webhooks` to which that is news.
pub async fn note_branch(tx: &mut Locked, webhooks: &[WebhookId], is_failing: bool) -> Result<Vec<WebhookId>> {
    let sql = if is_failing {
        "insert into failing_branches select $1, unnest($2::bigint[]) on conflict do nothing returning webhook_id"
    } else {
        "delete from failing_branches where repo_id = $1 and webhook_id = any($2) returning webhook_id"
    };
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(webhooks).fetch_all(tx.db()).await?)
}
