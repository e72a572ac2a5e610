//! A branch's flaky lines, each with its history.

use askama::Template;
use axum::extract::State;
use coverline_core::{BuildId, explain};
use serde::Deserialize;

use super::choices::Choices;
use super::frame::{Tab, framed_with};
use super::select::Select;
use crate::app::error::Result;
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
    skip: usize,
}

#[derive(Template)]
#[template(path = "repo/flaky.html")]
struct FlakyView<'a> {
    choices: &'a Choices,
    heading: String,
    branches: Select,
    /// The build that they are in. `None` if there are none.
    build: Option<BuildId>,
    flaky: FlakyLines,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    let first = choices.keep(links::repo_page(&granted.item, "flaky"));
    let on_branch = OnBranch::new(&app, &granted.item, choices.branch.clone());
    let latest = on_branch.latest().await?;
    let flaky = match &latest {
        Some(latest) => on_branch.flaky_lines(latest, asked.skip).await?,
        None => FlakyLines::default(),
    };
    let view = FlakyView {
        choices: &choices,
        heading: match flaky.total {
            0 => "No flaky lines".to_owned(),
            total => explain::plural(total as u64, "flaky line"),
        },
        branches: Select::branch(&app, &granted.item, &choices, on_branch.branch.as_ref()).await?,
        build: latest.map(|latest| latest.build.id).filter(|_| flaky.total > 0),
        pager: Pager::new(first, asked.skip == 0, "skip", flaky.next),
        flaky,
    };
    Ok(framed_with(&granted, &choices, Tab::Flaky, "Flaky lines", &view))
}
