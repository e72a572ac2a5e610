//! Coveralls' addresses, so that links and scripts keep working after a change of host.
//!
//! They overlap with the pages' own (a repository may be named `package.json`), so they get only what no page answers.

mod replies;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::{BranchName, BuildId, JobId, Sha};
use coverline_store::builds::{self, FullBuild};
use coverline_store::outside_names;
use coverline_store::repos::{self, Repo};
use serde::Deserialize;

use crate::accounts::Viewer;
use crate::app::error::{Error, Result};
use crate::app::query::sought_branch;
use crate::app::{App, links};
use crate::web::access::{VisibleBuild, VisibleRepo};
use crate::web::input::Query;

/// How many builds of one commit, in forks and mirrors, are tried for one that the viewer may see.
const CANDIDATES: u32 = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    #[serde(deserialize_with = "sought_branch")]
    branch: Option<BranchName>,
    page: Option<std::num::NonZeroU32>,
    filename: String,
    /// Tells apart the repositories that have the same commit.
    repo_name: Option<String>,
}

pub async fn after_pages(State(app): State<App>, request: Request, next: Next) -> Response {
    if !request.method().is_safe() || !may_be_theirs(request.uri().path()) {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let response = next.run(Request::from_parts(parts.clone(), body)).await;
    if response.status() != StatusCode::NOT_FOUND {
        return response;
    }
    answer(&app, parts).await.into_response()
}

fn may_be_theirs(path: &str) -> bool {
    let names_commit = |rest: &str| rest.split('/').next().is_some_and(|name| name.len() >= 40);
    (path.ends_with(".json") && !path.starts_with("/api/"))
        || ["/jobs/", "/r/"].iter().any(|start| path.starts_with(start))
        || path.strip_prefix("/builds/").is_some_and(names_commit)
}

async fn answer(app: &App, mut parts: Parts) -> Result<Response> {
    let viewer = Viewer::from_request_parts(&mut parts, app).await?;
    let Query(asked) = Query::<Asked>::from_request_parts(&mut parts, app).await?;
    let lookup = Lookup { app, viewer };
    let path = parts.uri.path().trim_matches('/');
    let (path, wants_json) = path.strip_suffix(".json").map_or((path, false), |path| (path, true));
    let moved = |page: links::Link| {
        let query = parts.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Redirect::temporary(&format!("{page}{query}")).into_response())
    };
    match path.split_once('/').ok_or(Error::NotFound("page"))? {
        ("builds", rest) => {
            let (name, page) = rest.split_once('/').unwrap_or((rest, ""));
            let full = lookup.build(name, asked.repo_name.as_deref()).await?;
            match (page, wants_json) {
                ("", true) => Ok(replies::build(app, &full)),
                ("source_files", true) => replies::source_files(app, &full, &asked).await,
                ("source", true) => replies::source(app, &full, &asked.filename).await,
                (_, true) => Err(Error::NotFound("page")),
                ("", false) => moved(links::build(full.build.id)),
                (page, false) => moved(links::build_page(full.build.id, page)),
            }
        }
        ("jobs", id) => {
            let (full, job) = lookup.job(id).await?;
            match wants_json {
                true => replies::job(app, &full, job).await,
                false => moved(links::build_page(full.build.id, &format!("jobs/{job}"))),
            }
        }
        (forge, path) => match (lookup.repo(forge, path).await?, wants_json) {
            (repo, true) => replies::repo(app, &repo, asked).await,
            (repo, false) if forge == "r" => moved(links::repo(&repo)),
            (_, false) => Err(Error::NotFound("page")),
        },
    }
}

struct Lookup<'a> {
    app: &'a App,
    viewer: Viewer,
}

impl Lookup<'_> {
    /// By its id or its commit.
    async fn build(&self, name: &str, repo_name: Option<&str>) -> Result<FullBuild> {
        let ids = match (name.parse(), Sha::parse(name)) {
            (Ok(id), _) if name.len() < 40 => vec![BuildId(id)],
            (_, Some(sha)) => outside_names::builds_of_commit(self.app.store.pool(), &sha, CANDIDATES).await?,
            _ => Vec::new(),
        };
        for id in ids {
            let found = self.visible_build(id).await?;
            if let Some(full) = found.filter(|it| repo_name.is_none_or(|name| it.repo.path.eq_ignore_ascii_case(name)))
            {
                return Ok(full);
            }
        }
        Err(Error::NotFound("build"))
    }

    async fn job(&self, id: &str) -> Result<(FullBuild, JobId)> {
        let missing = || Error::NotFound("job");
        let job = JobId(id.parse().map_err(|_| missing())?);
        let build = outside_names::build_of_job(self.app.store.pool(), job).await?.ok_or_else(missing)?;
        Ok((self.visible_build(build).await?.ok_or_else(missing)?, job))
    }

    async fn visible_build(&self, id: BuildId) -> Result<Option<FullBuild>> {
        let full = builds::by_id(self.app.store.pool(), id).await?;
        Ok(unless_hidden(VisibleBuild::check(self.app, self.viewer.clone(), full).await)?.map(|granted| granted.item))
    }

    /// Older addresses have `r` in the place of the forge.
    async fn repo(&self, forge: &str, path: &str) -> Result<Repo> {
        let pool = self.app.store.pool();
        let others = if forge == "r" { outside_names::forges_with(pool, path).await? } else { Vec::new() };
        for forge in std::iter::once(forge).chain(others.iter().map(String::as_str)) {
            let repo = repos::by_name(pool, forge, path).await?;
            if let Some(granted) = unless_hidden(VisibleRepo::check(self.app, self.viewer.clone(), repo).await)? {
                return Ok(granted.item);
            }
        }
        Err(Error::NotFound("repository"))
    }
}

fn unless_hidden<T>(checked: Result<T>) -> Result<Option<T>> {
    match checked {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}
