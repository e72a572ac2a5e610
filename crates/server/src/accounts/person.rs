//! Someone who has signed in through a forge, and asking that forge in their name.

use std::fmt;
use std::sync::Arc;

use coverline_forge::{Forge, ForgeError, Secret};
use coverline_store::users::User;

use super::vault::{Tokens, Vault};
use crate::app::App;
use crate::app::error::{Error, Result};

pub struct Person {
    pub user: User,
    pub(super) forge: Arc<dyn Forge>,
    vault: Vault,
    tokens: Tokens,
}

impl fmt::Debug for Person {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Person({})", self.user.id)
    }
}

impl Person {
    /// `None` if they must sign in again, because their tokens were withdrawn or the key has changed.
    pub fn of(app: &App, user: User) -> Option<Arc<Self>> {
        let vault = Vault::of(&app.config, &user.forge, user.forge_user_id)?;
        let tokens = vault.open(user.forge_tokens.as_ref()?)?;
        Some(Arc::new(Self { forge: app.forges.get(&user.forge)?.clone(), user, vault, tokens }))
    }

    /// Makes a call with their access token, which is renewed if it has expired or is refused.
    pub(super) async fn ask<T, F>(self: &Arc<Self>, app: &App, call: impl Fn(Secret) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, ForgeError>>,
    {
        if !self.tokens.have_expired() {
            match call(self.tokens.access()).await {
                Err(ForgeError::Unauthorized(_)) => {}
                answer => return answer.map_err(unanswered),
            }
        }
        let turn = app.capacity.grant_refreshes.clone().acquire_owned().await.map_err(anyhow::Error::from)?;
        let (person, app) = (self.clone(), app.clone());
        // A refresh revokes the old tokens, so it must go on to store the new ones even if the browser has left.
        let renewing = tokio::spawn(async move {
            let _turn = turn;
            person.renew(&app).await
        });
        let tokens = renewing.await.map_err(anyhow::Error::from)??.ok_or_else(|| {
            Error::Unauthorized("The forge no longer accepts your sign-in. Sign in again.".to_owned())
        })?;
        call(tokens.access()).await.map_err(unanswered)
    }

    /// One at a time for each person, across servers. Whoever waited finds the new tokens stored.
    async fn renew(&self, app: &App) -> Result<Option<Tokens>> {
        let locked = app.store.lock_user(self.user.id).await?;
        let stored = locked.user.forge_tokens.as_ref().and_then(|sealed| self.vault.open(sealed));
        if stored.as_ref() != Some(&self.tokens) {
            return Ok(stored);
        }
        let renewed = match self.forge.oauth().zip(self.tokens.refresh()) {
            Some((oauth, refresh)) => match oauth.refresh(&refresh).await {
                Err(ForgeError::Unauthorized(_)) => None,
                answer => Some(Tokens::from(answer.map_err(unanswered)?)),
            },
            None => None,
        };
        let sealed = renewed.as_ref().map(|tokens| self.vault.seal(tokens)).transpose()?;
        locked.replace_tokens(sealed.as_deref()).await?;
        Ok(renewed)
    }
}

pub(super) fn unanswered(error: ForgeError) -> Error {
    Error::Unavailable(format!("The forge did not answer as it should: {error}. Try again shortly."))
}
