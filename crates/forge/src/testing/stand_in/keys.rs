//! The RSA key of the stand-ins' GitHub App and CI tokens, made anew for each test process.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::Value;

const KEY_ID: &str = "demo-key";

pub static PEM: LazyLock<String> = LazyLock::new(|| {
    let der = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
    format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY", STANDARD.encode(der.as_ref()))
});

fn private() -> EncodingKey {
    EncodingKey::from_rsa_pem(PEM.as_bytes()).unwrap()
}

pub fn public() -> Jwk {
    let mut key = Jwk::from_encoding_key(&private(), Algorithm::RS256).unwrap();
    key.common.key_id = Some(KEY_ID.to_owned());
    key
}

pub fn sign(claims: &Value) -> String {
    let header = Header { kid: Some(KEY_ID.to_owned()), ..Header::new(Algorithm::RS256) };
    jsonwebtoken::encode(&header, claims, &private()).unwrap()
}

pub fn verify(token: &str) -> Option<Value> {
    let key = DecodingKey::from_jwk(&public()).unwrap();
    jsonwebtoken::decode(token, &key, &Validation::new(Algorithm::RS256)).ok().map(|token| token.claims)
}
