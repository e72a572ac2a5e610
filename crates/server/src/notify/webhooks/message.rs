//! The body that a webhook is sent.

use coverline_core::webhooks::{Event, Format};
use coverline_core::{RepoId, Time};
use coverline_store::webhooks::deliveries::{self, Delivery};
use serde::Serialize;

use super::slack;
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::views::build_view::BuildView;
use crate::views::result;

#[derive(Serialize)]
struct Payload {
    #[serde(rename = "type")]
    event: Event,
    timestamp: Time,
    data: Data,
}

/// The build as the API shows it, and its repository by name, since an owner's webhook hears of many.
#[derive(Serialize)]
struct Data {
    #[serde(flatten)]
    build: BuildView,
    repo: RepoName,
}

#[derive(Serialize)]
struct RepoName {
    id: RepoId,
    forge: String,
    path: String,
    url: String,
}

pub async fn write(app: &App, delivery: &Delivery, format: Format) -> Result<String> {
    let full = deliveries::snapshot(app.store.pool(), delivery).await?.ok_or(Error::NotFound("event"))?;
    match format {
        Format::Slack => {
            let mut result = result::of_build(app, &full).await?;
            result.headline.verdict = delivery.verdict;
            Ok(slack::message(delivery.event, &full, &result, &app.build_url(full.build.id)).to_string())
        }
        Format::Json => {
            let url = format!("{}{}", app.public_url, links::repo(&full.repo));
            let repo = RepoName { id: full.repo.id, forge: full.repo.forge.clone(), path: full.repo.path.clone(), url };
            let build = BuildView::load(app, full).await?.with_verdict(delivery.verdict);
            let payload = Payload { event: delivery.event, timestamp: delivery.raised_at, data: Data { build, repo } };
            Ok(serde_json::to_string(&payload).map_err(anyhow::Error::from)?)
        }
    }
}
