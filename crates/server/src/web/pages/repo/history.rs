//! A file's own history.

use askama::Template;
use axum::extract::State;
use coverline_core::BuildId;
use coverline_core::compare::TextChange;
use coverline_core::percent::Points;
use serde::Deserialize;

use super::chart::Chart;
use super::choices::Choices;
use super::frame::{Tab, framed_with};
use super::select::Select;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::insights::OnBranch;
use crate::views::insights::file_history::Version;
use crate::views::part::BuildPart;
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, show};

#[derive(Deserialize)]
pub struct Asked {
    filename: String,
    before: Option<BuildId>,
}

#[derive(Template)]
#[template(path = "repo/history.html")]
struct HistoryView<'a> {
    path: &'a str,
    choices: &'a Choices,
    part: &'a BuildPart,
    /// Whether the reader came from one job's view of the file.
    came_from_job: bool,
    whole: Link,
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

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(mut choices): Query<Choices>,
    Query(mut part): Query<BuildPart>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    let (repo, path, came_from_job) = (&granted.item, asked.filename.as_str(), part.job.take().is_some());
    // A build's pages name a flag as `flag`, and a repository's as `scope`.
    part.flag = part.flag.or_else(|| choices.flag());
    if let Some(flag) = &part.flag {
        choices.scope = format!("flag:{flag}");
    }
    let on_branch = OnBranch::new(&app, repo, choices.branch.clone());
    let history = on_branch.file_history(path, part.flag.as_ref(), asked.before).await?;
    let measured = history.versions.iter().rev().filter(|version| version.totals.lines.total > 0);
    let points = measured.map(|it| (&it.build, it.totals.lines, part.keep(links::source(it.build.id, &it.path))));
    let history_of = |path: &str| links::repo_page(repo, "history").with("filename", path);
    let page_for = |path: &str| choices.keep(history_of(path));
    let view = HistoryView {
        path,
        choices: &choices,
        part: &part,
        came_from_job,
        whole: Choices { scope: String::new(), ..choices.clone() }.keep(history_of(path)),
        branches: Select::branch(&app, repo, &choices, on_branch.branch.as_ref()).await?,
        chart: Chart::new("The file's line coverage in each build", points.collect()),
        rows: rows(&history.versions),
        pager: Pager::between(
            asked.before.map(|_| part.keep(page_for(path))),
            history.next.as_ref().map(|next| part.keep(page_for(&next.path)).with("before", next.before)),
        ),
    };
    Ok(framed_with(&granted, &choices, Tab::Other, &format!("History of {path}"), &view))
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
