//! The room that each repository takes, and what retention would free of it.

use coverline_store::cleaning::{Retention, Savings};
use coverline_store::overview::{self, RepoStorage};

use crate::app::App;
use crate::app::error::Result;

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
        let savings = app.store.estimate_savings(&ids, &retention).await?;
        Ok(Self { is_retention_set, retention, repos: repos.into_iter().zip(savings).collect() })
    }

    pub fn savings(&self) -> Savings {
        let sum = |part: fn(&Savings) -> u64| self.repos.iter().map(|(_, savings)| part(savings)).sum();
        Savings { builds: sum(|savings| savings.builds), bytes: sum(|savings| savings.bytes) }
    }
}
