//! The settings as a form's text, and back. Each field's name is its key in the settings, such as `min_patch`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use coverline_core::Label;
use coverline_core::gates::Gate;
use coverline_core::settings::Settings;
use serde_json::{Map, Value, json};

use crate::app::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Number,
    Whole,
    Switch,
    Text,
    /// One item on each line.
    Lines,
    /// Lines, where no list differs from an empty one.
    Patterns,
}

const NO_PATTERNS: &str = "[]";

pub struct Field {
    pub key: &'static str,
    pub kind: Kind,
    pub label: &'static str,
    pub hint: &'static str,
}

const fn field(key: &'static str, kind: Kind, label: &'static str, hint: &'static str) -> Field {
    Field { key, kind, label, hint }
}

/// The whole build has these, and so does each flag and component.
pub static GATES: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let of_gate =
        |gate: &Gate| field(gate.key, if gate.is_count() { Kind::Whole } else { Kind::Number }, gate.label, gate.hint);
    let others = [
        field(
            "patch_allowance",
            Kind::Whole,
            "Patch allowance",
            "Least patch coverage passes this many misses anyway.",
        ),
        field("informational", Kind::Switch, "Only inform", "Checks are shown as they are, and fail nothing."),
    ];
    Gate::ALL.iter().map(of_gate).chain(others).collect()
});
/// What a flag or a component has besides.
pub const SCOPED: &[Field] = &[
    field("paths", Kind::Lines, "Paths", "One pattern on each line. A component needs at least one."),
    field("status", Kind::Switch, "Give it a commit status of its own", "Beside the whole build's."),
];

pub const COUNTING: &[Field] = &[
    field("ignore", Kind::Lines, "Ignored files", "One pattern on each line, as in .gitignore."),
    field(
        "sources",
        Kind::Patterns,
        "Source files",
        "Tests should reach these. If empty, they are told from the measured files. “[]” is none.",
    ),
    field(
        "tests",
        Kind::Patterns,
        "Test files",
        "The gates leave these out. If empty, each language's usual names. “[]” is none.",
    ),
    field("count_branches", Kind::Switch, "Count branches", "Pools branches with lines in the coverage figure."),
];

pub const WAITING: &[Field] = &[
    field("expected_jobs", Kind::Whole, "Expected jobs", "How many to await before judging."),
    field("timeout_minutes", Kind::Number, "Timeout", "Minutes to wait after the last job."),
    field("carryforward_max_days", Kind::Number, "Carry forward for", "Days after which a job is too old."),
    field(
        "carryforward",
        Kind::Lines,
        "Flags to carry forward",
        "Taken from the base if they did not run. One on each line, or “all”.",
    ),
];

pub const REPORTING: &[Field] = &[
    field("status_name", Kind::Text, "Name of the commit status", "If empty, coverage/coverline."),
    field("comment", Kind::Switch, "Comment on pull requests", "One comment, edited in place."),
];

/// The settings that hold rules by name. In the form, `flags.0.name` is the first flag's name.
const GROUPS: [&str; 2] = ["components", "flags"];
const MAX_ROWS: usize = 1000;

/// What each field holds. A switch sends `false` and then, if it is on, `true`, so the last value counts.
pub struct Typed(pub BTreeMap<String, String>);

