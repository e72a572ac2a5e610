//! A build's own page: the answer first, then the lines behind it, then what it was made from.

use askama::Template;
use axum::extract::State;
use coverline_core::base::Base;
use coverline_core::explain::{self, list, plural};
use coverline_core::figures::Summary;
use coverline_core::gates::{Check, CheckState, Needs, Scope};
use coverline_core::judge::Judgement;
use coverline_core::life::{BuildState, Waiting};
use coverline_core::{Count, Totals};
use coverline_store::builds::{Build, FullBuild};

use super::failed_tests::FailedTests;
use super::files::FileTable;
use super::head::{Head, Tab};
use super::jobs::JobTable;
use super::overview::{Reasons, Stats};
use super::sections::{self, Escapes, Excerpts, Table};
use crate::accounts::Access;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::forges::progress::Deliveries;
use crate::views::browse::{Browse, Sort, View};
use crate::views::changes::{Changes, Extent, Show};
use crate::views::jobs::{self, BuildJob};
use crate::views::part::BuildPart;
use crate::views::result;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::Page;

// These keep the page's size and cost the same for a build of any size.
const JOBS_SHOWN: usize = 15;
const ENTRIES_SHOWN: usize = 10;
const GROUPS_SHOWN: usize = 30;
const WITH_EXCERPTS: Extent =
    Extent { page: None, files: 10, rows_per_file: 30, rows: 60, highlighted_bytes: 0 }.highlighted();
const TABLE_ONLY: Extent = Extent { rows: 0, ..WITH_EXCERPTS };

#[derive(Template)]
#[template(path = "build/summary.html")]
struct SummaryView<'a> {
    head: &'a Head<'a>,
    full: &'a FullBuild,
    build: &'a Build,
    is_maintainer: bool,
    checks: Vec<Check>,
    judgement: &'a Judgement,
    failed_tests: Option<FailedTests<'a>>,
    stats: Option<Stats<'a>>,
    base: Option<(&'a Base, Reasons<'a>)>,
    rendered: &'a Rendered,
    jobs: JobTable<'a>,
    forge: Deliveries,
}

/// The parts that need more than the build's row, and so are made once for each computation.
struct Rendered {
    findings: String,
    files: String,
}

pub async fn page(State(app): State<App>, granted: VisibleBuild, Query(part): Query<BuildPart>) -> Result<Page> {
    if let Some(page) = super::imported::page(&app, &granted) {
        return Ok(page);
    }
    let (full, build) = (&granted.item, &granted.item.build);
    let inputs = (build.id, build.computed_at, full.figures.as_ref().map(|figures| figures.listing));
    let rendered = app.content(full.repo.id).derived(inputs, Rendered::new(&app, full)).await?;
    let (jobs, more) = jobs::counted(&app, full, JOBS_SHOWN).await?;
    let jobs: Vec<_> = jobs.into_iter().map(BuildJob::from).collect();
    let (comparison, judgement) = (result::comparison(&app, full).await?, result::judgement(&app, full).await?);
    let difference = comparison.as_ref().map(|comparison| &comparison.difference);
    let reasons = build.summary.as_ref().zip(difference).map(|(summary, difference)| Reasons { summary, difference });
    let mut checks = full.checks();
    checks.sort_by_key(|check| !matches!(check.state, CheckState::Failed | CheckState::Error));
    let head = Head::new(&app, full, Tab::Summary).narrowed_to(part);
    let view = SummaryView {
        head: &head,
        full,
        build,
        is_maintainer: granted.access == Access::Manage,
        checks,
        judgement: &judgement,
        failed_tests: FailedTests::new(full, difference),
        stats: build.summary.as_ref().map(|summary| Stats { summary, difference }),
        base: full.comparison().map(|found| &found.base).zip(reasons),
        rendered: &rendered,
        jobs: JobTable { build: build.id, jobs: &jobs, more },
        forge: Deliveries::load(&app, full).await?,
    };
    let page = head.page(&granted.viewer, "Summary", &view);
    Ok(if build.state.is_settled() { page } else { page.refreshing() })
}

impl Rendered {
    async fn new(app: &App, full: &FullBuild) -> Result<(Self, usize)> {
        let findings = match Changes::of_build(app, full).await? {
            Some(changes) => findings(&changes).await?,
            None => String::new(),
        };
        let (id, asked) = (full.build.id, Browse { view: View::Flat, sort: Sort::Missed, ..Browse::default() });
        let list = asked.of_build(app, full, ENTRIES_SHOWN).await?;
        let files =
            FileTable { build: id, here: links::build_page(id, "files"), job: None, asked: &asked, list: &list }
                .render()?;
        let bytes = findings.capacity() + files.capacity();
        Ok((Self { findings, files }, bytes))
    }
}

