//! Webhooks in GitHub's form, whose headers Gitea sends too.

use aws_lc_rs::hmac;
use coverline_core::Sha;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::wire;
use crate::{Event, PullChange, Secret, Webhook, WebhookError};

#[derive(Deserialize)]
struct Delivery {
    repository: wire::Repo,
    #[serde(default)]
    action: String,
    #[serde(default)]
    changes: Value,
    pull_request: Option<wire::Pull>,
    #[serde(rename = "ref")]
    pushed_ref: Option<String>,
    after: Option<String>,
}

pub fn read(secret: Option<&Secret>, headers: &HeaderMap, body: &[u8]) -> Result<Option<Webhook>, WebhookError> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.ok_or(WebhookError::NotConfigured)?.expose().as_bytes());
    let signature = header("x-hub-signature-256").strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    hmac::verify(&key, body, &signature.unwrap_or_default()).map_err(|_| WebhookError::BadSignature)?;

    let read_event: fn(&mut Delivery) -> Option<Event> = match header("x-github-event") {
        "pull_request" => pull_event,
        "push" => |push| Event::push(push.pushed_ref.as_deref()?, Sha::parse(push.after.as_deref()?)?),
        "repository" => |change| (change.action != "deleted").then_some(Event::RepositoryChanged),
        _ => return Ok(None),
    };
    let mut delivery: Delivery = serde_json::from_slice(body)?;
    Ok(read_event(&mut delivery).map(|event| Webhook { repository: delivery.repository.into(), event }))
}

fn pull_event(delivery: &mut Delivery) -> Option<Event> {
    // GitHub names the old target `base`, and Gitea `ref`.
    let retargeted = ["base", "ref"].iter().any(|key| delivery.changes.get(key).is_some_and(|old| !old.is_null()));
    let change = match delivery.action.as_str() {
        "opened" | "reopened" => PullChange::Opened,
        "synchronize" | "synchronized" => PullChange::NewHead,
        "edited" if retargeted => PullChange::Retargeted,
        "closed" => PullChange::Closed,
        _ => return None,
    };
    let pull = delivery.pull_request.take()?.read()?;
    Some(Event::Pull { number: pull.number, change, head: pull.head, target: pull.target })
}
