//! The settings form as it is shown.

use askama::Template;
use coverline_core::gates::Gate;
use serde_json::json;

use super::edits::Mistake;
use super::fields::{COUNTING, Field, GATES, Kind, OF_FLAGS, REPORTING, SCOPED, Typed, WAITING};
use super::origin::Origin;
use super::{Sent, Stored};

/// The fields alone. The page puts them in a `<form>`.
#[derive(Template)]
#[template(path = "settings/form.html")]
pub struct SettingsForm {
    stored: Stored,
    pub typed: Typed,
    /// What the form held when it was first opened, as JSON. It is sent back, to tell what was edited.
    shown: String,
    pub outcome: FormResult,
}

pub enum FormResult {
    Nothing,
    Saved,
    Refused(Vec<Mistake>),
}

/// A field in its place in the form.
#[derive(Template)]
#[template(path = "settings/field.html")]
struct Input<'a> {
    field: &'a Field,
    name: String,
    value: &'a str,
    /// `None` for a field of a flag, a component or a team.
    origin: Option<Origin<'a>>,
    problem: Problem<'a>,
}

impl Input<'_> {
    fn is_locked(&self) -> bool {
        self.origin.as_ref().is_some_and(Origin::is_locked)
    }
}

/// What is wrong with a field, if anything, to show beneath it.
#[derive(Template)]
#[template(
    source = r#"{% if let Some(it) = mistake %}<p class="hint bad" id="{{ it.field }}.problem"><b>{{ it.problem }}</b></p>{% endif %}"#,
    ext = "html"
)]
pub struct Problem<'a> {
    pub mistake: Option<&'a Mistake>,
}

/// One flag's or component's part of the form.
struct Row {
    /// `flags.0.`
    prefix: String,
    name: String,
    is_removed: bool,
    is_new: bool,
}

impl SettingsForm {
    /// With nothing `sent`, the form holds what is stored.
    pub fn new(stored: Stored, sent: Option<Sent>, outcome: FormResult) -> Self {
        let Sent { mut typed, mut shown } =
            sent.unwrap_or_else(|| Sent { typed: stored.typed(), shown: stored.typed() });
        // A browser does not send a locked field.
        for (name, text) in &shown.0 {
            typed.0.entry(name.clone()).or_insert_with(|| text.clone());
        }
        shown.0.retain(|_, text| !text.is_empty());
        Self { stored, typed, shown: json!(shown.0).to_string(), outcome }
    }

    fn origin<'a>(&'a self, key: &'a str) -> Origin<'a> {
        Origin::new(&self.stored, &self.typed, key)
    }

    fn inputs(&self, prefix: &str, fields: &'static [Field]) -> Vec<Input<'_>> {
        let input = |field: &'static Field| {
            let name = format!("{prefix}{}", field.key);
            Input {
                field,
                value: self.typed.initial(&name),
                origin: prefix.is_empty().then(|| self.origin(field.key)),
                problem: self.problem(&name),
                name,
            }
        };
        fields.iter().map(input).collect()
    }

    pub fn recommends_gates(&self) -> bool {
        Gate::RECOMMENDED.iter().any(|key| self.typed.get(key).is_empty() && self.origin(key).is_open())
    }

    /// Those that are filled in, and an empty one for the next.
    fn rows(&self, group: &str) -> Vec<Row> {
        let prefix = |row: usize| format!("{group}.{row}.");
        let mut numbers = self.typed.rows(group);
        numbers.retain(|&row| !self.typed.is_blank(&prefix(row)));
        let new = numbers.last().map_or(0, |last| last + 1);
        let row = |number| Row {
            name: self.typed.get(&(prefix(number) + "name")).to_owned(),
            is_removed: self.typed.get(&(prefix(number) + "remove")) == "true",
            is_new: number == new,
            prefix: prefix(number),
        };
        numbers.into_iter().chain([new]).map(row).collect()
    }

    pub fn problem(&self, field: &str) -> Problem<'_> {
        let mistake = match &self.outcome {
            FormResult::Refused(mistakes) => mistakes.iter().find(|mistake| mistake.field == field),
            FormResult::Nothing | FormResult::Saved => None,
        };
        Problem { mistake }
    }

    fn is_refused(&self) -> bool {
        matches!(self.outcome, FormResult::Refused(_))
    }
}
