//! A file's own history.

use askama::Template;
use axum::extract::State;
use coverline_core::compare::TextChange;
use coverline_core::percent::Points;
use coverline_core::{BranchName, BuildId};
use serde::Deserialize;

use super::chart::Chart;
use super::choices::Select;
use super::{Tab, framed};
use crate::app::error::Result;
use crate::app::query::sought_branch;
use crate::app::{App, links};
use crate::views::insights::OnBranch;
use crate::views::insights::file_history::Version;
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

#[derive(Deserialize)]
pub struct Asked {
    filename: String,
    #[serde(default, deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    before: Option<BuildId>,
}

#[derive(Template)]
#[template(path = "repo/history.html")]
struct HistoryView<'a> {
    path: &'a str,
    branches: Select,
    chart: Option<Chart>,
    rows: Vec<Row<'a>>,
    pager: Pager,
}

struct Row<'a> {
    version: &'a Version,
    change: Option<Points>,
}

impl Row<'_> {
    fn event(&self) -> Option<String> {
        match (&self.version.renamed_from, self.version.text) {
            (Some(earlier), _) => Some(format!("Renamed from {earlier}")),
            (None, TextChange::Added) => Some("Added".to_owned()),
            (None, TextChange::Edited) => Some("Edited".to_owned()),
            (None, _) => None,
        }
    }
}

pub async fn show(State(app): State<App>, granted: VisibleRepo, Query(asked): Query<Asked>) -> Result<Page> {
    let (repo, path) = (&granted.item, asked.filename.as_str());
    let on_branch = OnBranch::new(&app, repo, asked.branch.clone());
    let history = on_branch.file_history(path, asked.before).await?;
    let measured = history.versions.iter().rev().filter(|version| version.totals.lines.total > 0);
    let points = measured.map(|it| (&it.build, it.totals.lines, links::source(it.build.id, &it.path)));
    let page_for = |path: &str| {
        links::repo_page(repo, "history").with("filename", path).with_some("branch", asked.branch.as_ref())
    };
    let view = HistoryView {
        path,
        branches: Select::branch(&app, repo, on_branch.branch.as_ref()).await?,
        chart: Chart::new("The file's line coverage in each build", points.collect()),
        rows: rows(&history.versions),
        pager: Pager::between(
            asked.before.map(|_| page_for(path)),
            history.next.as_ref().map(|next| page_for(&next.path).with("before", next.before)),
        ),
    };
    Ok(framed(&granted, Tab::Other, &format!("History of {path}"), &view))
}

/// The newest and the oldest version, and each in which something changed.
fn rows(versions: &[Version]) -> Vec<Row<'_>> {
    let row = |(at, version): (usize, &'_ Version)| {
        let earlier = versions.get(at + 1).map(|earlier| earlier.totals);
        let change = earlier.and_then(|earlier| Points::change(earlier.lines, version.totals.lines));
        let row = Row { version: &versions[at], change };
        (at == 0 || earlier != Some(version.totals) || row.event().is_some()).then_some(row)
    };
    versions.iter().enumerate().filter_map(row).collect()
}
