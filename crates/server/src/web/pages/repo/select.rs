//! The drop-down lists that choose a branch and one of its figures.

use std::fmt::Display;

use askama::Template;
use coverline_core::figures::Summary;
use coverline_core::series::Metric;
use coverline_core::{BranchName, Label};
use coverline_store::lists;
use coverline_store::repos::Repo;

use super::choices::Choices;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::insights::cut_page;
use crate::views::insights::trend::{Period, Range};

/// The page of branches leads to the others.
const BRANCHES: u32 = 200;

#[derive(Template)]
#[template(path = "repo/select.html")]
pub struct Select {
    name: &'static str,
    label: &'static str,
    /// Each value with its text.
    options: Vec<(String, String)>,
    chosen: String,
    /// Where the options are that did not fit.
    more: Option<Link>,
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
        Self { name, label, options, chosen, more: None }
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
    pub async fn branch(app: &App, repo: &Repo, choices: &Choices, chosen: Option<&BranchName>) -> Result<Self> {
        let mut names = lists::branch_names(app.store.pool(), repo.id, BRANCHES + 1).await?;
        let more = cut_page(&mut names, BRANCHES).map(|_| choices.keep(links::repo_page(repo, "branches")));
        names.retain(|name| Some(name) != repo.default_branch.as_ref());
        let options = repo.default_branch.iter().chain(&names).map(|name| (name, name));
        Ok(Self { more, ..Self::new("branch", "Branch", options, chosen.map_or("", BranchName::as_str)) })
    }

    /// The values are those of [`Choices::scope`].
    pub fn scope(flags: &[Label], latest: Option<&Summary>, chosen: &str) -> Self {
        let flags = flags.iter().map(|name| (format!("flag:{name}"), format!("Flag {name}")));
        let components = latest.into_iter().flat_map(|summary| summary.components.keys());
        let components = components.map(|name| (format!("component:{name}"), format!("Component {name}")));
        let teams = latest.into_iter().flat_map(|summary| summary.teams.keys());
        let teams = teams.map(|name| (format!("team:{name}"), format!("Team {name}")));
        Self::new("scope", "Part", flags.chain(components).chain(teams), chosen).or("Everything")
    }

    pub fn range(chosen: Period) -> Self {
        let named = Range::ALL.map(|(range, _, text)| (Period::Last(range), text));
        let narrowed = matches!(chosen, Period::Between { .. }).then_some((chosen, "A closer look"));
        Self::new("range", "Range", named.into_iter().chain(narrowed), chosen)
    }

    pub fn metric(chosen: impl Display) -> Self {
        let texts = ["Coverage", "Lines", "Branches", "Functions"];
        Self::new("metric", "Figure", Metric::ALL.map(Metric::as_str).into_iter().zip(texts), chosen)
    }
}
