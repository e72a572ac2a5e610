//! What the forge lets a person do with a repository, remembered for a few minutes.

use std::sync::Arc;
use std::time::Duration;

use coverline_forge::Permission;
use coverline_store::repos::Repo;

use super::Person;
use crate::app::App;
use crate::app::caches::PermissionCache;
use crate::app::error::{Error, Result};
use crate::forges::repo_ref;

/// How long a page waits for the forge.
const PATIENCE: Duration = Duration::from_secs(5);

impl Person {
    /// While the forge cannot say, it is `None`: any other answer would tell that a hidden repository exists.
    pub async fn permission(self: &Arc<Self>, app: &App, repo: &Repo) -> Result<Permission> {
        let PermissionCache { answers, kept_waiting } = &app.caches.permissions;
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
