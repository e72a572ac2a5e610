//! A build's jobs, and each job's own page.

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_core::figures::CountedJob;
use coverline_core::{BuildId, JobId};
use coverline_store::{builds, jobs as stored};

use super::files::{Browser, FileTable};
use super::head::{Head, Tab};
use crate::accounts::{Access, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::browse::Browse;
use crate::views::jobs::{self, BuildJob};
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::{Path, Query};
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "build/job_table.html")]
pub struct JobTable<'a> {
    pub build: BuildId,
    pub jobs: &'a [BuildJob],
    /// How many are left out.
    pub more: usize,
}

#[derive(Template)]
#[template(source = "{{ head|safe }}{{ table|safe }}", ext = "html")]
struct JobsView<'a> {
    head: &'a Head<'a>,
    table: JobTable<'a>,
}

pub async fn list(State(app): State<App>, build: VisibleBuild, Query(part): Query<BuildPart>) -> Result<Page> {
    let (jobs, head) = (jobs::all(&app, &build.item).await?, Head::new(&app, &build.item, Tab::Jobs).narrowed_to(part));
    let table = JobTable { build: build.item.build.id, jobs: &jobs, more: 0 };
    let page = head.page(&build.viewer, "Jobs", &JobsView { head: &head, table });
    Ok(if build.item.build.state.is_settled() { page } else { page.refreshing() })
}

#[derive(Template)]
#[template(path = "build/job.html")]
struct JobView<'a> {
    head: &'a Head<'a>,
    found: &'a BuildJob,
    job: &'a CountedJob,
    browser: Browser<'a>,
    all_files: Link,
    /// Only for a maintainer.
    delete_at: Option<String>,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Path((id, job)): Path<(BuildId, JobId)>,
    Query(asked): Query<Browse>,
) -> Result<Page> {
    let full = &build.item;
    let found = jobs::one(&app, full, job).await?;
    let asked = Browse { flag: None, ..asked };
    let list = asked.of_job(&app, full, job).await?;
    let (head, here) = (Head::new(&app, full, Tab::Files).narrowed_to(asked.part(Some(job))), link(id, &found.job));
    let may_delete = build.access == Access::Manage && found.job.carried_from.is_none() && full.build.expired.is_none();
    let view = JobView {
        head: &head,
        found: &found,
        job: &found.job,
        all_files: asked.part(None).files_link(full, ""),
        delete_at: may_delete.then(|| format!("{here}/delete")),
        browser: Browser::new(full, FileTable { build: id, here, job: Some(job), asked: &asked, list: &list }),
    };
    Ok(head.page(&build.viewer, &name(&found.job), &view))
}

/// Coveralls' address of a job.
pub async fn page_by_id_alone(State(app): State<App>, viewer: Viewer, Path(job): Path<JobId>) -> Result<Redirect> {
    let id = stored::build_of(app.store.pool(), job).await?.ok_or(Error::NotFound("build"))?;
    VisibleBuild::check(&app, viewer, builds::by_id(app.store.pool(), id).await?).await?;
    Ok(Redirect::to(&links::build_page(id, &format!("jobs/{job}")).to_string()))
}

fn link(build: BuildId, job: &CountedJob) -> Link {
    links::build_page(build, &format!("jobs/{}", job.id))
}

impl JobTable<'_> {
    fn link(&self, job: &CountedJob) -> Link {
        link(self.build, job)
    }
}

fn name(job: &CountedJob) -> String {
    job.name.as_ref().or(job.flag.as_ref()).map_or_else(|| format!("Job {}", job.id), ToString::to_string)
}

fn ci_url(job: &CountedJob) -> Option<&str> {
    links::external(job.url.as_deref()?)
}
