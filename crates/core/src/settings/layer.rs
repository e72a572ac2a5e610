//! The keys that one place has chosen. Whatever it leaves out comes from the next layer, or is the default.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Settings;
use crate::wrong_value::in_plain_words;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layer(pub(super) Map<String, Value>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the setting `{key}` is wrong: {problem}")]
pub struct SettingsError {
    pub key: String,
    pub problem: String,
}

impl Layer {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Each key of `patch` replaces that setting whole, and null takes the choice back.
    pub fn patched(&self, patch: Map<String, Value>) -> Result<Self, SettingsError> {
        let (mut layer, defaults) = (self.clone(), json!(Settings::default()));
        for (key, value) in patch {
            if value.is_null() && defaults.get(&key).is_some() {
                layer.0.remove(&key);
                continue;
            }
            match checked(&key, &value) {
                Ok(value) => layer.0.insert(key, value),
                Err(problem) => {
                    let named = value.as_object().filter(|_| defaults[&key].is_object());
                    let within = named.and_then(|named| first_wrong_entry(&key, named));
                    return Err(within.unwrap_or(SettingsError { key, problem }));
                }
            };
        }
        Ok(layer)
    }
}

/// Names the flag or component at fault, as `components.api`.
fn first_wrong_entry(group: &str, named: &Map<String, Value>) -> Option<SettingsError> {
    named.iter().find_map(|(name, rules)| {
        let problem = checked(group, &json!({ name: rules })).err()?;
        Some(SettingsError { key: format!("{group}.{name}"), problem })
    })
}

/// The value in its usual spelling, or what is wrong with it.
pub(super) fn checked(key: &str, value: &Value) -> Result<Value, String> {
    let settings = Settings::deserialize(json!({ key: value })).map_err(|error| in_plain_words(&error.to_string()))?;
    settings.check()?;
    Ok(json!(settings)[key].take())
}

impl Settings {
    /// The first of `layers` that has a key gives it.
    pub fn resolve<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Self {
        let mut chosen = Map::new();
        for (key, value) in layers.into_iter().flat_map(|layer| &layer.0).filter(|(_, value)| !value.is_null()) {
            chosen.entry(key).or_insert_with(|| value.clone());
        }
        Self::deserialize(&chosen).unwrap_or_else(|_| {
            // A stored key that can no longer be read must not switch off the gates beside it.
            chosen.retain(|key, value| checked(key, value).is_ok());
            Self::deserialize(&chosen).unwrap_or_default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(layer: &Layer, value: Value) -> Result<Layer, SettingsError> {
        layer.patched(serde_json::from_value(value).unwrap())
    }

    #[test]
    fn a_layer_holds_only_what_was_chosen() {
        let first = patch(&Layer::default(), json!({"min_total": 80, "timeout_minutes": 5})).unwrap();
        let second = patch(&first, json!({"max_lost": 0, "timeout_minutes": null})).unwrap();
        assert_eq!(json!(second), json!({"min_total": 80.0, "max_lost": 0}));
    }

    #[test]
    fn the_first_layer_with_a_key_gives_it() {
        let near = patch(&Layer::default(), json!({"min_total": 80, "comment": true})).unwrap();
        let far = patch(&Layer::default(), json!({"min_total": 10, "comment": false, "max_lost": 3})).unwrap();
        let resolved = json!(Settings::resolve([&near, &far]));
        let found = ["min_total", "comment", "max_lost", "timeout_minutes"].map(|key| &resolved[key]);
        assert_eq!(json!(found), json!([80.0, true, 3, 60.0]));
    }

    #[test]
    fn a_wrong_key_or_value_is_named() {
        for value in [
            json!({"min_totl": 80}),
            json!({"min_totl": null}),
            json!({"min_patch": 101}),
            json!({"max_lost": 0.5}),
            json!({"ignore": ["["]}),
        ] {
            let key = value.as_object().unwrap().keys().next().unwrap().clone();
            assert_eq!(patch(&Layer::default(), value).unwrap_err().key, key);
        }
    }
}
