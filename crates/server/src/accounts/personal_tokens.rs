//! Making and revoking the tokens with which a script acts as a person.

use coverline_core::PersonalTokenId;
use coverline_core::names::one_line;
use coverline_store::personal_tokens::{self, PersonalToken};

use super::Person;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};

const MAX_TOKENS: usize = 50;
const MAX_NAME_CHARS: usize = 100;

/// Returns the record, and the token itself.
pub async fn create(app: &App, Person { user, .. }: &Person, name: &str) -> Result<(PersonalToken, String)> {
    let name = one_line(name, MAX_NAME_CHARS);
    if name.is_empty() {
        return Err(Error::Invalid("A token needs a name that says what it is for.".to_owned()));
    }
    if personal_tokens::of_user(app.store.pool(), user.id).await?.len() >= MAX_TOKENS {
        return Err(Error::Conflict(format!("A person can have {MAX_TOKENS} tokens. Revoke one first.")));
    }
    let token = secrets::new_token(TokenKind::Personal);
    let record = personal_tokens::create(app.store.pool(), user.id, &name, secrets::hash(&token)).await?;
    tracing::info!(forge = user.forge, login = user.login, id = %record.id, "a personal token was made");
    Ok((record, token))
}

pub async fn revoke(app: &App, Person { user, .. }: &Person, id: PersonalTokenId) -> Result<()> {
    if !personal_tokens::delete(app.store.pool(), user.id, id).await? {
        return Err(Error::NotFound("token"));
    }
    tracing::info!(forge = user.forge, login = user.login, %id, "a personal token was revoked");
    Ok(())
}
