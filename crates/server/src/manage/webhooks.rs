//! Adding, deleting and retrying outgoing webhooks.

use coverline_core::WebhookId;
use coverline_core::webhooks::{Event, Format};
use coverline_store::RepoOrOwner;
use coverline_store::audit::Action;
use coverline_store::webhooks::{self, NewWebhook, Webhook, deliveries};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::webhooks::{Endpoint, Origin, web_address};

const MAX_WEBHOOKS: usize = 20;
const MAX_URL_BYTES: usize = 2000;

pub struct WebhookChoices<'a> {
    pub url: &'a str,
    pub format: Format,
    pub events: &'a [Event],
}

/// Returns the record, and the signing secret.
pub async fn add_webhook(
    app: &App,
    of: RepoOrOwner,
    chosen: WebhookChoices<'_>,
    by: &str,
) -> Result<(Webhook, String)> {
    let url = web_address(chosen.url).filter(|_| chosen.url.len() <= MAX_URL_BYTES).ok_or_else(|| {
        Error::Invalid(format!(
            "The address must begin with https:// or http://, and have at most {MAX_URL_BYTES} bytes."
        ))
    })?;
    app.config.webhooks.check(&url).map_err(Error::Invalid)?;
    let events: Vec<_> = Event::ALL.into_iter().filter(|event| chosen.events.contains(event)).collect();
    if events.is_empty() {
        return Err(Error::Invalid("A webhook needs at least one event.".to_owned()));
    }
    let (Origin(origin), endpoint) = (Origin::of(&url), Endpoint::new(url));
    let sealed = endpoint.seal(app).await?;

    let mut tx = app.store.lock_either(of).await?.ok_or(Error::NotFound("owner"))?;
    if webhooks::list(tx.db(), of).await?.len() >= MAX_WEBHOOKS {
        return Err(Error::Conflict(format!("There can be {MAX_WEBHOOKS} webhooks here. Delete one first.")));
    }
    let new = NewWebhook { origin: &origin, format: chosen.format, events: &events, sealed: &sealed };
    let webhook = webhooks::create(tx.db(), of, &new).await?;
    tx.commit_with_entry(by, Action::WebhookAdded, &format!("Added webhook {}, to {origin}.", webhook.id)).await?;
    Ok((webhook, endpoint.secret()))
}

pub async fn delete_webhook(app: &App, of: RepoOrOwner, id: WebhookId, by: &str) -> Result<()> {
    let Webhook { origin, .. } = find(app, of, id).await?;
    let mut tx = app.store.lock_either(of).await?.ok_or(Error::NotFound("owner"))?;
    webhooks::delete(tx.db(), id).await?;
    Ok(tx.commit_with_entry(by, Action::WebhookDeleted, &format!("Deleted webhook {id}, to {origin}.")).await?)
}

/// Sends at once whatever has not arrived.
pub async fn retry_webhook(app: &App, of: RepoOrOwner, id: WebhookId) -> Result<()> {
    find(app, of, id).await?;
    Ok(deliveries::retry(app.store.pool(), id).await?)
}

async fn find(app: &App, of: RepoOrOwner, id: WebhookId) -> Result<Webhook> {
    let all = webhooks::list(app.store.pool(), of).await?;
    all.into_iter().find(|webhook| webhook.id == id).ok_or(Error::NotFound("webhook"))
}
