//! Running retention and garbage collection: every day by the workers, and on request.

use std::time::Duration;

use coverline_store::cleaning::{Cleaned, Cleaner, Retention};
use coverline_store::{Result, StoreError};

use crate::app::App;

/// How often a worker looks for a repository that is due, and for the objects of deleted ones.
const LOOK: Duration = Duration::from_secs(60);
const EVERY: Duration = Duration::from_secs(24 * 3600);

pub async fn clean_periodically(app: App) {
    let cleaning = async {
        loop {
            tokio::time::sleep(LOOK).await;
            match clean_unless_another_does(&app).await {
                Ok(cleaned) if cleaned == Cleaned::default() => {}
                Ok(cleaned) => tracing::info!(?cleaned, "applied retention and collected garbage"),
                Err(error) => tracing::warn!(%error, "cannot apply retention or collect garbage"),
            }
        }
    };
    // Every step is a transaction, so it can be dropped anywhere.
    app.stopping.run_until_cancelled(cleaning).await;
}

async fn clean_unless_another_does(app: &App) -> Result<Cleaned> {
    match Cleaner::try_start(&app.store).await? {
        Some(cleaner) => clean(cleaner, &app.config.retention, EVERY).await,
        None => Ok(Cleaned::default()),
    }
}

/// Cleans the repositories that have gone for `interval` without it.
pub async fn clean(mut cleaner: Cleaner<'_>, retention: &Retention, interval: Duration) -> Result<Cleaned> {
    for repo in cleaner.due(interval).await? {
        match cleaner.clean(repo, retention).await {
            Err(StoreError::RepoDeleted) => {}
            outcome => outcome?,
        }
    }
    cleaner.collect_objects_of_deleted_repos().await?;
    cleaner.finish().await
}
