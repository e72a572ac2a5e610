//! Tokens: made from the system's randomness, shown once, and stored hashed.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use coverline_core::wire::OWNER_TOKEN_PREFIX;
use coverline_store::audit::{self, Action};
use coverline_store::repos::TokenHash;
use coverline_store::{Locked, Store, StoreError};

/// The prefix tells people and secret scanners what a token is for.
#[derive(Clone, Copy, Debug)]
pub enum TokenKind {
    Admin,
    Upload,
    OwnerUpload,
    Read,
    Personal,
    Session,
    AdminSession,
}

impl TokenKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Admin => "cvl_admin_",
            Self::Upload => "cvl_upload_",
            Self::OwnerUpload => OWNER_TOKEN_PREFIX,
            Self::Read => "cvl_read_",
            Self::Personal => "cvl_personal_",
            Self::Session => "cvl_session_",
            Self::AdminSession => "cvl_adminsession_",
        }
    }

    pub fn is_kind_of(self, token: &str) -> bool {
        token.trim_start().starts_with(self.prefix())
    }
}

/// Whether it looks like a repository's or an owner's.
pub fn is_upload_token(token: &str) -> bool {
    TokenKind::Upload.is_kind_of(token) || TokenKind::OwnerUpload.is_kind_of(token)
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn new_token(kind: TokenKind) -> String {
    format!("{}{}", kind.prefix(), hex::encode(random_bytes::<20>()))
}

/// The same each time for one `seed`, and not to be found from it without the server's key.
pub async fn derived_token(tx: &mut Locked, kind: TokenKind, seed: TokenHash) -> Result<String, StoreError> {
    let key = coverline_store::secrets::get_or_set(tx.db(), "derived_token_key", random_bytes()).await?;
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &seed.0);
    Ok(format!("{}{}", kind.prefix(), hex::encode(&tag.as_ref()[..20])))
}

/// A fast hash is enough for random tokens, and comparing hashes tells an observer nothing about a token.
pub fn hash(token: &str) -> TokenHash {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, token.trim().as_bytes()).as_ref());
    TokenHash(hash)
}

const ADMIN_TOKEN_HASH: &str = "admin_token_hash";

/// The hash of the administrator's token, and the token itself if it has just been made.
pub async fn admin_token(store: &Store, given: Option<&str>) -> Result<(TokenHash, Option<String>), StoreError> {
    if let Some(token) = given {
        return Ok((hash(token), None));
    }
    let fresh = new_token(TokenKind::Admin);
    let stored = TokenHash(coverline_store::secrets::get_or_set(store.pool(), ADMIN_TOKEN_HASH, hash(&fresh).0).await?);
    Ok((stored, (stored == hash(&fresh)).then_some(fresh)))
}

/// Returns the new token. Servers read its hash when they start.
pub async fn reset_admin_token(store: &Store) -> Result<String, StoreError> {
    let token = new_token(TokenKind::Admin);
    coverline_store::secrets::set(store.pool(), ADMIN_TOKEN_HASH, hash(&token).0).await?;
    let detail = "Replaced the administrator's token.";
    audit::record_for_server(store.pool(), None, "the operator", Action::TokenRotated, detail).await?;
    Ok(token)
}
