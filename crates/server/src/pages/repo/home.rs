//! The repositories that the viewer may see.

use askama::Template;
use axum::extract::State;
use coverline_store::repos::Visibility;

use super::chart;
use crate::app::App;
use crate::error::Result;
use crate::http::access::Viewer;
use crate::http::input::Query;
use crate::insights::directory::{self, RepoQuery, Repos};
use crate::pages::Page;
use crate::pages::links::{self, Link};
use crate::pages::pager::Pager;

#[derive(Template)]
#[template(path = "repo/home.html")]
struct HomeView {
    found: Repos,
    query: RepoQuery,
    is_signed_in: bool,
    pager: Pager,
}

pub async fn show(State(app): State<App>, viewer: Viewer, Query(query): Query<RepoQuery>) -> Result<Page> {
    let found = directory::repos(&app, &viewer, &query).await?;
    let pager = Pager::new(Link::to("/").with("q", &query.q), query.after.is_empty(), "after", found.next.as_ref());
    let is_signed_in = !matches!(viewer, Viewer::Stranger | Viewer::Uploader(_));
    Ok(Page::new(&viewer, "Repositories", &HomeView { found, query, is_signed_in, pager }))
}
