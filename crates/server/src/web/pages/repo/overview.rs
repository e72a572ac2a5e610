//! A repository's first page: where a branch stands, how it got there, and where tests are wanted.

use std::cmp::Reverse;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use coverline_core::figures::Summary;
use coverline_core::gates::Gate;
use coverline_core::series::{Metric, Series};
use coverline_core::{BranchName, BuildId, Count, Label, explain};
use coverline_store::builds::{Build, Filter, FullBuild};
use coverline_store::imports;
use coverline_store::lists::{self, Pull, Pulls};
use coverline_store::owners;
use coverline_store::repos::{self, Repo};

use super::chart::Chart;
use super::choices::Choices;
use super::frame::{Tab, framed_with};
use super::select::Select;
use super::treemap::Treemap;
use crate::accounts::Access;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::views::insights::OnBranch;
use crate::views::insights::hotspots::Hotspots;
use crate::views::insights::trend::{Period, Range, Trend};
use crate::views::part::BuildPart;
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::{Page, show};

const BUILDS: u32 = 8;
const PULLS: u32 = 5;
const HOTSPOTS: usize = 8;
/// How many stretches of a sampled trend are offered for a closer look.
const STRETCHES: usize = 5;
/// Each flag that the latest build lacks takes a search of the history.
const EARLIER_FLAGS: usize = 10;
const TEAMS: usize = 10;

#[derive(Template)]
#[template(path = "repo/overview.html")]
struct OverviewView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    branch: Option<&'a BranchName>,
    branches: Select,
    /// `None` until the branch has a complete build.
    standing: Option<Standing<'a>>,
    /// Until then, the whole of its imported history.
    imported: Option<Chart>,
    builds: Vec<Build>,
    pulls: Vec<Pull>,
}

struct Standing<'a> {
    build: &'a Build,
    summary: &'a Summary,
    controls: Vec<Select>,
    chart: Option<Chart>,
    files: Link,
    /// How many builds the chart stands for.
    charted: usize,
    /// Empty if the chart shows every build.
    stretches: Vec<(String, Link)>,
    parts: Vec<Part>,
    hotspots: Hotspots,
    treemap: Arc<String>,
}

/// A flag, a component or a team.
struct Part {
    kind: &'static str,
    name: String,
    count: Count,
    trend: Link,
    /// The build that the count is from, if the latest lacks this flag.
    earlier: Option<BuildId>,
}

#[derive(Template)]
#[template(path = "repo/first_upload.html")]
struct FirstUploadView<'a> {
    repo: &'a Repo,
    how: FirstUpload,
    manages: bool,
    recommends_gates: bool,
}

pub async fn show(State(app): State<App>, granted: VisibleRepo, Query(choices): Query<Choices>) -> Result<Page> {
    let (repo, pool) = (&granted.item, app.store.pool());
    let filter = Filter { branch: choices.branch.as_ref(), ..Filter::default() };
    let builds = imports::list_after_uploads(pool, repo.id, filter, BUILDS).await?;
    if builds.is_empty() && choices.branch.is_none() {
        let (manages, chosen) = (granted.access == Access::Manage, repos::settings(pool, repo.id).await?);
        let inherited = owners::inherited(pool, &repo.forge, &repo.path).await?;
        let is_decided = |gate: &&str| chosen.keys().any(|key| key == *gate) || inherited.given_by(gate).is_some();
        let recommends_gates = manages && !Gate::RECOMMENDED.iter().all(is_decided);
        let view = FirstUploadView { repo, how: FirstUpload::new(&app, repo), manages, recommends_gates };
        return Ok(framed_with(&granted, &choices, Tab::Overview, &repo.path, &view).refreshing());
    }
    let on_branch = OnBranch::new(&app, repo, choices.branch.clone());
    let latest = on_branch.latest().await?;
    let awaits_first = latest.is_none() && builds.iter().any(|build| !build.state.is_settled());
    let view = OverviewView {
        repo,
        choices: &choices,
        branch: on_branch.branch.as_ref(),
        branches: Select::branch(&app, repo, &choices, on_branch.branch.as_ref()).await?,
        standing: match &latest {
            Some(latest) => standing(&app, &on_branch, latest, &choices).await?,
            None => None,
        },
        imported: if latest.is_none() { imported_chart(&on_branch).await? } else { None },
        builds,
        pulls: lists::pulls(pool, repo.id, Pulls::Open, None, PULLS).await?,
    };
    let page = framed_with(&granted, &choices, Tab::Overview, &repo.path, &view);
    Ok(if awaits_first { page.refreshing() } else { page })
}

