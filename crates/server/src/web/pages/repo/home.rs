//! The repositories that the viewer may see.

use askama::Template;
use axum::extract::State;
use chrono::{TimeDelta, Utc};
use coverline_store::owners::Owner;
use coverline_store::repos::{Repo, Visibility};

use super::chart;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::insights::directory::{self, RepoQuery, Repos};
use crate::views::owner::owners_holding;
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

#[derive(Template)]
#[template(path = "repo/home.html")]
struct HomeView {
    found: Repos,
    query: RepoQuery,
    is_signed_in: bool,
    is_administrator: bool,
    /// Those that hold a listed repository.
    owners: Vec<Owner>,
    /// Why private repositories may be missing from the list.
    outage: Option<String>,
    pager: Pager,
}

pub async fn show(State(app): State<App>, viewer: Viewer, Query(query): Query<RepoQuery>) -> Result<Page> {
    let found = directory::repos(&app, &viewer, &query).await?;
    let outage = match &viewer {
        Viewer::Person(person) => person.require_forge(&app).await.err().map(|error| error.to_string()),
        _ => None,
    };
    let pager = Pager::new(Link::to("/").with("q", &query.q), query.after.is_empty(), "after", found.next.as_ref());
    let is_administrator = matches!(viewer, Viewer::Administrator);
    let is_signed_in = is_administrator || matches!(viewer, Viewer::Person(_));
    let owners = owners_holding(&app, &viewer, &Vec::from_iter(found.repos.iter().map(|listed| &listed.repo))).await?;
    // An abandoned repository must not keep the page busy for ever.
    let is_new = |repo: &Repo| Utc::now() - repo.created_at < TimeDelta::days(1);
    let awaits_first = found.repos.iter().any(|listed| listed.latest.is_none() && is_new(&listed.repo));
    let page = Page::new(
        &viewer,
        "Repositories",
        &HomeView { found, query, is_signed_in, is_administrator, owners, outage, pager },
    );
    Ok(if awaits_first { page.refreshing() } else { page })
}
