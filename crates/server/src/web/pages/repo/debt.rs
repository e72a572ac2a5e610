//! What a branch has gained since a date and left untested: by team and age, by function, and line by line.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use coverline_core::{BuildId, Team, explain};
use coverline_formats::symbols::shorten;
use coverline_store::builds::Build;
use coverline_store::history;
use coverline_store::repos::Repo;

use super::choices::Choices;
use super::frame::{Tab, framed_with};
use super::select::Select;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::insights::OnBranch;
use crate::views::insights::debt::{AGES, Debt, DebtQuery, DebtShare, UntestedLines};
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

const FINDINGS: usize = 50;

#[derive(Template)]
#[template(path = "repo/debt.html")]
struct DebtView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    controls: Vec<Select>,
    since: NaiveDate,
    team: Option<&'a Team>,
    /// This page for every team.
    whole: Link,
    debt: &'a Debt,
    /// Those that the debt names.
    builds: HashMap<BuildId, Build>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(mut asked): Query<DebtQuery>,
) -> Result<Page> {
    let (repo, on_branch) = (&granted.item, OnBranch::new(&app, &granted.item, choices.branch.clone()));
    // The other tabs keep a team as their scope.
    let choices = match asked.team.take().or_else(|| choices.team()) {
        Some(team) => Choices { scope: format!("team:{team}"), ..choices },
        None => choices,
    };
    asked.team = choices.team();
    let latest = on_branch.latest().await?;
    let debt = match &latest {
        Some(latest) => on_branch.debt(latest, &granted.viewer, &asked, FINDINGS).await?,
        None => Debt::default(),
    };
    let origins = debt.findings.iter().filter_map(|lines| lines.added_in);
    let named: BTreeSet<_> =
        origins.chain(debt.waivers.iter().map(|given| given.build_id)).chain(debt.base_id).collect();
    let builds = history::builds(app.store.pool(), &Vec::from_iter(named)).await?;

    let teams =
        latest.iter().filter_map(|latest| latest.build.summary.as_ref()).flat_map(|summary| summary.teams.keys());
    let teams: Vec<_> = teams.map(|team| (format!("team:{team}"), team)).collect();
    let chosen = if asked.team.is_some() { choices.scope.as_str() } else { "" };
    let teams = Some(Select::new("scope", "Team", teams, chosen).or("All teams")).filter(Select::has_a_choice);
    let branches = Select::branch(&app, repo, &choices, on_branch.branch.as_ref()).await?;
    let since = asked.since().date_naive();
    let page = links::repo_page(repo, "debt").with("since", since);
    let view = DebtView {
        repo,
        choices: &choices,
        controls: [branches].into_iter().chain(teams).collect(),
        since,
        team: asked.team.as_ref(),
        whole: Choices { scope: String::new(), ..choices.clone() }.keep(page.clone()),
        pager: Pager::new(choices.keep(page), asked.after == 0, "after", debt.next),
        debt: &debt,
        builds: builds.into_iter().map(|build| (build.id, build)).collect(),
    };
    Ok(framed_with(&granted, &choices, Tab::Debt, "Debt", &view))
}

impl DebtView<'_> {
    /// The most untested lines first.
    fn shares(&self) -> Vec<(&str, Option<Link>, &DebtShare)> {
        let link = |team: &Team| Some(self.whole.clone().with("team", team));
        let mut rows: Vec<_> = self.debt.teams.iter().map(|(team, share)| (team.as_str(), link(team), share)).collect();
        rows.sort_by_key(|(.., share)| Reverse(share.lines.missed()));
        let others = if rows.is_empty() { "All files" } else { "No team" };
        rows.extend((self.debt.unowned.lines.total > 0).then_some((others, None, &self.debt.unowned)));
        rows
    }

    fn base(&self) -> Option<&Build> {
        self.builds.get(&self.debt.base_id?)
    }

    fn origin(&self, lines: &UntestedLines) -> Option<&Build> {
        self.builds.get(&lines.added_in?)
    }
}
