//! The settings form, which a repository and an owner share.

mod edits;
mod fields;
mod origin;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use coverline_core::BranchName;
use coverline_core::settings::{Inherited, Layer};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::edits::Mistake;
use self::edits::{DEFAULT_BRANCH, changes};
use self::fields::{Kind, Typed, top_fields};
pub use self::view::{FormResult, SettingsForm};
use crate::app::error::{Error, Result};
use crate::manage::RepoChanges;

/// Before a key, the name of the box that locks it.
const LOCK_PREFIX: &str = "locked.";
/// Before a key, the name of the box that takes its choice back.
const INHERIT_PREFIX: &str = "inherit.";

/// What has a say in the settings of a repository or an owner.
#[derive(Default)]
pub struct Stored {
    pub own: Layer,
    pub inherited: Inherited,
    /// The keys that an owner has locked. `None` for a repository.
    pub locked: Option<BTreeSet<String>>,
    /// The keys of a repository's settings file.
    pub file_keys: Vec<String>,
    /// A repository's default branch, if a maintainer chose it.
    pub chosen_branch: Option<BranchName>,
}

#[derive(Deserialize)]
pub struct Arrival {
    #[serde(default)]
    saved: bool,
}

impl Arrival {
    pub fn outcome(&self) -> FormResult {
        if self.saved { FormResult::Saved } else { FormResult::Nothing }
    }
}

impl Stored {
    fn has_chosen(&self, key: &str) -> bool {
        self.own.keys().any(|chosen| chosen == key)
    }

    /// What the form holds when it is opened: the values in force, inherited ones too.
    fn typed(&self) -> Typed {
        let mut typed = Typed::of(&self.inherited.resolve([&self.own]));
        typed.0.extend(self.chosen_branch.as_ref().map(|branch| (DEFAULT_BRANCH.to_owned(), branch.to_string())));
        typed.0.extend(self.locked.iter().flatten().map(|key| (format!("{LOCK_PREFIX}{key}"), "true".to_owned())));
        typed
    }
}

pub struct Sent {
    typed: Typed,
    /// What the form held when it was opened.
    shown: Typed,
}

impl Sent {
    pub fn read(mut fields: BTreeMap<String, String>, stored: &Stored) -> Result<Self> {
        let shown = fields.remove("shown").map(|shown| serde_json::from_str(&shown).map(Typed)).transpose();
        let shown = shown.map_err(|_| Error::Invalid("The form is damaged. Open the settings again.".to_owned()))?;
        Ok(Self { typed: Typed(fields), shown: shown.unwrap_or_else(|| stored.typed()) })
    }

    /// It compiles patterns to check them, so it is not for an async thread.
    pub fn changes(&self, stored: &Stored) -> Result<RepoChanges, Vec<Mistake>> {
        let mut changes = changes(&self.typed, &self.shown, &stored.inherited.resolve([&stored.own]))?;
        let mut mistakes = Vec::new();
        // Null would only bring the owner's value back into a field that someone has just emptied.
        for field in top_fields() {
            let emptied = changes.settings.get_mut(field.key).filter(|value| value.is_null());
            match (emptied, stored.inherited.given_by(field.key)) {
                (Some(value), Some(_)) if field.kind == Kind::Lines => *value = json!([]),
                (Some(_), Some(owner)) if !stored.has_chosen(field.key) => mistakes.push(Mistake {
                    field: field.key.to_owned(),
                    place: field.label.to_owned(),
                    problem: format!("It is inherited from {owner}, so it cannot be empty. Give it another value."),
                }),
                _ => {}
            }
        }
        let given_back = self.boxes(INHERIT_PREFIX).filter(|(_, is_ticked)| *is_ticked);
        changes.settings.extend(given_back.map(|(key, _)| (key.to_owned(), Value::Null)));
        if mistakes.is_empty() { Ok(changes) } else { Err(mistakes) }
    }

    /// `locked`, with the boxes that were ticked or cleared.
    pub fn locks(&self, mut locked: BTreeSet<String>) -> BTreeSet<String> {
        for (key, is_ticked) in self.boxes(LOCK_PREFIX) {
            match (self.shown.get(&format!("{LOCK_PREFIX}{key}")) == "true", is_ticked) {
                (false, true) => locked.insert(key.to_owned()),
                (true, false) => locked.remove(key),
                _ => continue,
            };
        }
        locked
    }

    /// The key of each box of that kind, and whether it is ticked.
    fn boxes(&self, prefix: &'static str) -> impl Iterator<Item = (&str, bool)> {
        self.typed.0.iter().filter_map(move |(name, text)| Some((name.strip_prefix(prefix)?, text == "true")))
    }
}
