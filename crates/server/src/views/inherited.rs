//! Which settings come from an owner.

use std::collections::BTreeMap;

use coverline_core::settings::{Inherited, Layer};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct InheritedKey {
    /// The path of the owner that gives it.
    pub owner: String,
    /// Whether nothing below that owner can change it.
    pub locked: bool,
}

/// By key, for a repository or an owner that has chosen `own`.
pub fn inherited_keys(inherited: &Inherited, own: &Layer) -> BTreeMap<String, InheritedKey> {
    let describe = |key: &str| {
        let (owner, locked) = (inherited.given_by(key)?.to_owned(), inherited.locked_by(key).is_some());
        (locked || own.keys().all(|chosen| chosen != key)).then(|| (key.to_owned(), InheritedKey { owner, locked }))
    };
    inherited.keys().into_iter().filter_map(describe).collect()
}
