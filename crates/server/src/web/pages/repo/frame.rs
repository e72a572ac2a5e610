//! The heading and the tabs that a repository's pages share.

use askama::Template;
use coverline_store::repos::{Repo, Visibility};

use super::choices::Choices;
use crate::accounts::Access;
use crate::app::links;
use crate::web::access::Granted;
use crate::web::pages::Page;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Builds,
    Branches,
    Pulls,
    Debt,
    Flaky,
    Badge,
    Settings,
    /// A page that no tab leads to.
    Other,
}

/// Each tab between the overview and the settings, with its page and its name.
const TABS: [(Tab, &str, &str); 6] = [
    (Tab::Builds, "builds", "Builds"),
    (Tab::Branches, "branches", "Branches"),
    (Tab::Pulls, "pulls", "Pull requests"),
    (Tab::Debt, "debt", "Debt"),
    (Tab::Flaky, "flaky", "Flaky lines"),
    (Tab::Badge, "badge", "Badge"),
];

#[derive(Template)]
#[template(path = "repo/frame.html")]
struct Frame<'a, T: Template> {
    repo: &'a Repo,
    tabs: Vec<(Tab, links::Link, &'static str)>,
    current: Tab,
    content: &'a T,
}

/// The frame has the `<h1>`, so the headings of `content` begin at `<h2>`.
pub fn framed<const NEEDED: u8>(
    granted: &Granted<Repo, NEEDED>,
    tab: Tab,
    title: &str,
    content: &impl Template,
) -> Page {
    framed_with(granted, &Choices::default(), tab, title, content)
}

/// The same, with tabs that keep the reader's choices.
pub fn framed_with<const NEEDED: u8>(
    granted: &Granted<Repo, NEEDED>,
    choices: &Choices,
    tab: Tab,
    title: &str,
    content: &impl Template,
) -> Page {
    let repo = &granted.item;
    let mut tabs = vec![(Tab::Overview, choices.keep(links::repo(repo)), "Overview")];
    tabs.extend(TABS.map(|(tab, page, name)| (tab, choices.keep(links::repo_page(repo, page)), name)));
    if granted.access == Access::Manage {
        tabs.push((Tab::Settings, choices.keep(links::repo_page(repo, "settings")), "Settings"));
    }
    Page::new(&granted.viewer, title, &Frame { repo, tabs, current: tab, content }).in_repo(repo)
}
