//! A repository's first page: where a branch stands, how it got there, and where tests are wanted.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use coverline_core::figures::Summary;
use coverline_core::gates::Gate;
use coverline_core::series::{Metric, Series};
use coverline_core::{BranchName, Count, Label, Totals, explain};
use coverline_store::builds::{self, Build, Filter, FullBuild};
use coverline_store::lists::{self, Pull, Pulls};
use coverline_store::repos::{self, Repo};
use serde::Deserialize;

use super::chart::Chart;
use super::choices::{Select, flag_and_component};
use super::treemap::Treemap;
use super::{Tab, framed};
use crate::accounts::Access;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::app::query::sought_branch;
use crate::views::insights::OnBranch;
use crate::views::insights::hotspots::Hotspots;
use crate::views::insights::trend::Range;
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::{Page, show};

const BUILDS: u32 = 8;
const PULLS: u32 = 5;
const HOTSPOTS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    #[serde(deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    range: Range,
    scope: String,
    metric: Metric,
}

#[derive(Template)]
#[template(path = "repo/overview.html")]
struct OverviewView<'a> {
    repo: &'a Repo,
    branch: Option<&'a BranchName>,
    branches: Select,
    /// `None` until the branch has a complete build.
    standing: Option<Standing<'a>>,
    builds: Vec<Build>,
    pulls: Vec<Pull>,
}

struct Standing<'a> {
    build: &'a Build,
    summary: &'a Summary,
    controls: Vec<Select>,
    chart: Option<Chart>,
    sampled: bool,
    parts: Vec<Part<'a>>,
    hotspots: Hotspots,
    treemap: Arc<String>,
}

/// A flag or a component.
struct Part<'a> {
    kind: &'static str,
    name: &'a Label,
    count: Count,
    trend: Link,
}

#[derive(Template)]
#[template(path = "repo/first_upload.html")]
struct FirstUploadView<'a> {
    repo: &'a Repo,
    how: FirstUpload,
    manages: bool,
    recommends_gates: bool,
}

pub async fn show(State(app): State<App>, granted: VisibleRepo, Query(asked): Query<Asked>) -> Result<Page> {
    let (repo, pool) = (&granted.item, app.store.pool());
    let filter = Filter { branch: asked.branch.as_ref(), ..Filter::default() };
    let builds = builds::list(pool, repo.id, filter, BUILDS).await?;
    if builds.is_empty() && asked.branch.is_none() {
        let (manages, chosen) = (granted.access == Access::Manage, repos::settings(pool, repo.id).await?);
        let recommends_gates = manages && !Gate::RECOMMENDED.iter().all(|gate| chosen.keys().any(|key| key == *gate));
        let view = FirstUploadView { repo, how: FirstUpload::new(&app, repo), manages, recommends_gates };
        return Ok(framed(&granted, Tab::Overview, &repo.path, &view));
    }
    let on_branch = OnBranch::new(&app, repo, asked.branch.clone());
    let latest = on_branch.latest().await?;
    let view = OverviewView {
        repo,
        branch: on_branch.branch.as_ref(),
        branches: Select::branch(&app, repo, on_branch.branch.as_ref()).await?,
        standing: match &latest {
            Some(latest) => standing(&app, &on_branch, latest, &asked).await?,
            None => None,
        },
        builds,
        pulls: lists::pulls(pool, repo.id, Pulls::Open, None, PULLS).await?,
    };
    Ok(framed(&granted, Tab::Overview, &repo.path, &view))
}

async fn standing<'a>(
    app: &App,
    on_branch: &OnBranch<'_>,
    latest: &'a FullBuild,
    asked: &Asked,
) -> Result<Option<Standing<'a>>> {
    let (Some(summary), Some(figures)) = (&latest.build.summary, &latest.figures) else { return Ok(None) };
    let (flag, component) = flag_and_component(&asked.scope);
    let series = Series::of(flag, component, asked.metric)?;
    let trend = on_branch.trend(&series, asked.range).await?;
    let points = trend.points.iter().map(|(build, count)| (build, *count, links::build(build.id)));
    let chart = Chart::new(&format!("The {} of each build", series.title()), points.collect());

    let range = Range::ALL.iter().find(|(range, ..)| *range == asked.range).map_or("", |(_, value, _)| value);
    let ranges = Select::new("range", "Range", Range::ALL.map(|(_, value, text)| (value, text)), range);
    let controls = [ranges, Select::scope(Some(summary), &asked.scope), Select::metric(asked.metric.as_str())];

    let here = links::repo(on_branch.repo).with_some("branch", asked.branch.as_ref());
    let part = |kind, (name, totals): (&'a Label, &Totals)| Part {
        kind,
        name,
        count: totals.headline(summary.measure),
        trend: here.clone().with("scope", format!("{kind}:{name}")),
    };
    let components = summary.components.iter().map(|entry| part("component", entry));
    let parts = components.chain(summary.flags.iter().map(|entry| part("flag", entry))).collect();

    let (id, content) = (latest.build.id, app.content(latest.repo.id));
    let draw = async {
        let listing = content.listing(figures.listing).await?;
        let html = app.cpu.run_for_reader(move || Treemap::new(id, &listing)).await.render()?;
        let bytes = html.capacity();
        Ok((html, bytes))
    };
    Ok(Some(Standing {
        build: &latest.build,
        summary,
        controls: controls.into_iter().filter(Select::has_a_choice).collect(),
        chart,
        sampled: trend.sampled,
        parts,
        hotspots: on_branch.hotspots(latest, HOTSPOTS).await?,
        treemap: content.derived(("treemap", id, figures.listing), draw).await?,
    }))
}
