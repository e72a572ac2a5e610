//! An owner's totals and trend, and its repositories by need.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_core::gates::Scope;
use coverline_store::owners::Owner;
use coverline_store::repos::Visibility;
use serde::Deserialize;

use super::frame::framed;
use super::teams::TeamTable;
use super::trend::TrendCard;
use crate::app::error::Result;
use crate::app::paging::page_of;
use crate::app::{App, links};
use crate::views::owner::{OwnerStanding, RepoStanding, owners_holding};
use crate::views::owner_trend::OwnerRange;
use crate::web::input::Query;
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::pager::Pager;

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "owner/overview.html")]
struct OverviewView<'a> {
    standing: &'a OwnerStanding,
    teams: TeamTable<'a>,
    failing: usize,
    /// This page's.
    repos: Vec<&'a RepoStanding>,
    pager: Pager,
    partial: bool,
    trend: TrendCard,
    /// The owners below it.
    groups: Vec<Owner>,
    /// Set while there is no repository.
    first_upload: Option<FirstUpload>,
}

#[derive(Deserialize)]
pub struct Choices {
    page: Option<NonZeroUsize>,
    #[serde(default)]
    range: OwnerRange,
}

pub async fn show(State(app): State<App>, granted: VisibleOwner, Query(choices): Query<Choices>) -> Result<Page> {
    let standing = OwnerStanding::load(&app, &granted.visible.repos).await?;
    let (repos, paging) = page_of(&standing.repos, choices.page, PAGE);
    let (owner, visible) = (&granted.owner, Vec::from_iter(&granted.visible.repos));
    let mut groups = owners_holding(&app, &granted.viewer, &visible).await?;
    groups.retain(|group| owner.holds(&group.forge, &group.path));
    let here = choices.range.keep(links::owner(owner));
    let trend = TrendCard::load(&app, &standing, Scope::Build, choices.range).await?;
    let view = OverviewView {
        trend,
        groups,
        first_upload: visible.is_empty().then(|| FirstUpload::on_forge(&app, &owner.forge)),
        standing: &standing,
        teams: TeamTable::brief(&granted.owner, &standing),
        failing: standing.repos.iter().filter(|repo| repo.is_failing()).count(),
        repos,
        pager: Pager::numbered(here, paging),
        partial: granted.visible.partial,
    };
    framed(&app, &granted, "Overview", &view).await
}
