//! The heading and the tabs that an owner's pages share.

use askama::Template;
use coverline_store::owners::{self, Owner};

use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;

/// The administrator's tabs after the overview, each with its page and its name.
const MANAGING_TABS: &[(&str, &str)] =
    &[("settings", "Settings"), ("tokens", "Tokens"), ("webhooks", "Webhooks"), ("audit", "Audit log")];

#[derive(Template)]
#[template(path = "owner/frame.html")]
struct Frame<'a, T: Template> {
    owner: &'a Owner,
    /// Each with whether it is the current one.
    tabs: Vec<(Link, &'static str, bool)>,
    content: &'a T,
}

/// `tab` is the tab's name. The frame has the `<h1>`, so the headings of `content` begin at `<h2>`.
pub async fn framed(app: &App, granted: &VisibleOwner, tab: &str, content: &(impl Template + Sync)) -> Result<Page> {
    let owner = &granted.owner;
    let above = owners::above(app.store.pool(), &owner.forge, &owner.path).await?;
    let managing = MANAGING_TABS.iter().filter(|_| granted.is_managed());
    let tabs = [(links::owner(owner), "Overview")].into_iter();
    let tabs = tabs.chain(managing.map(|&(page, name)| (links::owner_page(owner, page), name)));
    let tabs = tabs.map(|(link, name)| (link, name, name == tab)).collect();
    let title = if tab == "Overview" { owner.path.clone() } else { format!("{tab} · {}", owner.path) };
    let page = Page::new(&granted.viewer, title, &Frame { owner, tabs, content });
    Ok(above.iter().chain([owner]).fold(page, |page, owner| page.crumb(&owner.path, links::owner(owner))))
}
