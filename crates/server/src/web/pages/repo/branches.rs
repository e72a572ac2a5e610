//! A repository's branches, and removing one that is gone.

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_core::BranchName;
use coverline_store::lists::Branch;
use coverline_store::repos::Repo;
use serde::Deserialize;

use super::choices::Choices;
use super::frame::{Tab, framed_with};
use crate::accounts::Access;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::manage;
use crate::views::insights::directory::{self, BranchQuery};
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::input::{Form, Query};
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

#[derive(Template)]
#[template(path = "repo/branches.html")]
struct BranchesView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    search: &'a str,
    branches: Vec<Branch>,
    manages: bool,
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

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(query): Query<BranchQuery>,
) -> Result<Page> {
    let (repo, manages) = (&granted.item, granted.access == Access::Manage);
    let (branches, next) = directory::branches(&app, repo.id, &query).await?;
    let first = choices.keep(links::repo_page(repo, "branches")).with("q", &query.q);
    let pager = Pager::new(first, query.before.is_none(), "before", next);
    let view = BranchesView { repo, choices: &choices, search: &query.q, branches, manages, pager };
    Ok(framed_with(&granted, &choices, Tab::Branches, "Branches", &view))
}

#[derive(Deserialize)]
pub struct Removal {
    name: BranchName,
}

pub async fn remove(
    State(app): State<App>,
    granted: ManagedRepo,
    Query(mut choices): Query<Choices>,
    Query(query): Query<BranchQuery>,
    Form(form): Form<Removal>,
) -> Result<Redirect> {
    manage::remove_branch(&app, granted.item.id, &form.name, granted.viewer.name()).await?;
    choices.branch.take_if(|chosen| *chosen == form.name);
    Ok(Redirect::to(&choices.keep(links::repo_page(&granted.item, "branches")).with("q", &query.q).to_string()))
}
