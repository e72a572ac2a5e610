//! Waiting for a repository's lock without a connection.
//!
//! Only one task of this process at a time asks PostgreSQL for a given repository's lock. The rest wait here, in order,
//! so a busy repository takes two connections at most: one that holds its lock, and one that is next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use coverline_core::RepoId;
use tokio::sync::OwnedMutexGuard;

use crate::{Result, StoreError};

/// Long, because some CI clients never retry.
const PATIENCE: Duration = Duration::from_secs(45);

type Line = tokio::sync::Mutex<()>;

#[derive(Clone, Default)]
pub struct LockWaiters(Arc<Mutex<HashMap<RepoId, Weak<Line>>>>);

impl LockWaiters {
    /// The turn ends when the guard is dropped.
    pub async fn wait_for_turn(&self, repo: RepoId) -> Result<OwnedMutexGuard<()>> {
        tokio::time::timeout(PATIENCE, self.line_of(repo).lock_owned()).await.map_err(|_| StoreError::RepoBusy)
    }

    fn line_of(&self, repo: RepoId) -> Arc<Line> {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lines.get(&repo).and_then(Weak::upgrade).unwrap_or_else(|| {
            lines.retain(|_, line| line.strong_count() > 0);
            let line = Arc::default();
            lines.insert(repo, Arc::downgrade(&line));
            line
        })
    }
}
