//! Waiting for a repository's lock without a connection.
//!
//! Only the first task of each [`Line`] asks PostgreSQL for the lock, and the rest wait here, in order. So a busy
//! repository takes four connections at most: for each line one that holds the lock, and one that is next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use coverline_core::RepoId;
use tokio::sync::OwnedMutexGuard;

use crate::{Result, StoreError};

/// Long, because some CI clients never retry.
const PATIENCE: Duration = Duration::from_secs(45);

/// Computing has a line of its own, or each of its steps would wait for every upload that came before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Line {
    Writing(RepoId),
    Computing(RepoId),
}

type Turns = tokio::sync::Mutex<()>;

#[derive(Clone, Default)]
pub struct LockWaiters(Arc<Mutex<HashMap<Line, Weak<Turns>>>>);

impl LockWaiters {
    /// The turn ends when the guard is dropped.
    pub async fn wait_for_turn(&self, line: Line) -> Result<OwnedMutexGuard<()>> {
        tokio::time::timeout(PATIENCE, self.turns_of(line).lock_owned()).await.map_err(|_| StoreError::RepoBusy)
    }

    fn turns_of(&self, line: Line) -> Arc<Turns> {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lines.get(&line).and_then(Weak::upgrade).unwrap_or_else(|| {
            lines.retain(|_, turns| turns.strong_count() > 0);
            let turns = Arc::default();
            lines.insert(line, Arc::downgrade(&turns));
            turns
        })
    }
}