async fn imported_chart(on_branch: &OnBranch<'_>) -> Result<Option<Chart>> {
    let trend = on_branch.trend(&Series::of(None, None, None, Metric::Coverage)?, Period::Last(Range::All)).await?;
    let points = trend.points.iter().map(|(build, count)| (build, *count, links::build(build.id)));
    Ok(Chart::new("The coverage of each imported build", points.collect()))
}

async fn standing<'a>(
    app: &App,
    on_branch: &OnBranch<'_>,
    latest: &'a FullBuild,
    choices: &Choices,
) -> Result<Option<Standing<'a>>> {
    let (Some(summary), Some(figures)) = (&latest.build.summary, &latest.figures) else { return Ok(None) };
    let (series, period) = (choices.series()?, choices.range.unwrap_or_default());
    let trend = on_branch.trend(&series, period).await?;
    let points = trend.points.iter().map(|(build, count)| (build, *count, links::build(build.id)));
    let chart = Chart::new(&format!("The {} of each build", series.title()), points.collect());

    let flags = on_branch.recent_flags().await?;
    let scopes = Select::scope(&flags, Some(summary), &choices.scope);
    let controls = [Select::range(period), scopes, Select::metric(choices.metric.as_str())];
    let parts = parts(on_branch, summary, flags, choices).await?;
    let chosen = BuildPart {
        flag: choices.flag(),
        component: choices.component(),
        team: choices.team(),
        ..BuildPart::default()
    };
    let earlier = parts
        .iter()
        .filter(|part| Some(part.name.as_str()) == chosen.flag.as_ref().map(Label::as_str))
        .find_map(|part| part.earlier);
    let files = chosen.keep(links::build_page(earlier.unwrap_or(latest.build.id), "files"));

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
        files,
        charted: trend.builds,
        stretches: stretches(&trend, on_branch.repo, choices),
        parts,
        hotspots: on_branch.hotspots(latest, HOTSPOTS).await?,
        treemap: content.derived(("treemap", id, figures.listing), draw).await?,
    }))
}

async fn parts(on_branch: &OnBranch<'_>, latest: &Summary, flags: Vec<Label>, choices: &Choices) -> Result<Vec<Part>> {
    let part = |kind, name: &str, count, earlier| {
        let trend = Choices { scope: format!("{kind}:{name}"), ..choices.clone() }.keep(links::repo(on_branch.repo));
        Part { kind, name: name.to_owned(), count, trend, earlier }
    };
    // The trend's drop-down has the teams that miss fewer lines.
    let mut teams: Vec<_> = latest.teams.iter().map(|(name, totals)| (name, totals.headline(latest.measure))).collect();
    teams.sort_by_key(|(_, count)| Reverse(count.missed()));
    let teams = teams.into_iter().take(TEAMS).map(|(name, count)| part("team", name.as_str(), count, None));
    let mut parts: Vec<_> = teams.collect();
    for (kind, named) in [("component", &latest.components), ("flag", &latest.flags)] {
        parts.extend(
            named.iter().map(|(name, totals)| part(kind, name.as_str(), totals.headline(latest.measure), None)),
        );
    }
    for flag in flags.iter().filter(|&flag| !latest.flags.contains_key(flag)).take(EARLIER_FLAGS) {
        let last = on_branch.recent(&Series::of(Some(flag.clone()), None, None, Default::default())?, 1).await?;
        parts.extend(last.into_iter().map(|(build, count)| part("flag", flag.as_str(), count, Some(build))));
    }
    Ok(parts)
}

/// Each begins where the one before it ends, so that no fall is cut in two.
fn stretches(trend: &Trend, repo: &Repo, choices: &Choices) -> Vec<(String, Link)> {
    let edge = |nth: usize| trend.points.get(nth * trend.points.len().saturating_sub(1) / STRETCHES);
    let stretch = |nth| {
        let ((from, _), (to, _)) = (edge(nth)?, edge(nth + 1)?);
        let narrowed = Choices { range: Some(Period::Between { from: from.id, to: to.id }), ..choices.clone() };
        let label = match [from, to].map(|build| build.dated_at().date_naive()) {
            [first, last] if first == last => format!("{} to {}", show::build_name(from), show::build_name(to)),
            [first, last] => format!("{first} to {last}"),
        };
        Some((label, narrowed.keep(links::repo(repo))))
    };
    (0..STRETCHES).filter(|_| trend.is_sampled()).filter_map(stretch).collect()
}
