//! An owner's totals, and its repositories by need.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_store::repos::Visibility;
use serde::Deserialize;

use super::frame::framed;
use crate::app::error::Result;
use crate::app::paging::page_of;
use crate::app::{App, links};
use crate::views::owner::{OwnerStanding, RepoStanding};
use crate::web::input::Query;
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "owner/overview.html")]
struct OverviewView<'a> {
    standing: &'a OwnerStanding,
    failing: usize,
    /// This page's.
    repos: Vec<&'a RepoStanding>,
    pager: Pager,
    partial: bool,
}

#[derive(Deserialize)]
pub struct Choices {
    page: Option<NonZeroUsize>,
}

pub async fn show(State(app): State<App>, granted: VisibleOwner, Query(choices): Query<Choices>) -> Result<Page> {
    let standing = OwnerStanding::load(&app, &granted.visible.repos).await?;
    let (repos, paging) = page_of(&standing.repos, choices.page, PAGE);
    let view = OverviewView {
        standing: &standing,
        failing: standing.repos.iter().filter(|repo| repo.is_failing()).count(),
        repos,
        pager: Pager::numbered(links::owner(&granted.owner), paging),
        partial: granted.visible.partial,
    };
    framed(&app, &granted, "Overview", &view).await
}
