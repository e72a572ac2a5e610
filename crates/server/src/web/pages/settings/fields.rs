//! The settings as a form's text, and back. Each field's name is its key in the settings, such as `min_patch`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use coverline_core::gates::Gate;
use coverline_core::settings::Settings;
use serde_json::{Value, json};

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

/// The whole build has these, and so does each flag, component and team.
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
/// What a flag, a component or a team has besides.
pub const SCOPED: &[Field] = &[
    field("paths", Kind::Lines, "Paths", "One pattern on each line. A component needs at least one."),
    field("status", Kind::Switch, "Give it a commit status of its own", "Beside the whole build's."),
];
/// What only a flag has.
pub const OF_FLAGS: &[Field] = &[field(
    "counted",
    Kind::Switch,
    "Count it",
    "If not, as for production or fuzzing, it can be looked at but is in no total and moves no verdict.",
)];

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
pub const GROUPS: [&str; 3] = ["components", "flags", "teams"];
const MAX_ROWS: usize = 1000;

/// What each field holds. A switch sends `false` and then, if it is on, `true`, so the last value counts.
#[derive(Clone)]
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

    /// What the form shows in a field. A flag that is being added counts.
    pub fn initial(&self, name: &str) -> &str {
        if !self.0.contains_key(name) && name.ends_with(".counted") { "true" } else { self.get(name) }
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

    /// Whether the field was sent, and with other text than `shown` has.
    pub fn differs(&self, shown: &Self, name: &str) -> bool {
        // Browsers send a text area's line ends as CRLF.
        self.0.get(name).is_some_and(|text| !text.trim().lines().eq(shown.get(name).trim().lines()))
    }
}

impl Field {
    fn text(&self, value: &Value) -> String {
        if self.kind == Kind::Patterns && *value == json!([]) { NO_PATTERNS.to_owned() } else { text_of(value) }
    }

    /// The error is a sentence for whoever typed it.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        let (text, expected) = (text.trim(), |what: &str| format!("“{}” is not {what}.", text.trim()));
        Ok(match self.kind {
            _ if text.is_empty() => Value::Null,
            Kind::Number => {
                let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
                number.filter(|number| number.is_finite()).ok_or_else(|| expected("a number"))?.into()
            }
            Kind::Whole => text.parse::<u32>().map_err(|_| expected("a whole number from 0 to 4 billion"))?.into(),
            Kind::Switch => (text == "true").into(),
            Kind::Text => text.into(),
            Kind::Patterns if text == NO_PATTERNS => json!([]),
            Kind::Lines | Kind::Patterns => text.lines().collect(),
        })
    }
}

pub fn top_fields() -> impl Iterator<Item = &'static Field> {
    [GATES.as_slice(), COUNTING, WAITING, REPORTING].into_iter().flatten()
}

pub fn scoped_fields() -> impl Iterator<Item = &'static Field> {
    GATES.iter().chain(SCOPED).chain(OF_FLAGS)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        other => other.to_string().trim_end_matches(".0").to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use coverline_core::settings::Rules;

    use super::*;

    #[test]
    fn every_setting_has_a_field() {
        let keys = |value: Value| value.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
        let top = top_fields().map(|field| field.key).chain(GROUPS);
        assert_eq!(keys(json!(Settings::default())), top.map(String::from).collect());
        assert_eq!(keys(json!(Rules::default())), scoped_fields().map(|field| field.key.to_owned()).collect());
    }
}
