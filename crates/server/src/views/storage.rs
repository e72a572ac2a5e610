//! The room that each repository takes, and what retention would free of it.

use std::time::{Duration, Instant};

use coverline_core::RepoId;
use coverline_store::cleaning::{Retention, Savings};
use coverline_store::overview::{self, RepoStorage};

use crate::app::App;
use crate::app::error::Result;

/// An estimate that took longer than this is kept, and a quicker one is always made afresh.
const SLOW_ESTIMATE: Duration = Duration::from_secs(5);

pub struct Storage {
    /// Whether anything is set to expire. If not, `retention` is only a suggestion.
    pub is_retention_set: bool,
    pub retention: Retention,
    /// The largest first.
    pub repos: Vec<(RepoStorage, Savings)>,
}

impl Storage {
    pub async fn of_largest(app: &App, limit: u32) -> Result<Self> {
        let is_retention_set = !app.config.retention.keeps_everything();
        let retention = if is_retention_set { app.config.retention } else { Retention::SUGGESTED };
        let repos = overview::storage_by_repo(app.store.pool(), limit).await?;
        let ids: Vec<_> = repos.iter().map(|repo| repo.id).collect();
        // It goes on if the reader or a proxy gives up, so that a reload finds it done.
        let savings = tokio::spawn(estimate(app.clone(), ids, retention)).await.map_err(anyhow::Error::from)??;
        Ok(Self { is_retention_set, retention, repos: repos.into_iter().zip(savings).collect() })
    }

    pub fn savings(&self) -> Savings {
        let sum = |part: fn(&Savings) -> u64| self.repos.iter().map(|(_, savings)| part(savings)).sum();
        Savings { builds: sum(|savings| savings.builds), bytes: sum(|savings| savings.bytes) }
    }
}

/// One at a time, because each reads the row of every build and blob.
async fn estimate(app: App, repos: Vec<RepoId>, retention: Retention) -> Result<Vec<Savings>> {
    let kept = app.caches.savings.lock().await;
    let known: Option<Vec<Savings>> = repos.iter().map(|repo| kept.get(repo)).collect();
    if let Some(known) = known {
        return Ok(known);
    }
    let started = Instant::now();
    let savings = app.store.estimate_savings(&repos, &retention).await?;
    if started.elapsed() > SLOW_ESTIMATE {
        for (repo, freed) in repos.iter().zip(&savings) {
            kept.insert(*repo, *freed);
        }
    }
    Ok(savings)
}
