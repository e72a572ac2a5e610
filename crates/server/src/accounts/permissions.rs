//! What the forge lets a person do with a repository, remembered for a few minutes.

use std::sync::Arc;
use std::time::Duration;

use coverline_core::{RepoId, Time, UserId};
use coverline_forge::Permission;
use coverline_store::repos::Repo;
use moka::sync::Cache;

use super::Person;
use crate::app::App;
use crate::error::{Error, Result};
use crate::forges::repo_ref;

const LIFETIME: Duration = Duration::from_secs(5 * 60);
/// How long a page waits for the forge.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a forge that kept someone waiting is then left alone for them, so that public pages stay quick.
const PAUSE: Duration = Duration::from_secs(20);
const CAPACITY: u64 = 100_000;

/// The time of the sign-in is in the keys, so that signing in again asks afresh on every server.
pub(super) struct Remembered {
    answers: Cache<(UserId, Time, RepoId), Permission>,
    kept_waiting: Cache<(UserId, Time), ()>,
}

impl Default for Remembered {
    fn default() -> Self {
        Self {
            answers: Cache::builder().max_capacity(CAPACITY).time_to_live(LIFETIME).build(),
            kept_waiting: Cache::builder().max_capacity(CAPACITY).time_to_live(PAUSE).build(),
        }
    }
}

impl Person {
    /// While the forge cannot say, it is `None`: any other answer would tell that a hidden repository exists.
    pub async fn permission(self: &Arc<Self>, app: &App, repo: &Repo) -> Result<Permission> {
        let Remembered { answers, kept_waiting } = &app.accounts.permissions;
        let (user, since) = (self.user.id, self.user.signed_in_at);
        if let Some(known) = answers.get(&(user, since, repo.id)) {
            return Ok(known);
        }
        if repo.forge != self.user.forge || kept_waiting.contains_key(&(user, since)) {
            return Ok(Permission::None);
        }
        let (forge, name) = (&self.forge, &repo_ref(repo));
        let asking = self.ask(app, |token| async move { forge.permission(&token, name).await });
        match tokio::time::timeout(PATIENCE, asking).await {
            Ok(Ok(permission)) => {
                answers.insert((user, since, repo.id), permission);
                return Ok(permission);
            }
            Ok(Err(error @ (Error::Unavailable(_) | Error::Unauthorized(_)))) => {
                tracing::warn!(%user, repo = %repo.id, %error, "a permission could not be checked");
            }
            Ok(Err(error)) => return Err(error),
            Err(_) => {
                tracing::warn!(%user, repo = %repo.id, "the forge is too slow to check a permission");
                kept_waiting.insert((user, since), ());
            }
        }
        Ok(Permission::None)
    }
}
