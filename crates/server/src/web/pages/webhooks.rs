//! The page of a repository's or an owner's outgoing webhooks.

use std::collections::HashMap;

use askama::Template;
use axum::Router;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Redirect;
use axum::routing::{get, post};
use coverline_core::WebhookId;
use coverline_core::webhooks::{DeliveryState, Event, Format};
use coverline_store::RepoOrOwner;
use serde::Deserialize;

use super::forms::Confirmed;
use super::repo::Tab;
use super::{Page, owner, repo};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::manage::{self, WebhookChoices};
use crate::views::webhooks::{WebhookDelivery, WebhookList, WebhookView};
use crate::web::access::{ManagedRepo, RepoName};
use crate::web::input::{Form, Path};
use crate::web::owner_access::{ManagedOwner, VisibleOwner};

/// The same below a repository's address and an owner's.
pub fn routes() -> Router<App> {
    Router::new()
        .route("/webhooks", get(show).post(add))
        .route("/webhooks/{webhook_id}/delete", post(delete))
        .route("/webhooks/{webhook_id}/retry", post(retry))
}

/// Whichever the page's address names. Taking it is the check that the viewer manages it.
enum Managed {
    Repo(Box<ManagedRepo>),
    Owner(VisibleOwner),
}

impl FromRequestParts<App> for Managed {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        if parts.extensions.get::<RepoName>().is_some() {
            return Ok(Self::Repo(Box::new(ManagedRepo::from_request_parts(parts, app).await?)));
        }
        Ok(Self::Owner(ManagedOwner::from_request_parts(parts, app).await?.0))
    }
}

impl Managed {
    fn id(&self) -> RepoOrOwner {
        match self {
            Self::Repo(granted) => RepoOrOwner::Repo(granted.item.id),
            Self::Owner(granted) => RepoOrOwner::Owner(granted.owner.id),
        }
    }

    fn actor(&self) -> &str {
        match self {
            Self::Repo(granted) => granted.viewer.name(),
            Self::Owner(granted) => granted.viewer.name(),
        }
    }

    fn link(&self) -> Link {
        match self {
            Self::Repo(granted) => links::repo_page(&granted.item, "webhooks"),
            Self::Owner(granted) => links::owner_page(&granted.owner, "webhooks"),
        }
    }

    async fn page(&self, app: &App, typed: Typed, outcome: Option<Result<String, String>>) -> Result<Page> {
        let view = WebhooksView { here: self.link(), list: WebhookList::load(app, self.id()).await?, typed, outcome };
        match self {
            Self::Repo(granted) => Ok(repo::framed(granted, Tab::Settings, "Webhooks", &view)),
            Self::Owner(granted) => owner::framed(app, granted, "Webhooks", &view).await,
        }
    }
}

#[derive(Template)]
#[template(path = "webhooks.html")]
struct WebhooksView {
    here: Link,
    list: WebhookList,
    typed: Typed,
    /// The secret of the webhook that was just added, or why none was.
    outcome: Option<Result<String, String>>,
}

/// The form for a new webhook. Each event's box is a field of that name.
#[derive(Deserialize)]
struct Typed {
    url: String,
    format: Format,
    #[serde(flatten)]
    ticked: HashMap<String, String>,
}

impl Default for Typed {
    fn default() -> Self {
        let ticked =
            [Event::BranchFailed, Event::BranchRecovered].map(|event| (event.as_str().to_owned(), String::new()));
        Self { url: String::new(), format: Format::Json, ticked: ticked.into() }
    }
}

impl Typed {
    fn boxes(&self) -> [(Event, bool); 3] {
        Event::ALL.map(|event| (event, self.ticked.contains_key(event.as_str())))
    }
}

impl WebhookView {
    fn has_errors(&self) -> bool {
        self.deliveries.iter().any(|sent| sent.state != DeliveryState::Delivered && sent.last_error.is_some())
    }
}

impl WebhookDelivery {
    /// Its class and its word.
    fn pill(&self) -> (&'static str, &'static str) {
        match self.state {
            DeliveryState::Delivered => ("success", "Delivered"),
            DeliveryState::Failed => ("failed", "Given up"),
            DeliveryState::Pending if self.retry_at.is_some() => ("warning", "Retrying"),
            DeliveryState::Pending => ("pending", "Pending"),
        }
    }
}

async fn show(State(app): State<App>, managed: Managed) -> Result<Page> {
    managed.page(&app, Typed::default(), None).await
}

async fn add(State(app): State<App>, managed: Managed, Form(typed): Form<Typed>) -> Result<(StatusCode, Page)> {
    let events: Vec<_> =
        typed.boxes().into_iter().filter_map(|(event, is_ticked)| is_ticked.then_some(event)).collect();
    let chosen = WebhookChoices { url: &typed.url, format: typed.format, events: &events };
    let (status, typed, outcome) = match manage::add_webhook(&app, managed.id(), chosen, managed.actor()).await {
        Ok((_, secret)) => (StatusCode::OK, Typed::default(), Ok(secret)),
        Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => (error.status(), typed, Err(error.to_string())),
        Err(error) => return Err(error),
    };
    Ok((status, managed.page(&app, typed, Some(outcome)).await?))
}

#[derive(Deserialize)]
struct NamedWebhook {
    webhook_id: WebhookId,
}

async fn delete(
    State(app): State<App>,
    managed: Managed,
    Path(named): Path<NamedWebhook>,
    _: Confirmed,
) -> Result<Redirect> {
    manage::delete_webhook(&app, managed.id(), named.webhook_id, managed.actor()).await?;
    Ok(Redirect::to(&managed.link().to_string()))
}

async fn retry(State(app): State<App>, managed: Managed, Path(named): Path<NamedWebhook>) -> Result<Redirect> {
    manage::retry_webhook(&app, managed.id(), named.webhook_id).await?;
    Ok(Redirect::to(&managed.link().to_string()))
}
