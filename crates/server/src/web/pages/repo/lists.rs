//! A repository's builds and pull requests.

use askama::Template;
use axum::extract::State;
use coverline_core::{BuildId, PullNumber};
use coverline_store::builds::{Build, Filter};
use coverline_store::imports;
use coverline_store::lists::{self, Branch, Pull};
use coverline_store::repos::Repo;
use serde::Deserialize;

use super::choices::Choices;
use super::frame::{Tab, framed, framed_with};
use super::select::Select;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::insights::cut_page;
use crate::views::insights::directory::{self, PullQuery};
use crate::web::access::VisibleRepo;
use crate::web::input::{Path, Query};
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

const BUILDS: u32 = 30;
const FOUND_BRANCHES: u32 = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BuildQuery {
    #[serde(alias = "commit")]
    q: String,
    before: Option<BuildId>,
}

#[derive(Template)]
#[template(path = "repo/builds.html")]
struct BuildsView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    search: &'a str,
    branches: Select,
    /// Those whose name holds what was searched for.
    found_branches: Vec<Branch>,
    /// The same search on every branch, if one is chosen.
    everywhere: Option<Link>,
    builds: Vec<Build>,
    pager: Pager,
}

pub async fn builds(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(query): Query<BuildQuery>,
) -> Result<Page> {
    let (repo, branch, search) = (&granted.item, choices.branch.as_ref(), query.q.trim());
    let filter = Filter { search, branch, before: query.before, ..Filter::default() };
    let here = links::repo_page(repo, "builds").with("q", search);
    let (builds, pager) = page_of_builds(&app, repo, filter, choices.keep(here.clone())).await?;
    let view = BuildsView {
        repo,
        choices: &choices,
        search: &query.q,
        branches: Select::branch(&app, repo, &choices, branch).await?.or("All, with pull requests"),
        found_branches: match search {
            "" => Vec::new(),
            _ => lists::branches(app.store.pool(), repo.id, search, None, FOUND_BRANCHES).await?,
        },
        everywhere: branch.map(|_| Choices { branch: None, ..choices.clone() }.keep(here)),
        builds,
        pager,
    };
    Ok(framed_with(&granted, &choices, Tab::Builds, "Builds", &view))
}

async fn page_of_builds(app: &App, repo: &Repo, filter: Filter<'_>, first: Link) -> Result<(Vec<Build>, Pager)> {
    let mut builds = imports::list_after_uploads(app.store.pool(), repo.id, filter, BUILDS + 1).await?;
    let next = cut_page(&mut builds, BUILDS).map(|last| last.id);
    Ok((builds, Pager::new(first, filter.before.is_none(), "before", next)))
}

#[derive(Template)]
#[template(path = "repo/pulls.html")]
struct PullsView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    all: bool,
    pulls: Vec<Pull>,
    pager: Pager,
}

pub async fn pulls(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(query): Query<PullQuery>,
) -> Result<Page> {
    let repo = &granted.item;
    let (pulls, next) = directory::pulls(&app, repo.id, &query).await?;
    let first = choices.keep(links::repo_page(repo, "pulls")).with_some("all", query.all.then_some(true));
    let pager = Pager::new(first, query.before.is_none(), "before", next);
    Ok(framed_with(
        &granted,
        &choices,
        Tab::Pulls,
        "Pull requests",
        &PullsView { repo, choices: &choices, all: query.all, pulls, pager },
    ))
}

#[derive(Template)]
#[template(path = "repo/pull.html")]
struct PullView<'a> {
    repo: &'a Repo,
    pull: Pull,
    builds: Vec<Build>,
    pager: Pager,
}

pub async fn pull(
    State(app): State<App>,
    granted: VisibleRepo,
    Path(number): Path<PullNumber>,
    Query(query): Query<BuildQuery>,
) -> Result<Page> {
    let repo = &granted.item;
    let pull = lists::pull(app.store.pool(), repo.id, number).await?.ok_or(Error::NotFound("pull request"))?;
    let filter = Filter { pull_request: Some(number), before: query.before, ..Filter::default() };
    let (builds, pager) = page_of_builds(&app, repo, filter, links::pull(repo, number)).await?;
    Ok(framed(&granted, Tab::Pulls, &format!("Pull request #{number}"), &PullView { repo, pull, builds, pager }))
}
