//! The outgoing webhooks of a repository or an owner.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::WebhookId;
use coverline_core::webhooks::{Event, Format};
use coverline_store::RepoOrOwner;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::manage::{self, WebhookChoices};
use crate::views::webhooks::{WebhookList, WebhookView};
use crate::web::access::ManagedRepo;
use crate::web::input::{Json, Path};
use crate::web::owner_access::ManagedOwner;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_repo_webhooks, add_repo_webhook))
        .routes(routes!(delete_repo_webhook))
        .routes(routes!(retry_repo_webhook))
        .routes(routes!(list_owner_webhooks, add_owner_webhook))
        .routes(routes!(delete_owner_webhook))
        .routes(routes!(retry_owner_webhook))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    /// Its origin must be in the configuration's `[webhooks] allow`.
    url: String,
    #[serde(default)]
    format: Format,
    /// Without it, `build.completed`.
    events: Option<Vec<Event>>,
}

#[derive(Serialize, ToSchema)]
struct CreatedWebhook {
    #[serde(flatten)]
    webhook: WebhookView,
    /// Signs its messages. Shown only this once.
    secret: String,
}

#[derive(Deserialize)]
struct NamedWebhook {
    webhook_id: WebhookId,
}

async fn add(app: &App, of: RepoOrOwner, new: &NewWebhook, by: &str) -> Result<(StatusCode, Json<CreatedWebhook>)> {
    let events = new.events.as_deref().unwrap_or(&[Event::BuildCompleted]);
    let chosen = WebhookChoices { url: &new.url, format: new.format, events };
    let (webhook, secret) = manage::add_webhook(app, of, chosen, by).await?;
    Ok((StatusCode::CREATED, Json(CreatedWebhook { webhook: webhook.into(), secret })))
}

/// List a repository's webhooks, with their last deliveries
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/webhooks", params(("repo_id" = i64, Path)), responses((status = OK, body = WebhookList)))]
async fn list_repo_webhooks(State(app): State<App>, granted: ManagedRepo) -> Result<Json<WebhookList>> {
    WebhookList::load(&app, RepoOrOwner::Repo(granted.item.id)).await.map(Json)
}

/// Add a webhook for a repository
#[utoipa::path(post, path = "/api/v2/repos/{repo_id}/webhooks", params(("repo_id" = i64, Path)), request_body = NewWebhook, responses((status = CREATED, body = CreatedWebhook)))]
async fn add_repo_webhook(
    State(app): State<App>,
    granted: ManagedRepo,
    Json(new): Json<NewWebhook>,
) -> Result<(StatusCode, Json<CreatedWebhook>)> {
    add(&app, RepoOrOwner::Repo(granted.item.id), &new, granted.viewer.name()).await
}

/// Delete a repository's webhook, and what it has yet to be sent
#[utoipa::path(delete, path = "/api/v2/repos/{repo_id}/webhooks/{webhook_id}", params(("repo_id" = i64, Path), ("webhook_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn delete_repo_webhook(
    State(app): State<App>,
    granted: ManagedRepo,
    Path(named): Path<NamedWebhook>,
) -> Result<StatusCode> {
    manage::delete_webhook(&app, RepoOrOwner::Repo(granted.item.id), named.webhook_id, granted.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a repository's webhook all that has not arrived
#[utoipa::path(post, path = "/api/v2/repos/{repo_id}/webhooks/{webhook_id}/retry", params(("repo_id" = i64, Path), ("webhook_id" = i64, Path)), responses((status = ACCEPTED)))]
async fn retry_repo_webhook(
    State(app): State<App>,
    granted: ManagedRepo,
    Path(named): Path<NamedWebhook>,
) -> Result<StatusCode> {
    manage::retry_webhook(&app, RepoOrOwner::Repo(granted.item.id), named.webhook_id).await?;
    Ok(StatusCode::ACCEPTED)
}

/// List an owner's webhooks, with their last deliveries
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}/webhooks", params(("owner_id" = i64, Path)), responses((status = OK, body = WebhookList)))]
async fn list_owner_webhooks(State(app): State<App>, ManagedOwner(granted): ManagedOwner) -> Result<Json<WebhookList>> {
    WebhookList::load(&app, RepoOrOwner::Owner(granted.owner.id)).await.map(Json)
}

/// Add a webhook for all of an owner's repositories
#[utoipa::path(post, path = "/api/v2/owners/{owner_id}/webhooks", params(("owner_id" = i64, Path)), request_body = NewWebhook, responses((status = CREATED, body = CreatedWebhook)))]
async fn add_owner_webhook(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Json(new): Json<NewWebhook>,
) -> Result<(StatusCode, Json<CreatedWebhook>)> {
    add(&app, RepoOrOwner::Owner(granted.owner.id), &new, granted.viewer.name()).await
}

/// Delete an owner's webhook, and what it has yet to be sent
#[utoipa::path(delete, path = "/api/v2/owners/{owner_id}/webhooks/{webhook_id}", params(("owner_id" = i64, Path), ("webhook_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn delete_owner_webhook(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Path(named): Path<NamedWebhook>,
) -> Result<StatusCode> {
    manage::delete_webhook(&app, RepoOrOwner::Owner(granted.owner.id), named.webhook_id, granted.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send an owner's webhook all that has not arrived
#[utoipa::path(post, path = "/api/v2/owners/{owner_id}/webhooks/{webhook_id}/retry", params(("owner_id" = i64, Path), ("webhook_id" = i64, Path)), responses((status = ACCEPTED)))]
async fn retry_owner_webhook(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Path(named): Path<NamedWebhook>,
) -> Result<StatusCode> {
    manage::retry_webhook(&app, RepoOrOwner::Owner(granted.owner.id), named.webhook_id).await?;
    Ok(StatusCode::ACCEPTED)
}
