//! An owner's totals and trend, and its repositories by need.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_store::owners::Owner;
use coverline_store::repos::Visibility;
use serde::Deserialize;

use super::frame::framed;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::app::paging::page_of;
use crate::views::owner::{OwnerStanding, RepoStanding, owners_holding};
use crate::views::owner_trend::{OwnerPoint, OwnerRange};
use crate::web::input::Query;
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::pager::Pager;
use crate::web::pages::repo::{Chart, Point, Select};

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
    chart: Option<Chart>,
    range: Select,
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
    let range = OwnerRange::ALL.iter().find(|(range, ..)| *range == choices.range).map_or("", |(_, name, _)| name);
    let here = links::owner(owner).with_some("range", (choices.range != OwnerRange::default()).then_some(range));
    let point = |OwnerPoint { at, repos, coverage }| Point {
        at,
        name: format!("{repos} {}", if repos == 1 { "repository" } else { "repositories" }),
        count: coverage,
        href: Link::to("#repositories"),
    };
    let points = standing.trend(&app, choices.range).await?.into_iter().map(point).collect();
    let view = OverviewView {
        chart: Chart::of_points("Coverage", points),
        range: Select::new("range", "Range", OwnerRange::ALL.map(|(_, name, text)| (name, text)), range),
        groups,
        first_upload: visible.is_empty().then(|| FirstUpload::on_forge(&app, &owner.forge)),
        standing: &standing,
        failing: standing.repos.iter().filter(|repo| repo.is_failing()).count(),
        repos,
        pager: Pager::numbered(here, paging),
        partial: granted.visible.partial,
    };
    framed(&app, &granted, "Overview", &view).await
}
