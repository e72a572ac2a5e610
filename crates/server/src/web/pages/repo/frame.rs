//! The heading and the tabs that a repository's pages share.

use askama::Template;
use coverline_store::repos::{Repo, Visibility};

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
    Flaky,
    Badge,
    Settings,
    /// A page that no tab leads to.
    Other,
}

/// Each tab after the overview, with its page and its name.
const TABS: [(Tab, &str, &str); 6] = [
    (Tab::Builds, "builds", "Builds"),
    (Tab::Branches, "branches", "Branches"),
    (Tab::Pulls, "pulls", "Pull requests"),
    (Tab::Flaky, "flaky", "Flaky lines"),
    (Tab::Badge, "badge", "Badge"),
    (Tab::Settings, "settings", "Settings"),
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
    let repo = &granted.item;
    let allowed = TABS.into_iter().filter(|(tab, ..)| *tab != Tab::Settings || granted.access == Access::Manage);
    let mut tabs = vec![(Tab::Overview, links::repo(repo), "Overview")];
    tabs.extend(allowed.map(|(tab, page, name)| (tab, links::repo_page(repo, page), name)));
    Page::new(&granted.viewer, title, &Frame { repo, tabs, current: tab, content }).in_repo(repo)
}
