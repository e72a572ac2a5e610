//! The settings that come from a repository's owners, and the keys that those have locked.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Layer, Settings, SettingsError};
use crate::names::one_line;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerSettings {
    /// The owner's path, such as `acme/web`.
    pub owner: String,
    pub settings: Layer,
    /// Below the owner these keep the value that they have for it, even if that is inherited or the default.
    pub locked: BTreeSet<String>,
}

impl OwnerSettings {
    /// Replaces the locked keys.
    pub fn lock(&mut self, keys: BTreeSet<String>) -> Result<(), SettingsError> {
        let defaults = json!(Settings::default());
        if let Some(key) = keys.iter().find(|key| defaults.get(key.as_str()).is_none()) {
            let problem = "there is no such setting to lock".to_owned();
            return Err(SettingsError { key: one_line(key, 100), problem });
        }
        self.locked = keys;
        Ok(())
    }
}

/// The owners above a repository or an owner, the nearest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Inherited(Vec<OwnerSettings>);

impl Inherited {
    /// `nearer` and then the owners' own, each without the keys that an owner above it has locked.
    pub fn layers<'a>(&self, nearer: impl IntoIterator<Item = &'a Layer>) -> Vec<Layer> {
        let unlocked = |layer: &Layer, above: &[OwnerSettings]| {
            let mut layer = layer.clone();
            layer.0.retain(|key, _| above.iter().all(|owner| !owner.locked.contains(key)));
            layer
        };
        let of_owners = self.0.iter().enumerate().map(|(at, owner)| unlocked(&owner.settings, &self.0[at + 1..]));
        nearer.into_iter().map(|layer| unlocked(layer, &self.0)).chain(of_owners).collect()
    }

    /// A locked key is its owner's. The first of `nearer` that has any other key gives it, else the nearest owner.
    pub fn resolve<'a>(&self, nearer: impl IntoIterator<Item = &'a Layer>) -> Settings {
        Settings::resolve(&self.layers(nearer))
    }

    /// What `own` asks for, as if nothing were locked against it.
    pub fn asked_by(&self, own: &Layer) -> Settings {
        Settings::resolve([own].into_iter().chain(&self.layers([])))
    }

    /// The outermost owner that has locked the key, since its lock binds the others.
    pub fn locked_by(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|owner| owner.locked.contains(key)).map(|owner| owner.owner.as_str())
    }

    /// The owner whose value or lock decides the key, for a repository that has not chosen it.
    pub fn given_by(&self, key: &str) -> Option<&str> {
        let nearest = || self.0.iter().find(|owner| owner.settings.0.contains_key(key));
        self.locked_by(key).or_else(|| nearest().map(|owner| owner.owner.as_str()))
    }

    /// The keys that some owner has set or locked.
    pub fn keys(&self) -> BTreeSet<&str> {
        self.0.iter().flat_map(|owner| owner.settings.keys().chain(owner.locked.iter().map(String::as_str))).collect()
    }

    /// A sentence for each key to which a settings file gives another value than the locked one.
    pub fn overruled(&self, file: &Layer) -> Vec<String> {
        let locked: Vec<_> = file.keys().filter_map(|key| Some((key, self.locked_by(key)?))).collect();
        if locked.is_empty() {
            return Vec::new();
        }
        let (asked, given) = (json!(Settings::resolve([file])), json!(self.resolve([])));
        let overruled = locked.into_iter().filter(|&(key, _)| asked[key] != given[key]);
        overruled.map(|(key, owner)| format!("A setting was not applied. `{key}` is locked by {owner}.")).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn layer(value: Value) -> Layer {
        Layer::default().patched(serde_json::from_value(value).unwrap()).unwrap()
    }

    fn owner(path: &str, settings: Value, locked: &[&str]) -> OwnerSettings {
        let locked = locked.iter().map(ToString::to_string).collect();
        OwnerSettings { owner: path.to_owned(), settings: layer(settings), locked }
    }

    #[test]
    fn a_lock_binds_all_that_is_below_it() {
        let inherited = Inherited(vec![
            owner("acme/web", json!({"min_total": 20, "max_lost": 2}), &["min_total", "min_patch"]),
            owner("acme", json!({"min_total": 90, "max_lost": 9, "min_patch": 70}), &["min_total", "informational"]),
        ]);
        let file = layer(json!({"min_total": 1, "min_patch": 70, "informational": true, "max_drop": 1}));
        let resolved = json!(inherited.resolve([&file]));
        let keys = ["min_total", "min_patch", "informational", "max_lost", "max_drop"];
        assert_eq!(json!(keys.map(|key| &resolved[key])), json!([90.0, 70.0, false, 2, 1.0]));
        let givers = [Some("acme"), Some("acme/web"), Some("acme"), Some("acme/web"), None];
        assert_eq!(keys.map(|key| inherited.given_by(key)), givers);
        let mut overruled = inherited.overruled(&file);
        overruled.sort();
        let sentence = |key| format!("A setting was not applied. `{key}` is locked by acme.");
        assert_eq!(overruled, ["informational", "min_total"].map(sentence));
    }
}
