//! The webhooks of a repository or an owner, with what each was last sent.

use chrono::{DateTime, Utc};
use coverline_core::webhooks::{DeliveryState, Event, Format};
use coverline_core::{BuildId, WebhookId};
use coverline_store::RepoOrOwner;
use coverline_store::webhooks::deliveries::{self, Delivery, Progress};
use coverline_store::webhooks::{self, Webhook};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::app::error::Result;

const DELIVERIES: u32 = 10;

#[derive(Serialize, ToSchema)]
pub struct WebhookList {
    /// Newest first.
    pub webhooks: Vec<WebhookView>,
    /// The origins that the server's configuration allows.
    pub allowed_origins: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct WebhookView {
    pub id: WebhookId,
    /// The rest of the address is never shown, since it may be a credential.
    pub origin: String,
    pub format: Format,
    pub events: Vec<Event>,
    pub created_at: DateTime<Utc>,
    /// The last ten, and the last ten that have not arrived. Newest first.
    pub deliveries: Vec<WebhookDelivery>,
}

#[derive(Serialize, ToSchema)]
pub struct WebhookDelivery {
    /// The header `webhook-id`.
    pub id: String,
    pub event: Event,
    pub build_id: BuildId,
    pub raised_at: DateTime<Utc>,
    pub state: DeliveryState,
    pub attempts: i32,
    /// It stays when a later attempt succeeds.
    pub last_error: Option<String>,
    pub retry_at: Option<DateTime<Utc>>,
}

impl WebhookList {
    pub async fn load(app: &App, of: RepoOrOwner) -> Result<Self> {
        let mut listed = Vec::new();
        for webhook in webhooks::list(app.store.pool(), of).await? {
            let recent = deliveries::recent(app.store.pool(), webhook.id, DELIVERIES).await?;
            listed.push(WebhookView { deliveries: recent.into_iter().map(Into::into).collect(), ..webhook.into() });
        }
        let allowed_origins = app.config.webhooks.allow.iter().map(|origin| origin.0.clone()).collect();
        Ok(Self { webhooks: listed, allowed_origins })
    }
}

impl From<Webhook> for WebhookView {
    fn from(Webhook { id, origin, format, events, created_at }: Webhook) -> Self {
        Self { id, origin, format, events, created_at, deliveries: Vec::new() }
    }
}

impl From<Delivery> for WebhookDelivery {
    fn from(Delivery { message_id, event, build_id, raised_at, progress, .. }: Delivery) -> Self {
        let Progress { state, attempts, last_error, retry_at } = progress;
        Self { id: message_id, event, build_id, raised_at, state, attempts, last_error, retry_at }
    }
}
