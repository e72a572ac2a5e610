//! Where a setting's value comes from, for the note beneath its field.

use askama::Template;
use coverline_core::wire::SETTINGS_FILE;

use super::fields::Typed;
use super::{INHERIT_PREFIX, LOCK_PREFIX, Stored};

#[derive(Template)]
#[template(path = "settings/origin.html")]
pub struct Origin<'a> {
    key: &'a str,
    source: Source<'a>,
    /// Whether the settings file has the key.
    is_in_file: bool,
    /// On an owner's page, whether its box that locks the key is ticked.
    lock: Option<bool>,
}

/// Each text is an owner's path.
#[derive(Clone, Copy)]
enum Source<'a> {
    LockedBy(&'a str),
    InheritedFrom(&'a str),
    ChosenOver(&'a str),
    Chosen,
    /// It is the default, or there is no owner to tell it from.
    Plain,
}

impl<'a> Origin<'a> {
    pub(super) fn new(stored: &'a Stored, typed: &Typed, key: &'a str) -> Self {
        let source = match (stored.inherited.locked_by(key), stored.inherited.given_by(key), stored.has_chosen(key)) {
            (Some(owner), ..) => Source::LockedBy(owner),
            (None, Some(owner), true) => Source::ChosenOver(owner),
            (None, Some(owner), false) => Source::InheritedFrom(owner),
            (None, None, true) if !stored.inherited.keys().is_empty() => Source::Chosen,
            (None, None, _) => Source::Plain,
        };
        let lock = stored.locked.as_ref().map(|_| typed.get(&format!("{LOCK_PREFIX}{key}")) == "true");
        Self { key, source, is_in_file: stored.file_keys.iter().any(|known| known == key), lock }
    }

    pub fn is_locked(&self) -> bool {
        matches!(self.source, Source::LockedBy(_))
    }

    /// Whether a value that is saved here takes effect.
    pub fn is_open(&self) -> bool {
        !self.is_locked() && !self.is_in_file
    }
}
