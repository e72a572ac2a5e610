//! An owner's teams: the list on its first page, and one team's page.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_core::gates::Scope;
use coverline_core::{Count, Team};
use coverline_store::owners::Owner;
use coverline_store::repos::Repo;
use serde::Deserialize;

use super::frame::framed;
use super::trend::TrendCard;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::app::paging::page_of;
use crate::app::query::blank_as_none;
use crate::views::owner::{OwnerStanding, RepoStanding};
use crate::views::owner_teams::TeamStanding;
use crate::views::owner_trend::OwnerRange;
use crate::web::badge::{self, Options};
use crate::web::input::Query;
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

const PAGE: usize = 50;
const ON_FIRST_PAGE: usize = 15;

#[derive(Template)]
#[template(path = "owner/teams.html")]
pub struct TeamTable<'a> {
    /// The page that lists them all.
    all: Link,
    rows: Vec<(&'a Team, TeamStanding)>,
    pager: Pager,
}

impl<'a> TeamTable<'a> {
    /// Those that miss the most lines. The rest are on the page of all teams.
    pub fn brief(owner: &Owner, standing: &'a OwnerStanding) -> Self {
        let mut table = Self::page(owner, standing, None);
        table.pager = Pager::between(None, (table.rows.len() > ON_FIRST_PAGE).then(|| table.all.clone()));
        table.rows.truncate(ON_FIRST_PAGE);
        table
    }

    fn page(owner: &Owner, standing: &'a OwnerStanding, page: Option<NonZeroUsize>) -> Self {
        let mut teams = Vec::from_iter(standing.teams());
        teams.sort_by_key(|(_, team)| Reverse(team.totals.lines.missed()));
        let (all, (rows, paging)) = (links::owner_page(owner, "teams"), page_of(teams, page, PAGE));
        Self { pager: Pager::numbered(all.clone(), paging), all, rows }
    }

    fn link(&self, team: &Team) -> Link {
        self.all.clone().with("team", team)
    }
}

#[derive(Template)]
#[template(
    source = "<p class=\"notice\">No default branch here has a <code>CODEOWNERS</code> file that names a team.</p>",
    ext = "html"
)]
struct NoTeams;

#[derive(Template)]
#[template(path = "owner/team.html")]
struct TeamView<'a> {
    team: &'a Team,
    sum: TeamStanding,
    trend: TrendCard,
    /// This page's, each with the team's missed lines and its coverage there.
    repos: Vec<(&'a Repo, u64, Count)>,
    pager: Pager,
    badge: String,
    markdown: String,
    /// Whether the badge's address has the token that counts private repositories.
    has_token: bool,
}

impl TeamView<'_> {
    fn trend_link(&self, repo: &Repo) -> Link {
        links::repo(repo).with("scope", format!("team:{}", self.team))
    }

    fn debt_link(&self, repo: &Repo) -> Link {
        links::repo_page(repo, "debt").with("team", self.team)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    #[serde(deserialize_with = "blank_as_none")]
    team: Option<Team>,
    page: Option<NonZeroUsize>,
    range: OwnerRange,
}

pub async fn show(State(app): State<App>, granted: VisibleOwner, Query(choices): Query<Choices>) -> Result<Page> {
    let (owner, standing) = (&granted.owner, OwnerStanding::load(&app, &granted.visible.repos).await?);
    let Some(team) = &choices.team else {
        if standing.teams().is_empty() {
            return framed(&app, &granted, "Teams", &NoTeams).await;
        }
        return framed(&app, &granted, "Teams", &TeamTable::page(owner, &standing, choices.page)).await;
    };
    let sum = standing.teams().remove(team).ok_or(Error::NotFound("team"))?;
    let mut repos: Vec<_> = standing.repos.iter().filter_map(|repo| share(repo, team)).collect();
    repos.sort_by_key(|(_, missed, _)| Reverse(*missed));
    let (repos, paging) = page_of(repos, choices.page, PAGE);

    let token = if granted.is_managed() { Some(badge::token::of_owner(&app, owner).await?) } else { None };
    let has_token = token.is_some();
    let badge = badge::owner::address(owner, &Options { team: Some(team.clone()), token, ..Options::default() })?;
    let here = links::owner_page(owner, "teams").with("team", team);
    let markdown = format!("[![Coverage]({0}{badge})]({0}{here})", app.public_url);
    let trend = TrendCard::load(&app, &standing, Scope::Team(team.clone()), choices.range).await?;
    let pager = Pager::numbered(choices.range.keep(here), paging);
    let view = TeamView { team, sum, trend, repos, pager, badge, markdown, has_token };
    framed(&app, &granted, team.as_str(), &view).await
}

fn share<'a>(standing: &'a RepoStanding, team: &Team) -> Option<(&'a Repo, u64, Count)> {
    let summary = standing.summary()?;
    let totals = summary.teams.get(team)?;
    Some((&standing.repo, totals.lines.missed(), totals.headline(summary.measure)))
}
