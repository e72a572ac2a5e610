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
        let PermissionCache { answers, kept_waiting, .. } = &app.caches.permissions;
        let (user, since) = (self.user.id, self.user.signed_in_at);
        if let Some(known) = answers.get(&(user, since, repo.id)) {
            return Ok(known);
        }
        if kept_waiting.contains_key(&(user, since)) {
            return Ok(Permission::None);
        }
        self.ask_permission(app, repo).await.or_else(as_no_permission)
    }

    /// For a change, which a remembered permission must not allow.
    pub async fn fresh_permission(self: &Arc<Self>, app: &App, repo: &Repo) -> Result<Permission> {
        let remembered = app.caches.permissions.answers.get(&(self.user.id, self.user.signed_in_at, repo.id));
        let knows_of_it = remembered.is_some_and(|permission| permission != Permission::None);
        let asked = self.ask_permission(app, repo).await;
        if knows_of_it { asked } else { asked.or_else(as_no_permission) }
    }

    /// Fails while the forge cannot say what they may see. It asks about no repository, so that the answer is the same
    /// for one that is hidden and one that is missing.
    pub async fn require_forge(self: &Arc<Self>, app: &App) -> Result<()> {
        let (kept_waiting, key) = (&app.caches.permissions.kept_waiting, (self.user.id, self.user.signed_in_at));
        if !kept_waiting.contains_key(&key) {
            let forge = &self.forge;
            let asking = self.ask(app, |token| async move { forge.user(&token).await });
            match tokio::time::timeout(PATIENCE, asking).await {
                Ok(Err(Error::Unavailable(_))) => {}
                Ok(_) => return Ok(()),
                Err(_) => kept_waiting.insert(key, ()),
            }
        }
        Err(Error::Unavailable(format!(
            "Your access cannot be checked, because the forge `{}` is not answering. Try again shortly.",
            self.user.forge
        )))
    }

    async fn ask_permission(self: &Arc<Self>, app: &App, repo: &Repo) -> Result<Permission> {
        if repo.forge != self.user.forge {
            return Ok(Permission::None);
        }
        let PermissionCache { answers, kept_waiting, .. } = &app.caches.permissions;
        let (user, since) = (self.user.id, self.user.signed_in_at);
        let (forge, name) = (&self.forge, &repo_ref(repo));
        let asking = self.ask(app, |token| async move { forge.permission(&token, name).await });
        let answer = tokio::time::timeout(PATIENCE, asking).await.unwrap_or_else(|_| {
            kept_waiting.insert((user, since), ());
            Err(Error::Unavailable("The forge is too slow to confirm your permission. Try again shortly.".to_owned()))
        });
        answer
            .inspect(|&permission| answers.insert((user, since, repo.id), permission))
            .inspect_err(|error| tracing::warn!(%user, repo = %repo.id, %error, "a permission could not be checked"))
    }
}

fn as_no_permission(error: Error) -> Result<Permission> {
    match error {
        Error::Unavailable(_) | Error::Unauthorized(_) => Ok(Permission::None),
        own => Err(own),
    }
}
