//! Making and revoking the tokens that only read.

use coverline_core::ReadTokenId;
use coverline_core::names::one_line;
use coverline_store::RepoOrOwner;
use coverline_store::audit::Action;
use coverline_store::read_tokens::{self, ReadToken};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};

const MAX_TOKENS: usize = 100;
const MAX_NAME_CHARS: usize = 100;

/// Returns the record, and the token itself.
pub async fn make_read_token(app: &App, of: RepoOrOwner, name: &str, by: &str) -> Result<(ReadToken, String)> {
    let name = one_line(name, MAX_NAME_CHARS);
    if name.is_empty() {
        return Err(Error::Invalid("A token needs a name that says what it is for.".to_owned()));
    }
    let mut tx = app.store.lock_either(of).await?.ok_or(Error::NotFound("owner"))?;
    if read_tokens::list(tx.db(), of).await?.len() >= MAX_TOKENS {
        return Err(Error::Conflict(format!("There can be {MAX_TOKENS} read-only tokens here. Revoke one first.")));
    }
    let token = secrets::new_token(TokenKind::Read);
    let record = read_tokens::create(tx.db(), of, &name, secrets::hash(&token)).await?;
    tx.commit_with_entry(by, Action::TokenMade, &format!("Made the read-only token “{name}”.")).await?;
    Ok((record, token))
}

pub async fn revoke_read_token(app: &App, of: RepoOrOwner, id: ReadTokenId, by: &str) -> Result<()> {
    let mut tx = app.store.lock_either(of).await?.ok_or(Error::NotFound("owner"))?;
    let name = read_tokens::delete(tx.db(), of, id).await?.ok_or(Error::NotFound("token"))?;
    Ok(tx.commit_with_entry(by, Action::TokenRevoked, &format!("Revoked the read-only token “{name}”.")).await?)
}
