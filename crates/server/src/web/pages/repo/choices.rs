//! The branch and the figure that a reader has chosen. A repository's tabs, links and forms all pass them on.

use askama::Template;
use coverline_core::series::{Metric, Series};
use coverline_core::{BranchName, Label, Team};
use serde::Deserialize;

use crate::app::error::Result;
use crate::app::links::Link;
use crate::app::query::{blank_as_none, sought_branch};
use crate::views::insights::trend::Period;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    #[serde(deserialize_with = "sought_branch")]
    pub branch: Option<BranchName>,
    #[serde(deserialize_with = "blank_as_none")]
    pub range: Option<Period>,
    /// `flag:NAME`, `component:NAME`, `team:NAME`, or empty for everything.
    pub scope: String,
    pub metric: Metric,
}

#[derive(Template)]
#[template(
    source = r#"{% for (name, value) in fields %}<input type="hidden" name="{{ name }}" value="{{ value }}">{% endfor %}"#,
    ext = "html"
)]
pub struct HiddenFields {
    fields: Vec<(&'static str, String)>,
}

impl Choices {
    pub fn keep(&self, link: Link) -> Link {
        self.fields().fold(link, |link, (name, value)| link.with(name, value))
    }

    pub fn on_branch(&self, branch: &BranchName) -> Self {
        Self { branch: Some(branch.clone()), ..self.clone() }
    }

    /// For a form that has controls for the choices named in `own`.
    pub fn hidden(&self, own: &[&str]) -> HiddenFields {
        HiddenFields { fields: self.fields().filter(|(name, _)| !own.contains(name)).collect() }
    }

    pub fn flag(&self) -> Option<Label> {
        self.scope.strip_prefix("flag:").and_then(Label::parse)
    }

    pub fn component(&self) -> Option<Label> {
        self.scope.strip_prefix("component:").and_then(Label::parse)
    }

    pub fn team(&self) -> Option<Team> {
        self.scope.strip_prefix("team:").and_then(Team::parse)
    }

    pub fn series(&self) -> Result<Series> {
        Ok(Series::of(self.flag(), self.component(), self.team(), self.metric)?)
    }

    /// Those that are not the default.
    fn fields(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = [
            ("branch", self.branch.as_ref().map(ToString::to_string)),
            ("range", self.range.filter(|range| *range != Period::default()).map(|range| range.to_string())),
            ("scope", Some(self.scope.clone()).filter(|scope| !scope.is_empty())),
            ("metric", (self.metric != Metric::default()).then(|| self.metric.as_str().to_owned())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}
