//! What a repository asks of its builds.

mod file;
mod globs;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::globs::Globs;
use crate::Label;
use crate::count::Measure;
use crate::percent::Limit;
use crate::upload::Carry;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub min_total: Option<Limit>,
    pub max_drop: Option<Limit>,
    pub min_patch: Option<Limit>,
    /// `min_patch` passes a change that misses no more lines than this.
    pub patch_allowance: u64,
    pub max_lost: Option<u64>,
    pub count_branches: bool,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub ignore: Globs,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub carryforward: Carry,
    pub carryforward_max_days: Span,
    pub expected_jobs: Option<u32>,
    pub timeout_minutes: Span,
    pub flags: BTreeMap<Label, Rules>,
    pub components: BTreeMap<Label, Rules>,
    /// The name of the commit status.
    pub status_name: Option<Label>,
    /// Whether to comment on pull requests.
    pub comment: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            min_total: None,
            max_drop: None,
            min_patch: None,
            patch_allowance: 0,
            max_lost: None,
            count_branches: false,
            ignore: Globs::default(),
            carryforward: Carry::Nothing,
            carryforward_max_days: Span(30.0),
            expected_jobs: None,
            timeout_minutes: Span(60.0),
            flags: BTreeMap::new(),
            components: BTreeMap::new(),
            status_name: None,
            comment: true,
        }
    }
}

/// The gates of a flag or a component.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The files that count. With none, all do.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Globs,
    pub min_total: Option<Limit>,
    pub max_drop: Option<Limit>,
    pub min_patch: Option<Limit>,
    pub patch_allowance: u64,
    pub max_lost: Option<u64>,
    /// Whether it gets a commit status of its own.
    pub status: bool,
}

impl Rules {
    pub fn covers(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.matches(path)
    }

    /// Whether any gate needs a base.
    pub fn compares(&self) -> bool {
        self.max_drop.is_some() || self.min_patch.is_some() || self.max_lost.is_some()
    }
}

/// A length of time in the unit that its setting names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "f64")]
pub struct Span(f64);

impl Span {
    pub fn get(self) -> f64 {
        self.0
    }

    fn times(self, unit: TimeDelta) -> TimeDelta {
        TimeDelta::milliseconds((self.0 * unit.num_milliseconds() as f64) as i64)
    }
}

impl TryFrom<f64> for Span {
    type Error = String;

    fn try_from(amount: f64) -> Result<Self, String> {
        if (0.0..=1e6).contains(&amount) { Ok(Self(amount)) } else { Err(format!("{amount} is not from 0 to 1000000")) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the setting `{key}` is wrong: {problem}")]
pub struct SettingsError {
    pub key: String,
    pub problem: String,
}

impl Settings {
    /// Each key of `patch` replaces that setting whole, and null restores its default.
    pub fn patched(&self, patch: Map<String, Value>) -> Result<Self, SettingsError> {
        let defaults = serde_json::json!(Self::default());
        let mut fields = serde_json::json!(self);
        let mut patched = self.clone();
        for (key, value) in patch {
            fields[&key] = if value.is_null() { defaults[&key].clone() } else { value };
            patched = Self::deserialize(&fields).map_err(|error| SettingsError { key, problem: error.to_string() })?;
        }
        match patched.components.iter().find(|(_, rules)| rules.paths.is_empty()) {
            Some((name, _)) => {
                Err(SettingsError { key: "components".into(), problem: format!("`{name}` needs `paths`") })
            }
            None => Ok(patched),
        }
    }

    /// The gates of the whole build.
    pub fn rules(&self) -> Rules {
        let Self { min_total, max_drop, min_patch, patch_allowance, max_lost, .. } = *self;
        Rules { paths: Globs::default(), min_total, max_drop, min_patch, patch_allowance, max_lost, status: true }
    }

    pub fn measure(&self) -> Measure {
        if self.count_branches { Measure::LinesAndBranches } else { Measure::Lines }
    }

    pub fn timeout(&self) -> TimeDelta {
        self.timeout_minutes.times(TimeDelta::minutes(1))
    }

    pub fn max_carried_age(&self) -> TimeDelta {
        self.carryforward_max_days.times(TimeDelta::days(1))
    }

    pub fn status_name(&self) -> &str {
        self.status_name.as_ref().map_or("coverage/coverline", Label::as_str)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patch(settings: &Settings, value: Value) -> Result<Settings, SettingsError> {
        settings.patched(serde_json::from_value(value).unwrap())
    }

    #[test]
    fn a_patch_keeps_other_keys_and_null_restores_a_default() {
        let first = patch(&Settings::default(), json!({"min_total": 80, "timeout_minutes": 5})).unwrap();
        let second = patch(&first, json!({"max_lost": 0, "timeout_minutes": null})).unwrap();
        assert_eq!((second.min_total, second.max_lost), (first.min_total, Some(0)));
        assert_eq!(second.timeout(), TimeDelta::hours(1));
    }

    #[test]
    fn a_wrong_key_or_value_is_named() {
        let wrong =
            [json!({"min_totl": 80}), json!({"min_totl": null}), json!({"min_patch": 101}), json!({"ignore": ["["]})];
        for value in wrong {
            let key = value.as_object().unwrap().keys().next().unwrap().clone();
            assert_eq!(patch(&Settings::default(), value).unwrap_err().key, key);
        }
    }
}
