//! The drop-down lists that choose a branch and one of its figures.

use std::fmt::Display;

use askama::Template;
use coverline_core::figures::Summary;
use coverline_core::series::Metric;
use coverline_core::{BranchName, Label};
use coverline_store::lists;
use coverline_store::repos::Repo;

use crate::app::App;
use crate::app::error::Result;

/// The page of branches leads to the others.
const BRANCHES: u32 = 50;

#[derive(Template)]
#[template(path = "repo/select.html")]
pub struct Select {
    name: &'static str,
    label: &'static str,
    /// Each value with its text.
    options: Vec<(String, String)>,
    chosen: String,
}

impl Select {
    pub fn new(
        name: &'static str,
        label: &'static str,
        options: impl IntoIterator<Item = (impl Display, impl Display)>,
        chosen: impl Display,
    ) -> Self {
        let mut options: Vec<_> =
            options.into_iter().map(|(value, text)| (value.to_string(), text.to_string())).collect();
        let chosen = chosen.to_string();
        if !chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen) {
            options.push((chosen.clone(), chosen.clone()));
        }
        Self { name, label, options, chosen }
    }

    /// Adds a first option that chooses nothing.
    pub fn or(mut self, text: &str) -> Self {
        self.options.insert(0, (String::new(), text.to_owned()));
        self
    }

    pub fn has_a_choice(&self) -> bool {
        self.options.len() > 1
    }

    /// The default branch, and those that were built lately.
    pub async fn branch(app: &App, repo: &Repo, chosen: Option<&BranchName>) -> Result<Self> {
        let mut names = lists::branch_names(app.store.pool(), repo.id, BRANCHES).await?;
        names.retain(|name| Some(name) != repo.default_branch.as_ref());
        let options = repo.default_branch.iter().chain(&names).map(|name| (name, name));
        Ok(Self::new("branch", "Branch", options, chosen.map_or("", BranchName::as_str)))
    }

    /// The flags and the components of `summary`.
    pub fn scope(summary: Option<&Summary>, chosen: &str) -> Self {
        let options = summary.into_iter().flat_map(|summary| {
            let flags = summary.flags.keys().map(|name| (format!("flag:{name}"), format!("Flag {name}")));
            flags
                .chain(summary.components.keys().map(|name| (format!("component:{name}"), format!("Component {name}"))))
        });
        Self::new("scope", "Part", options, chosen).or("Everything")
    }

    pub fn metric(chosen: impl Display) -> Self {
        let texts = ["Coverage", "Lines", "Branches", "Functions"];
        Self::new("metric", "Figure", Metric::ALL.map(Metric::as_str).into_iter().zip(texts), chosen)
    }
}

/// The flag and the component that a value of [`Select::scope`] names.
pub fn flag_and_component(scope: &str) -> (Option<Label>, Option<Label>) {
    let named = |prefix| scope.strip_prefix(prefix).and_then(Label::parse);
    (named("flag:"), named("component:"))
}