/// Each section's table, and for those that can fail a check, the lines themselves.
async fn findings(changes: &Changes<'_>) -> Result<String> {
    let (build, mut html) = (changes.head.build.id, String::new());
    let mut shows: Vec<_> = sections::findings(changes).map(|(show, _)| show).collect();
    if shows.is_empty() {
        shows.push(Show::All);
    }
    for show in shows {
        let extent = if matches!(show, Show::Uncovered | Show::Lost | Show::Mutants | Show::Branches) {
            WITH_EXCERPTS
        } else {
            TABLE_ONLY
        };
        let section = changes.section(show, extent).await?;
        if section.paging.total > 0 {
            let is_whole = section.paging.pages == 1
                && section.files.iter().all(|file| file.excerpt.as_ref().is_some_and(|excerpt| !excerpt.truncated));
            let rest = links::build_page(build, "changes").with("show", sections::wording(show).key);
            Table::new(changes, &section, (!is_whole).then_some(rest)).render_into(&mut html)?;
            Excerpts { changes, section: &section }.render_into(&mut html)?;
        }
    }
    if !changes.difference.escapes.is_empty() {
        Escapes { build, escapes: &changes.difference.escapes }.render_into(&mut html)?;
    }
    Ok(html)
}

/// The totals by flag, by component or by team.
struct Groups<'a> {
    heading: &'static str,
    rows: Vec<(&'a str, Link, Count)>,
    more: usize,
}

impl SummaryView<'_> {
    fn link(&self, page: &str) -> Link {
        links::build_page(self.build.id, page)
    }

    fn tests(&self) -> Option<String> {
        Some(self.build.summary.as_ref()?.tests?.sentence())
    }

    fn export_link(&self, format: &str) -> Link {
        Link::to(format!("/api/v2/builds/{}/export", self.build.id)).with("format", format)
    }

    fn awaited(&self, waiting: &Waiting) -> Vec<String> {
        let runs = waiting.open_runs.iter().map(|run| match run {
            Some(run) => format!("The finish call of run {run}"),
            None => "The finish call of its run".to_owned(),
        });
        let flags = (!waiting.flags.is_empty()).then(|| format!("Flags that its base had: {}", list(&waiting.flags)));
        let jobs = (waiting.jobs > 0).then(|| format!("{} of those expected", plural(waiting.jobs.into(), "more job")));
        runs.chain(flags).chain(jobs).collect()
    }

    /// Whose figures stand on the page of a build that is not complete.
    fn standing_figures(&self) -> Option<&'static str> {
        let is_stale = self.build.state != BuildState::Complete && self.build.summary.is_some();
        is_stale.then_some(match self.build.completed {
            true => "The figures below are its last complete ones.",
            false => "The figures below are those of the jobs so far.",
        })
    }

    /// Where to see what failed a check: the files that make up a total, or else the lines that it counted.
    fn evidence(&self, check: &Check) -> Option<Link> {
        let gate = check.gate().filter(|_| check.state == CheckState::Failed && self.full.figures.is_some())?;
        if gate.needs != Needs::Totals && !self.judgement.findings_of(Some(&check.name)).is_empty() {
            return Some(self.link("changes").with("check", &check.name));
        }
        let files = self.link("files").with("view", "flat").with("sort", "missed");
        Some(match &check.scope {
            Scope::Build if gate.needs != Needs::Totals => self.link("changes"),
            Scope::Build => files,
            Scope::Flag(flag) => files.with("flag", flag),
            Scope::Component(component) => files.with("component", component),
            Scope::Team(team) => files.with("team", team),
        })
    }

    fn why_base(&self, base: &Base) -> String {
        explain::base(base.reason, base.commits_back)
    }

    fn may_waive(&self) -> bool {
        self.is_maintainer && self.build.can_be_waived() && self.build.waiver.is_none()
    }

    fn groups(&self) -> Vec<Groups<'_>> {
        let Some(Summary { flags, components, teams, measure, .. }) = &self.build.summary else { return Vec::new() };
        let all: [(_, _, Vec<(&str, &Totals)>); 3] = [
            ("Flags", "flag", flags.iter().map(|(name, totals)| (name.as_str(), totals)).collect()),
            ("Components", "component", components.iter().map(|(name, totals)| (name.as_str(), totals)).collect()),
            ("Teams", "team", teams.iter().map(|(name, totals)| (name.as_str(), totals)).collect()),
        ];
        let groups = all.into_iter().filter(|(.., totals)| !totals.is_empty()).map(|(heading, field, totals)| {
            let rows = totals
                .iter()
                .map(|&(name, totals)| (name, self.link("files").with(field, name), totals.headline(*measure)));
            Groups { heading, rows: rows.take(GROUPS_SHOWN).collect(), more: totals.len().saturating_sub(GROUPS_SHOWN) }
        });
        groups.collect()
    }
}
