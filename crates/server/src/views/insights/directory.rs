//! The lists of repositories, branches and pull requests, a page at a time.

use coverline_core::gates::Scope;
use coverline_core::series::{Metric, Series};
use coverline_core::{Count, PullNumber, RepoId};
use coverline_store::builds::Build;
use coverline_store::lists::{self, Branch, Pull, Pulls, RepoFilter};
use coverline_store::repos::Repo;
use futures_util::future::try_join_all;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{OnBranch, cut_page};
use crate::accounts::{Access, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::forges::privacy;

const PAGE: u32 = 30;
const SPARKLINE_BUILDS: usize = 20;
/// Each private repository may take a question to the forge, so one page passes over no more than this many.
const MAX_HIDDEN: usize = 300;

#[derive(Deserialize, IntoParams)]
pub struct RepoQuery {
    /// Any part of `forge/path`.
    #[serde(default)]
    pub q: String,
    /// The `next` of the previous page.
    #[serde(default)]
    pub after: String,
}

pub struct Listed {
    pub repo: Repo,
    /// The newest complete build of its default branch.
    pub latest: Option<Build>,
    /// The coverage of the builds that led to it, oldest first.
    pub recent: Vec<Count>,
}

pub struct Repos {
    pub repos: Vec<Listed>,
    pub next: Option<String>,
    /// Whether private repositories were left unchecked, which a search would find.
    pub partial: bool,
}

pub async fn repos(app: &App, viewer: &Viewer, query: &RepoQuery) -> Result<Repos> {
    let (mut visible, partial) = visible(app, viewer, query).await?;
    let next = cut_page(&mut visible, PAGE).map(Repo::slug);
    let ids: Vec<_> = visible.iter().map(|repo| repo.id).collect();
    let (mut latest, mut listed) = (lists::latest_builds(app.store.pool(), &ids).await?, Vec::new());
    let coverage = Series { scope: Scope::Build, metric: Metric::Coverage };
    for repo in visible {
        let latest = latest.extract_if(.., |build| build.repo_id == repo.id).next();
        let recent = OnBranch::new(app, &repo, None).recent_with_imports(&coverage, SPARKLINE_BUILDS).await?;
        listed.push(Listed { repo, latest, recent: recent.into_iter().rev().map(|(_, count)| count).collect() });
    }
    Ok(Repos { repos: listed, next, partial })
}

/// More than a page if there is more, and whether the search among private ones was cut short.
async fn visible(app: &App, viewer: &Viewer, query: &RepoQuery) -> Result<(Vec<Repo>, bool)> {
    let is_signed_in = !matches!(viewer, Viewer::Stranger | Viewer::Uploader(_));
    let (mut visible, mut hidden, mut after) = (Vec::new(), 0, query.after.clone());
    loop {
        let partial = hidden >= MAX_HIDDEN;
        let filter = RepoFilter { search: query.q.trim(), after: &after, with_private: is_signed_in && !partial };
        let mut batch = lists::repos(app.store.pool(), filter, PAGE + 1).await?;
        let last = batch.get(PAGE as usize).map(Repo::slug);
        let mut readable = try_join_all(batch.iter().map(|repo| may_read(app, viewer, repo))).await?.into_iter();
        hidden += batch.extract_if(.., |_| readable.next() != Some(true)).count();
        visible.append(&mut batch);
        match last {
            Some(last) if visible.len() <= PAGE as usize => after = last,
            _ => return Ok((visible, partial)),
        }
    }
}

async fn may_read(app: &App, viewer: &Viewer, repo: &Repo) -> Result<bool> {
    Ok(privacy::is_listed(app, repo) || viewer.access(app, repo).await? >= Access::Read)
}

#[derive(Deserialize, IntoParams)]
pub struct BranchQuery {
    /// Any part of the name.
    #[serde(default)]
    pub q: String,
    /// The `next` of the previous page.
    pub before: Option<String>,
}

/// A page of branches, and where the next begins.
pub async fn branches(app: &App, repo: RepoId, query: &BranchQuery) -> Result<(Vec<Branch>, Option<String>)> {
    let before = query.before.as_deref().map(|before| {
        let place = before.split_once('.').and_then(|(activity, name)| Some((activity.parse().ok()?, name)));
        place.ok_or_else(|| Error::Invalid("`before` must be the `next` of the previous page.".to_owned()))
    });
    let mut branches = lists::branches(app.store.pool(), repo, query.q.trim(), before.transpose()?, PAGE + 1).await?;
    let next = cut_page(&mut branches, PAGE).map(|last| format!("{}.{}", last.activity, last.name));
    Ok((branches, next))
}

#[derive(Deserialize, IntoParams)]
pub struct PullQuery {
    /// With those that are closed, or have had no build for 30 days.
    #[serde(default)]
    pub all: bool,
    /// The `next` of the previous page.
    pub before: Option<PullNumber>,
}

/// A page of pull requests, and where the next begins.
pub async fn pulls(app: &App, repo: RepoId, query: &PullQuery) -> Result<(Vec<Pull>, Option<PullNumber>)> {
    let which = if query.all { Pulls::All } else { Pulls::Open };
    let mut pulls = lists::pulls(app.store.pool(), repo, which, query.before, PAGE + 1).await?;
    let next = cut_page(&mut pulls, PAGE).map(|last| last.number);
    Ok((pulls, next))
}
