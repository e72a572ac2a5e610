//! A branch's flaky lines, each with its history.

use askama::Template;
use axum::extract::State;
use coverline_core::{BranchName, BuildId, explain};
use serde::Deserialize;

use super::choices::Select;
use super::{Tab, framed};
use crate::app::error::Result;
use crate::app::query::sought_branch;
use crate::app::{App, links};
use crate::views::insights::OnBranch;
use crate::views::insights::flaky::FlakyLines;
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    #[serde(deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    skip: usize,
}

#[derive(Template)]
#[template(path = "repo/flaky.html")]
struct FlakyView {
    heading: String,
    branches: Select,
    /// The build that they are in. `None` if there are none.
    build: Option<BuildId>,
    flaky: FlakyLines,
    pager: Pager,
}

pub async fn show(State(app): State<App>, granted: VisibleRepo, Query(asked): Query<Asked>) -> Result<Page> {
    let first = links::repo_page(&granted.item, "flaky").with_some("branch", asked.branch.as_ref());
    let on_branch = OnBranch::new(&app, &granted.item, asked.branch);
    let latest = on_branch.latest().await?;
    let flaky = match &latest {
        Some(latest) => on_branch.flaky_lines(latest, asked.skip).await?,
        None => FlakyLines::default(),
    };
    let view = FlakyView {
        heading: match flaky.total {
            0 => "No flaky lines".to_owned(),
            total => explain::plural(total as u64, "flaky line"),
        },
        branches: Select::branch(&app, &granted.item, on_branch.branch.as_ref()).await?,
        build: latest.map(|latest| latest.build.id).filter(|_| flaky.total > 0),
        pager: Pager::new(first, asked.skip == 0, "skip", flaky.next),
        flaky,
    };
    Ok(framed(&granted, Tab::Flaky, "Flaky lines", &view))
}
