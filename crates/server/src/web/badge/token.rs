//! The token in the address of a private repository's or an owner's badge. It opens the badge and nothing else.
//!
//! Snippets show it again and again, so it is derived instead of being stored hashed.

use aws_lc_rs::hmac;
use coverline_core::RepoId;
use coverline_store::badges;
use coverline_store::owners::Owner;
use coverline_store::repos::{Repo, Visibility};

use crate::app::error::Result;
use crate::app::{App, secrets};

const TOKEN_BYTES: usize = 12;

/// A public repository has none, or strangers could keep it for when the repository is private.
pub async fn of(app: &App, repo: &Repo) -> Result<Option<String>> {
    match repo.visibility {
        Visibility::Public => Ok(None),
        Visibility::Private => derive(app, repo.id).await.map(Some),
    }
}

async fn derive(app: &App, repo: RepoId) -> Result<String> {
    let (secret, generation) = badges::token_inputs(app.store.pool(), repo).await?;
    sign(app, secret, format!("{repo}:{generation}")).await
}

pub async fn of_owner(app: &App, owner: &Owner) -> Result<String> {
    let (secret, upload_token) = badges::owner_token_inputs(app.store.pool(), owner.id).await?;
    sign(app, secret, format!("owner {}:{}", owner.id, hex::encode(upload_token.unwrap_or_default()))).await
}

async fn sign(app: &App, secret: Option<[u8; 32]>, subject: String) -> Result<String> {
    let pool = app.store.pool();
    let secret = match secret {
        Some(secret) => secret,
        None => coverline_store::secrets::get_or_set(pool, badges::SECRET, secrets::random_bytes()).await?,
    };
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), subject.as_bytes());
    Ok(hex::encode(&tag.as_ref()[..TOKEN_BYTES]))
}

pub async fn opens(app: &App, repo: RepoId, given: Option<&str>) -> Result<bool> {
    let Some(given) = given else { return Ok(false) };
    Ok(secrets::hash(given) == secrets::hash(&derive(app, repo).await?))
}

pub async fn opens_owner(app: &App, owner: &Owner, given: Option<&str>) -> Result<bool> {
    let Some(given) = given else { return Ok(false) };
    Ok(secrets::hash(given) == secrets::hash(&of_owner(app, owner).await?))
}
