//! What stands at the top of each of a build's pages: its name, its commit and the tabs.

use askama::Template;
use coverline_store::builds::{Build, FullBuild, Trust};

use crate::accounts::Viewer;
use crate::app::{App, links};
use crate::forges::progress::ForgeLinks;
use crate::views::part::BuildPart;
use crate::web::pages::{Page, show};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Summary,
    Changes,
    Files,
    Functions,
    Jobs,
    Deliveries,
}

#[derive(Template)]
#[template(path = "build/head.html")]
pub struct Head<'a> {
    full: &'a FullBuild,
    build: &'a Build,
    tab: Tab,
    /// Every tab passes it on, and those that list files and functions are narrowed to it.
    part: BuildPart,
    /// `None` unless the repository's forge is configured.
    on_forge: Option<ForgeLinks>,
}

struct TabLink {
    label: &'static str,
    href: links::Link,
    count: Option<u64>,
    is_current: bool,
}

impl<'a> Head<'a> {
    pub fn new(app: &App, full: &'a FullBuild, tab: Tab) -> Self {
        Self { full, build: &full.build, tab, part: BuildPart::default(), on_forge: ForgeLinks::of(app, full) }
    }

    pub fn narrowed_to(self, part: BuildPart) -> Self {
        Self { part, ..self }
    }

    /// `content` starts with this head.
    pub fn page(&self, viewer: &Viewer, subject: &str, content: &impl Template) -> Page {
        let name = show::build_name(self.build);
        let title = if self.tab == Tab::Summary { name } else { format!("{subject} · {name}") };
        Page::new(viewer, title, content).in_build(self.full)
    }

    fn tabs(&self) -> Vec<TabLink> {
        let (id, figures) = (self.build.id, self.full.figures.as_ref());
        let link = |tab: Tab, label, href, count| TabLink { label, href, count, is_current: tab == self.tab };
        if self.build.imported_from.is_some() {
            return vec![link(Tab::Summary, "Summary", links::build(id), None)];
        }
        let files = self.build.summary.as_ref().map(|summary| summary.files);
        let jobs = figures
            .filter(|_| self.build.state.is_settled())
            .map(|figures| (figures.jobs.len() + figures.uncounted_jobs.len()) as u64);
        let functions = self.build.summary.as_ref().map_or(0, |summary| summary.totals.functions.total);
        let mut tabs = vec![
            link(Tab::Summary, "Summary", self.part.keep(links::build(id)), None),
            link(Tab::Changes, "Changes", self.part.keep(links::build_page(id, "changes")), None),
            link(Tab::Files, "Files", self.part.files_link(self.full, ""), files),
        ];
        if functions > 0 || self.tab == Tab::Functions {
            tabs.push(link(Tab::Functions, "Functions", self.part.keep(links::build_page(id, "functions")), None));
        }
        tabs.push(link(Tab::Jobs, "Jobs", self.part.keep(links::build_page(id, "jobs")), jobs));
        if self.on_forge.is_some() {
            tabs.push(link(Tab::Deliveries, "Deliveries", self.part.keep(links::build_page(id, "deliveries")), None));
        }
        tabs
    }

    fn disregards_part(&self) -> bool {
        !self.part.is_whole() && !matches!(self.tab, Tab::Files | Tab::Functions)
    }

    fn pull_link(&self) -> Option<links::Link> {
        self.build.pull_request.map(|number| links::pull(&self.full.repo, number))
    }

    fn compare_link(&self) -> links::Link {
        links::repo_page(&self.full.repo, "compare").with("head", format!("builds/{}", self.build.id))
    }

    fn ci_url(&self) -> Option<&str> {
        let jobs =
            self.full.status.pending_jobs.as_ref().or(self.full.figures.as_ref().map(|figures| &figures.jobs))?;
        jobs.iter().filter(|job| job.carried_from.is_none()).find_map(|job| links::external(job.url.as_deref()?))
    }

    fn is_unverified(&self) -> bool {
        self.build.trust == Trust::Unverified
    }

    /// From the first upload to the last upload or finish call.
    fn run_time(&self) -> String {
        match (self.build.updated_at - self.build.created_at).num_seconds() {
            ..1 => "under 1 s".to_owned(),
            seconds @ ..60 => format!("{seconds} s"),
            seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
            seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
        }
    }
}
