//! Someone who has signed in through a forge, and asking that forge in their name.

use std::fmt;
use std::sync::Arc;

use coverline_forge::{Forge, ForgeError, Secret};
use coverline_store::users::User;

use super::vault::{self, Tokens};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::sealing::SealingKey;

pub struct Person {
    pub user: User,
    pub(super) forge: Arc<dyn Forge>,
    key: SealingKey,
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
        let key = vault::key_of(&app.config, &user.forge, user.forge_user_id)?;
        let tokens = key.open(user.forge_tokens.as_ref()?)?;
        Some(Arc::new(Self { forge: app.forges.get(&user.forge)?.clone(), user, key, tokens }))
    }

    /// Fails, and ends their sessions and personal tokens, if the forge has withdrawn their sign-in.
    pub(super) async fn confirm_grant(self: &Arc<Self>, app: &App) -> Result<()> {
        let forge = &self.forge;
        self.ask(app, |token| async move { forge.user(&token).await }).await.map(drop)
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
        let tokens = renewing.await.map_err(anyhow::Error::from)??.ok_or_else(grant_withdrawn)?;
        call(tokens.access()).await.map_err(unanswered)
    }

    /// One at a time for each person, across servers. Whoever waited finds the new tokens stored.
    async fn renew(&self, app: &App) -> Result<Option<Tokens>> {
        let locked = app.store.lock_user(self.user.id).await?;
        let stored = locked.user.forge_tokens.as_ref().and_then(|sealed| self.key.open::<Tokens>(sealed));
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
        match &renewed {
            Some(tokens) => locked.replace_tokens(&self.key.seal(tokens)?).await?,
            None => locked.withdraw_grant().await?,
        }
        Ok(renewed)
    }
}

pub(super) fn unanswered(error: ForgeError) -> Error {
    Error::Unavailable(format!("The forge did not answer as it should: {error}. Try again shortly."))
}

pub(super) fn grant_withdrawn() -> Error {
    Error::Unauthorized("The forge no longer accepts your sign-in. Sign in again.".to_owned())
}
