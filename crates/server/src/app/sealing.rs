//! Encrypting what is stored, with a key that the database never sees.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::app::error::Result;
use crate::app::secrets;

pub struct SealingKey(LessSafeKey);

impl SealingKey {
    /// Each `purpose` and `owner` gives another key from the same secret.
    pub fn derive(purpose: &str, secret: &str, owner: &[&[u8]]) -> Option<Self> {
        let root = Salt::new(HKDF_SHA256, purpose.as_bytes()).extract(secret.as_bytes());
        Some(Self(LessSafeKey::new(UnboundKey::from(root.expand(owner, &AES_256_GCM).ok()?))))
    }

    pub fn seal(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        let nonce = secrets::random_bytes();
        let mut text = serde_json::to_vec(value).map_err(anyhow::Error::from)?;
        let sealing = self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut text);
        sealing.map_err(anyhow::Error::from)?;
        Ok([&nonce, text.as_slice()].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, sealed: &[u8]) -> Option<T> {
        let (nonce, text) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut text = text.to_vec();
        let text = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut text).ok()?;
        serde_json::from_slice(text).ok()
    }
}
