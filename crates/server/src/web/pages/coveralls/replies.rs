//! Coveralls' `.json` replies.

use axum::response::{IntoResponse, Response};
use coverline_core::percent::Points;
use coverline_core::{JobId, Label};
use coverline_store::builds::{self, Build, Filter, FullBuild};
use coverline_store::outside_names;
use coverline_store::repos::Repo;
use serde_json::{Value, json};

use super::Asked;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::insights::OnBranch;
use crate::views::jobs::without_ignored;
use crate::web::input::Json;

const BUILDS_PER_PAGE: u32 = 10;
const FILES_PER_PAGE: usize = 100;
/// These keep the size of `source.json` in step with the report, whatever its lines are numbered.
const PLACES_ALWAYS_GIVEN: usize = 200_000;
const PLACES_PER_RELEVANT_LINE: usize = 50;

pub fn build(app: &App, full: &FullBuild) -> Response {
    Json(describe(app, &full.repo, &full.build)).into_response()
}

/// Scripts poll for `covered_percent`, so it is null until the build has been complete.
fn describe(app: &App, repo: &Repo, build: &Build) -> Value {
    let summary = build.summary.as_ref().filter(|_| build.completed);
    let (lines, branches) = (summary.map(|it| it.totals.lines), summary.map(|it| it.totals.branches));
    let badge = Link::to(format!("{}/repos{}/badge.svg", app.public_url, links::repo(repo)));
    json!({
        "id": build.id,
        "url": app.build_url(build.id),
        "repo_name": repo.path,
        "badge_url": badge.with_some("branch", build.branch.as_ref().filter(|_| build.pull_request.is_none())).to_string(),
        "branch": build.branch,
        "commit_sha": build.sha,
        "commit_message": build.message,
        "committer_name": build.committer.as_ref().or(build.author.as_ref()),
        "committer_email": build.committer_email,
        "covered_percent": build.imported_percent.or(summary.and_then(|it| it.headline().percent())),
        "coverage_change": summary.map(|it| it.delta().map_or(0.0, Points::as_f64)),
        "covered_lines": lines.map(|it| it.covered),
        "missed_lines": lines.map(|it| it.missed()),
        "relevant_lines": lines.map(|it| it.total),
        "covered_branches": branches.map(|it| it.covered),
        "missed_branches": branches.map(|it| it.missed()),
        "relevant_branches": branches.map(|it| it.total),
        "created_at": build.created_at,
        "updated_at": build.updated_at,
        "calculated_at": build.computed_at.filter(|_| build.completed),
    })
}

/// The branch's newest complete build or, with `page`, a page of builds.
pub async fn repo(app: &App, repo: &Repo, asked: Asked) -> Result<Response> {
    let Some(page) = asked.page else {
        let latest = OnBranch::new(app, repo, asked.branch).latest().await?;
        return Ok(Json(latest.map(|full| describe(app, repo, &full.build))).into_response());
    };
    let (pool, branch) = (app.store.pool(), asked.branch.as_ref());
    let skip = i64::from(page.get() - 1) * i64::from(BUILDS_PER_PAGE);
    let (before, total) = outside_names::place_in_list(pool, repo.id, branch, skip).await?;
    let builds = match before {
        Some(_) => builds::list(pool, repo.id, Filter { branch, before, ..Filter::default() }, BUILDS_PER_PAGE).await?,
        None => Vec::new(),
    };
    let builds: Vec<_> = builds.iter().map(|build| describe(app, repo, build)).collect();
    let pages = total.unsigned_abs().div_ceil(BUILDS_PER_PAGE.into());
    Ok(Json(json!({"page": page, "pages": pages, "total": total, "builds": builds})).into_response())
}

pub async fn job(app: &App, full: &FullBuild, id: JobId) -> Result<Response> {
    let jobs = app.store.current_jobs(full).await?;
    let (place, job) = (1..).zip(&jobs).find(|(_, job)| job.id == id).ok_or(Error::NotFound("job"))?;
    let job = without_ignored(app, full, job.clone()).await?;
    let number = full.build.number.as_ref().map_or_else(|| full.build.id.to_string(), Label::to_string);
    let reply = json!({
        "id": id,
        "repo_name": full.repo.path,
        "full_number": format!("{number}.{place}"),
        "timestamp": job.ran_at,
        "covered_percent": job.totals.headline(full.status.settings.measure()).percent(),
    });
    Ok(Json(reply).into_response())
}

pub async fn source_files(app: &App, full: &FullBuild, asked: &Asked) -> Result<Response> {
    let figures = full.figures.as_ref().ok_or(Error::NotFound("file in this build"))?;
    let listing = app.content(full.repo.id).listing(figures.listing).await?;
    let (page, mut pages) = (asked.page.map_or(1, |page| page.get()), listing.files().chunks(FILES_PER_PAGE));
    let total_pages = pages.len();
    let files = pages.nth(page as usize - 1).into_iter().flatten().map(|file| {
        let lines = file.totals.lines;
        json!({
            "name": file.path,
            "relevant_line_count": lines.total,
            "covered_line_count": lines.covered,
            "missed_line_count": lines.missed(),
            "covered_percent": lines.percent(),
        })
    });
    // Coveralls encodes the list in a string.
    let files = files.collect::<Value>().to_string();
    let total = listing.files().len();
    Ok(Json(json!({"current_page": page, "total_pages": total_pages, "total": total, "source_files": files}))
        .into_response())
}

/// The hits of each line, with null where a line is not relevant.
pub async fn source(app: &App, full: &FullBuild, path: &str) -> Result<Response> {
    let file = app.content(full.repo.id).measured_file(full, path).await?;
    let last = file.coverage.lines().last().map_or(0, |line| line.number as usize);
    if last > PLACES_ALWAYS_GIVEN.max(PLACES_PER_RELEVANT_LINE * file.coverage.lines().len()) {
        let instead = Link::to(format!("/api/v2/builds/{}/file", full.build.id)).with("path", path);
        return Err(Error::TooLarge(format!(
            "This reply has a place for every line up to {last}, and nearly all would be empty. Read {instead} instead."
        )));
    }
    let spread = move || {
        let mut hits = Vec::new();
        for line in file.coverage.lines() {
            hits.resize((line.number as usize).saturating_sub(1), None);
            hits.push(Some(line.hits));
        }
        Json(hits).into_response()
    };
    Ok(app.cpu.run_for_reader(spread).await)
}
