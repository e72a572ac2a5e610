//! A repository's builds, branches and pull requests.

use askama::Template;
use axum::extract::State;
use coverline_core::{BranchName, BuildId, PullNumber, Sha};
use coverline_store::builds::{self, Build, Filter};
use coverline_store::lists::{self, Branch, Pull};
use coverline_store::repos::Repo;
use serde::Deserialize;

use super::choices::Select;
use super::{Tab, framed};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::app::query::sought_branch;
use crate::views::insights::cut_page;
use crate::views::insights::directory::{self, BranchQuery, PullQuery};
use crate::web::access::VisibleRepo;
use crate::web::input::{Path, Query};
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

const BUILDS: u32 = 30;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BuildQuery {
    commit: String,
    #[serde(deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    before: Option<BuildId>,
}

#[derive(Template)]
#[template(path = "repo/builds.html")]
struct BuildsView<'a> {
    repo: &'a Repo,
    commit: &'a str,
    is_bad_search: bool,
    branches: Select,
    builds: Vec<Build>,
    pager: Pager,
}

pub async fn builds(State(app): State<App>, granted: VisibleRepo, Query(query): Query<BuildQuery>) -> Result<Page> {
    let (repo, branch, sha) = (&granted.item, query.branch.as_ref(), Sha::parse(&query.commit));
    let is_bad_search = sha.is_none() && !query.commit.trim().is_empty();
    let filter = Filter { commit: sha.as_ref(), branch, pull_request: None, before: query.before };
    let first = links::repo_page(repo, "builds").with("commit", &query.commit).with_some("branch", branch);
    let (builds, pager) = page_of_builds(&app, repo, filter, first).await?;
    let branches = Select::branch(&app, repo, branch).await?.or("All, with pull requests");
    let view = BuildsView { repo, commit: &query.commit, is_bad_search, branches, builds, pager };
    Ok(framed(&granted, Tab::Builds, "Builds", &view))
}

async fn page_of_builds(app: &App, repo: &Repo, filter: Filter<'_>, first: Link) -> Result<(Vec<Build>, Pager)> {
    let mut builds = builds::list(app.store.pool(), repo.id, filter, BUILDS + 1).await?;
    let next = cut_page(&mut builds, BUILDS).map(|last| last.id);
    Ok((builds, Pager::new(first, filter.before.is_none(), "before", next)))
}

#[derive(Template)]
#[template(path = "repo/branches.html")]
struct BranchesView<'a> {
    repo: &'a Repo,
    branches: Vec<Branch>,
    pager: Pager,
}

impl BranchesView<'_> {
    fn is_default(&self, branch: &Branch) -> bool {
        self.repo.default_branch.as_ref() == Some(&branch.name)
    }

    fn comparison(&self, branch: &Branch) -> Option<Link> {
        let base = self.repo.default_branch.as_ref().filter(|base| **base != branch.name && branch.build.completed)?;
        Some(links::repo_page(self.repo, "compare").with("base", base).with("head", &branch.name))
    }
}

pub async fn branches(State(app): State<App>, granted: VisibleRepo, Query(query): Query<BranchQuery>) -> Result<Page> {
    let repo = &granted.item;
    let (branches, next) = directory::branches(&app, repo.id, &query).await?;
    let pager = Pager::new(links::repo_page(repo, "branches"), query.before.is_none(), "before", next);
    Ok(framed(&granted, Tab::Branches, "Branches", &BranchesView { repo, branches, pager }))
}

#[derive(Template)]
#[template(path = "repo/pulls.html")]
struct PullsView<'a> {
    repo: &'a Repo,
    all: bool,
    pulls: Vec<Pull>,
    pager: Pager,
}

pub async fn pulls(State(app): State<App>, granted: VisibleRepo, Query(query): Query<PullQuery>) -> Result<Page> {
    let repo = &granted.item;
    let (pulls, next) = directory::pulls(&app, repo.id, &query).await?;
    let first = links::repo_page(repo, "pulls").with_some("all", query.all.then_some(true));
    let pager = Pager::new(first, query.before.is_none(), "before", next);
    Ok(framed(&granted, Tab::Pulls, "Pull requests", &PullsView { repo, all: query.all, pulls, pager }))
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
