//! Webhooks. One only says where to look: the facts are then read from the forge, so that a delivery that is late,
//! repeated, or signed by another repository's owner can do no harm.

use std::time::Duration;

use axum::http::HeaderMap;
use coverline_forge::{Event, Visibility, Webhook, WebhookError};
use coverline_store::Durability;
use coverline_store::forges::{lookups, pulls, repos};
use coverline_store::repos::Repo;

use super::{Failure, Remote, within};
use crate::app::App;
use crate::app::error::{Error, Result};

const REFRESH_TIME: Duration = Duration::from_secs(8);

pub async fn receive(app: &App, name: &str, headers: &HeaderMap, body: &[u8]) -> Result<()> {
    let forge = app.forges.get(name).ok_or(Error::NotFound("forge"))?;
    let webhook = forge.read_webhook(headers, body).map_err(|error| match error {
        WebhookError::Unreadable(_) => Error::Invalid(format!("Refused: {error}.")),
        WebhookError::NotConfigured | WebhookError::BadSignature => Error::Unauthorized(format!("Refused: {error}.")),
    })?;
    let Some(webhook) = webhook else { return Ok(()) };
    let told = &webhook.repository;
    for repo in repos::find(app.store.pool(), name, &told.id.to_string(), &told.path).await? {
        wake_builds(app, &repo, &webhook.event).await?;
        if is_news(app, &repo, &webhook).await? {
            refresh(app, &repo).await?;
        }
    }
    Ok(())
}

/// The pull request's build and, where CI runs only on push, that of its head.
async fn wake_builds(app: &App, repo: &Repo, event: &Event) -> Result<()> {
    let Event::Pull { number, head, .. } = event else { return Ok(()) };
    let mut tx = app.store.lock(repo.id, Durability::Flushed).await?;
    let builds =
        [pulls::current_build(tx.db(), repo.id, *number).await?, pulls::owner(tx.db(), repo.id, head, None).await?];
    let now = tx.now;
    for build in builds.into_iter().flatten() {
        lookups::enqueue(&mut tx, build, now).await?;
    }
    Ok(tx.commit().await?)
}

/// GitLab and Gitea announce no change to a repository, but every delivery describes it.
async fn is_news(app: &App, repo: &Repo, Webhook { repository: told, event }: &Webhook) -> Result<bool> {
    let was_private = repos::is_private(app.store.pool(), repo.id).await?;
    Ok(*event == Event::RepositoryChanged
        || told.path != repo.path
        || told.default_branch != repo.default_branch
        || was_private != Some(told.visibility == Visibility::Private))
}

async fn refresh(app: &App, repo: &Repo) -> Result<()> {
    let refreshing = async { Remote::required(app, repo)?.refresh(repo).await };
    match within(app, REFRESH_TIME, refreshing).await {
        Ok(()) => Ok(()),
        Err(Failure::Own(error)) => Err(error),
        // The repository's next build asks again.
        Err(Failure::Forge(error)) => {
            tracing::warn!(%error, repo = repo.slug(), "cannot read a repository from the forge");
            Ok(())
        }
    }
}