impl Typed {
    pub fn of(settings: &Settings) -> Self {
        let settings = json!(settings);
        let mut typed: BTreeMap<_, _> =
            top_fields().map(|it| (it.key.to_owned(), it.text(&settings[it.key]))).collect();
        for group in GROUPS {
            for (row, (name, rules)) in settings[group].as_object().into_iter().flatten().enumerate() {
                typed.insert(format!("{group}.{row}.name"), name.clone());
                typed.extend(scoped_fields().map(|it| (format!("{group}.{row}.{}", it.key), it.text(&rules[it.key]))));
            }
        }
        Self(typed)
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The numbers of the group's rows.
    pub fn rows(&self, group: &str) -> BTreeSet<usize> {
        let row = |name: &String| name.strip_prefix(group)?.strip_prefix('.')?.strip_suffix(".name")?.parse().ok();
        self.0.keys().filter_map(row).filter(|&row| row <= MAX_ROWS).collect()
    }

    pub fn is_blank(&self, prefix: &str) -> bool {
        let keys = scoped_fields().filter(|it| it.kind != Kind::Switch).map(|it| it.key).chain(["name"]);
        keys.into_iter().all(|key| self.get(&format!("{prefix}{key}")).trim().is_empty())
    }

    /// A field that still shows what is stored is no choice, and so stays out of the repository's layer.
    pub fn changes_from(&self, stored: &Settings) -> Result<Map<String, Value>> {
        let (mut patch, shown) = (self.patch()?, Self::of(stored).patch()?);
        patch.retain(|key, value| shown.get(key) != Some(value));
        Ok(patch)
    }

    /// A field that was not sent stays as it is, and an empty one goes back to its default.
    fn patch(&self) -> Result<Map<String, Value>> {
        let mut patch = self.values("", top_fields())?;
        for group in GROUPS.into_iter().filter(|group| !self.rows(group).is_empty()) {
            patch.insert(group.to_owned(), self.rules(group)?.into());
        }
        Ok(patch)
    }

    fn rules(&self, group: &str) -> Result<Map<String, Value>> {
        let mut named = Map::new();
        for prefix in self.rows(group).into_iter().map(|row| format!("{group}.{row}.")) {
            if self.is_blank(&prefix) || self.get(&format!("{prefix}remove")) == "true" {
                continue;
            }
            let name = Label::parse(self.get(&format!("{prefix}name")))
                .ok_or_else(|| refusal(&format!("each of the {group} needs a name")))?;
            let mut rules = self.values(&prefix, scoped_fields())?;
            rules.retain(|_, value| !value.is_null());
            if named.insert(name.to_string(), rules.into()).is_some() {
                return Err(refusal(&format!("two of the {group} are named “{name}”")));
            }
        }
        Ok(named)
    }

    fn values(&self, prefix: &str, fields: impl Iterator<Item = &'static Field>) -> Result<Map<String, Value>> {
        let sent = fields.filter_map(|field| Some((field, self.0.get(&format!("{prefix}{}", field.key))?)));
        sent.map(|(field, text)| Ok((field.key.to_owned(), field.read(text.trim())?))).collect()
    }
}

impl Field {
    fn text(&self, value: &Value) -> String {
        if self.kind == Kind::Patterns && *value == json!([]) { NO_PATTERNS.to_owned() } else { text_of(value) }
    }

    fn read(&self, text: &str) -> Result<Value> {
        let expected = |what| refusal(&format!("“{}” must be {what}, and “{text}” is not one", self.label));
        Ok(match self.kind {
            _ if text.is_empty() => Value::Null,
            Kind::Number => {
                let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
                number.filter(|number| number.is_finite()).ok_or_else(|| expected("a number"))?.into()
            }
            Kind::Whole => text.parse::<u64>().map_err(|_| expected("a whole number from 0"))?.into(),
            Kind::Switch => (text == "true").into(),
            Kind::Text => text.into(),
            Kind::Patterns if text == NO_PATTERNS => json!([]),
            Kind::Lines | Kind::Patterns => text.lines().collect(),
        })
    }
}

fn top_fields() -> impl Iterator<Item = &'static Field> {
    [GATES.as_slice(), COUNTING, WAITING, REPORTING].into_iter().flatten()
}

fn scoped_fields() -> impl Iterator<Item = &'static Field> {
    GATES.iter().chain(SCOPED)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        other => other.to_string().trim_end_matches(".0").to_owned(),
    }
}

pub fn refusal(problem: &str) -> Error {
    Error::Invalid(format!("Nothing was changed: {problem}."))
}

#[cfg(test)]
mod tests {
    use coverline_core::settings::{Layer, Rules};

    use super::*;

    #[test]
    fn every_setting_has_a_field() {
        let keys = |value: Value| value.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
        let top = top_fields().map(|field| field.key).chain(GROUPS);
        assert_eq!(keys(json!(Settings::default())), top.map(String::from).collect());
        assert_eq!(keys(json!(Rules::default())), scoped_fields().map(|field| field.key.to_owned()).collect());
    }

    #[test]
    fn settings_survive_the_form() {
        let settings = json!({"min_total": 80.5, "max_lost": 0, "comment": false, "ignore": ["*.{c,h}", "gen"],
            "carryforward": ["e2e"], "tests": [], "flags": {"a.b": {"max_drop": 100}},
            "components": {"api": {"paths": ["api"], "status": true}}});
        let settings: Settings = serde_json::from_value(settings).unwrap();
        let layer = Layer::default().patched(Typed::of(&settings).changes_from(&Settings::default()).unwrap()).unwrap();
        assert_eq!((Settings::resolve([&layer]), layer.keys().count()), (settings, 8));
    }
}
