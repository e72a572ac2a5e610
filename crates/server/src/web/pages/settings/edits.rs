//! What someone changed in the settings form. Only that is saved, so a page that was opened earlier undoes nothing that
//! others have done since.

use coverline_core::settings::{Layer, Settings};
use coverline_core::{BranchName, Label, Team};
use serde_json::{Map, Value, json};

use super::fields::{Field, GROUPS, Typed, scoped_fields, top_fields};
use crate::manage::RepoChanges;

pub const DEFAULT_BRANCH: &str = "default_branch";

#[derive(Debug)]
pub struct Mistake {
    /// The field's name in the form.
    pub field: String,
    /// Its label, with the flag or component that it belongs to.
    pub place: String,
    /// A sentence.
    pub problem: String,
}

/// `shown` is what the form held when it was opened, and `stored` is what holds now.
pub fn changes(typed: &Typed, shown: &Typed, stored: &Settings) -> Result<RepoChanges, Vec<Mistake>> {
    let mut edits = Edits { typed, shown, mistakes: Vec::new() };
    let mut settings = Map::new();
    for field in top_fields().filter(|field| typed.differs(shown, field.key)) {
        settings.extend(edits.read(field, None).map(|value| (field.key.to_owned(), value)));
    }
    let stored = json!(stored);
    for group in GROUPS {
        let before = stored[group].as_object().cloned().unwrap_or_default();
        let after = edits.apply_to_group(group, before.clone());
        if after != before {
            settings.insert(group.to_owned(), after.into());
        }
    }
    let default_branch = typed.differs(shown, DEFAULT_BRANCH).then(|| edits.default_branch());
    if edits.mistakes.is_empty() { Ok(RepoChanges { settings, default_branch }) } else { Err(edits.mistakes) }
}

struct Edits<'a> {
    typed: &'a Typed,
    shown: &'a Typed,
    mistakes: Vec<Mistake>,
}

/// One flag's or component's part of the form.
struct Row {
    /// `components.0.`
    prefix: String,
    /// `the component “api”`
    title: String,
}

impl Edits<'_> {
    fn refuse(&mut self, key: &str, label: &str, row: Option<&Row>, problem: String) {
        let (field, place) = match row {
            Some(Row { prefix, title }) => (format!("{prefix}{key}"), format!("{label}, of {title}")),
            None => (key.to_owned(), label.to_owned()),
        };
        self.mistakes.push(Mistake { field, place, problem });
    }

    /// Null for an empty field, and `None` for one with a mistake.
    fn read(&mut self, field: &Field, row: Option<&Row>) -> Option<Value> {
        let text = self.typed.get(&format!("{}{}", row.map_or("", |row| &row.prefix), field.key));
        let value = field.read(text).and_then(|value| check(field.key, &value, row.is_some()).map(|()| value));
        value.map_err(|problem| self.refuse(field.key, field.label, row, problem)).ok()
    }

    fn default_branch(&mut self) -> Option<BranchName> {
        let text = Some(self.typed.get(DEFAULT_BRANCH).trim()).filter(|text| !text.is_empty())?;
        let branch = BranchName::parse(text);
        if branch.is_none() {
            self.refuse(DEFAULT_BRANCH, "Default branch", None, format!("“{text}” is not a branch's name."));
        }
        branch
    }

    /// Rows are matched with `named` by the names that they were shown with.
    fn apply_to_group(&mut self, group: &str, mut named: Map<String, Value>) -> Map<String, Value> {
        let Self { typed, shown, .. } = *self;
        let mut edited = Vec::new();
        for prefix in typed.rows(group).into_iter().map(|row| format!("{group}.{row}.")) {
            let name = |key: &str| format!("{prefix}{key}");
            let mut keys = scoped_fields().map(|field| field.key).chain(["name"]);
            if typed.is_blank(&prefix) || typed.get(&name("remove")) == "true" {
                named.remove(shown.get(&name("name")));
            } else if keys.any(|key| typed.differs(shown, &name(key))) {
                edited.push((named.remove(shown.get(&name("name"))), prefix));
            }
        }
        // All are taken out before any is put back, so that two can swap names.
        let noun = group.trim_end_matches('s');
        for (stored, prefix) in edited {
            let name = match (group, typed.get(&format!("{prefix}name"))) {
                ("teams", name) => Team::parse(name).map(|team| team.to_string()),
                (_, name) => Label::parse(name).map(|label| label.to_string()),
            };
            let title = name.as_ref().map_or_else(|| format!("a {noun}"), |name| format!("the {noun} “{name}”"));
            let row = Row { prefix, title };
            let mistakes_before = self.mistakes.len();
            let rules = self.rules(&row, stored);
            let has_paths = rules["paths"].as_array().is_some_and(|paths| !paths.is_empty());
            if group == "components"
                && !has_paths
                && self.mistakes[mistakes_before..].iter().all(|it| !it.field.ends_with("paths"))
            {
                self.refuse("paths", "Paths", Some(&row), "A component needs at least one path.".to_owned());
            }
            match name.map(|name| named.insert(name, rules)) {
                Some(None) => {}
                Some(Some(_)) => self.refuse("name", "Name", Some(&row), format!("Another {noun} has this name.")),
                None => self.refuse("name", "Name", Some(&row), format!("A {noun} needs a name.")),
            }
        }
        named
    }

    /// The stored rules with the row's edits or, if none are stored, all that the row holds.
    fn rules(&mut self, row: &Row, stored: Option<Value>) -> Value {
        let mut rules = stored.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        for field in scoped_fields() {
            if stored.is_none() || self.typed.differs(self.shown, &format!("{}{}", row.prefix, field.key)) {
                rules.insert(field.key.to_owned(), self.read(field, Some(row)).unwrap_or_default());
            }
        }
        rules.retain(|_, value| !value.is_null());
        rules.into()
    }
}

