//! Making and revoking the tokens with which a script acts as a person.

use std::sync::Arc;

use coverline_core::PersonalTokenId;
use coverline_core::names::one_line;
use coverline_store::audit::Action;
use coverline_store::personal_tokens::{self, PersonalToken};

use super::Person;
use super::person::grant_withdrawn;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};

const MAX_TOKENS: usize = 50;
const MAX_NAME_CHARS: usize = 100;

/// Returns the record, and the token itself.
pub async fn create(app: &App, person: &Arc<Person>, name: &str) -> Result<(PersonalToken, String)> {
    let (user, name) = (person.user.id, one_line(name, MAX_NAME_CHARS));
    if name.is_empty() {
        return Err(Error::Invalid("A token needs a name that says what it is for.".to_owned()));
    }
    person.confirm_grant(app).await?;
    let mut tx = app.store.lock_user(user).await?;
    if tx.user.forge_tokens.is_none() {
        return Err(grant_withdrawn());
    }
    if personal_tokens::of_user(tx.db(), user).await?.len() >= MAX_TOKENS {
        return Err(Error::Conflict(format!("A person can have {MAX_TOKENS} tokens. Revoke one first.")));
    }
    let token = secrets::new_token(TokenKind::Personal);
    let record = personal_tokens::create(tx.db(), user, &name, secrets::hash(&token)).await?;
    tx.commit_with_entry(Action::TokenMade, &format!("Made the personal token “{name}”.")).await?;
    Ok((record, token))
}

pub async fn revoke(app: &App, Person { user, .. }: &Person, id: PersonalTokenId) -> Result<()> {
    let mut tx = app.store.lock_user(user.id).await?;
    let name = personal_tokens::delete(tx.db(), user.id, id).await?.ok_or(Error::NotFound("token"))?;
    Ok(tx.commit_with_entry(Action::TokenRevoked, &format!("Revoked the personal token “{name}”.")).await?)
}