/// Tries the value alone, so that the settings' own rules name the field at fault.
fn check(key: &str, value: &Value, is_scoped: bool) -> Result<(), String> {
    if value.is_null() {
        return Ok(());
    }
    let (key, value) = if is_scoped { ("flags", json!({"any": {key: value}})) } else { (key, value.clone()) };
    let tried = Layer::default().patched(Map::from_iter([(key.to_owned(), value)]));
    tried.map(drop).map_err(|error| sentence(&error.problem))
}

/// With quotation marks for backticks.
fn sentence(problem: &str) -> String {
    let pieces = problem.split('`').enumerate();
    let mut text: String =
        pieces.map(|(n, piece)| if n % 2 == 1 { format!("“{piece}”") } else { piece.to_owned() }).collect();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text + "."
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(value: Value) -> Settings {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn settings_survive_the_form() {
        let wanted = settings(json!({"min_total": 80.5, "max_lost": 0, "comment": false, "ignore": ["*.{c,h}", "gen"],
            "carryforward": ["e2e"], "tests": [], "flags": {"a.b": {"max_drop": 100, "counted": false}},
            "components": {"api": {"paths": ["api"], "status": true}}}));
        let defaults = Settings::default();
        let patch = changes(&Typed::of(&wanted), &Typed::of(&defaults), &defaults).unwrap().settings;
        let layer = Layer::default().patched(patch).unwrap();
        assert_eq!((Settings::resolve([&layer]), layer.keys().count()), (wanted, 8));
    }

    #[test]
    fn two_flags_can_swap_their_names() {
        let stored = settings(json!({"flags": {"a": {"max_lost": 1}, "b": {"max_lost": 2}}}));
        let (shown, mut typed) = (Typed::of(&stored), Typed::of(&stored));
        typed.0.extend([("flags.0.name".into(), "b".into()), ("flags.1.name".into(), "a".into())]);
        let flags = &changes(&typed, &shown, &stored).unwrap().settings["flags"];
        assert_eq!([&flags["a"]["max_lost"], &flags["b"]["max_lost"]], [2, 1]);
    }
}
