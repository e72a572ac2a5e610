//! Lists of repositories, branches and pull requests.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::{BranchName, Count, PullNumber, RepoId};
use coverline_store::lists::{self, Pull};
use coverline_store::repos::Visibility;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::manage;
use crate::views::build_view::BuildBrief;
use crate::views::insights::directory::{self, BranchQuery, Listed, PullQuery, RepoQuery};
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::input::{Json, Path, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_repos))
        .routes(routes!(list_branches, remove_branch))
        .routes(routes!(list_pulls))
        .routes(routes!(get_pull))
}

#[derive(Serialize, ToSchema)]
struct RepoList {
    repos: Vec<RepoBrief>,
    /// Pass it as `after` for the next page. Null on the last.
    next: Option<String>,
    /// True if there were too many private repositories to check them all. A search finds the rest.
    partial: bool,
}

#[derive(Serialize, ToSchema)]
struct RepoBrief {
    id: RepoId,
    forge: String,
    path: String,
    #[schema(value_type = String, pattern = "^(public|private)$")]
    visibility: Visibility,
    default_branch: Option<BranchName>,
    /// The default branch's newest complete build.
    latest_build: Option<BuildBrief>,
    /// The coverage of up to 20 builds that end with it, oldest first.
    recent_coverage: Vec<f64>,
}

/// List the repositories that the caller may see, by path
#[utoipa::path(get, path = "/api/v2/repos", params(RepoQuery), responses((status = OK, body = RepoList)))]
async fn list_repos(State(app): State<App>, viewer: Viewer, Query(query): Query<RepoQuery>) -> Result<Json<RepoList>> {
    let found = directory::repos(&app, &viewer, &query).await?;
    let brief = |Listed { repo, latest, recent }| RepoBrief {
        id: repo.id,
        forge: repo.forge,
        path: repo.path,
        visibility: repo.visibility,
        default_branch: repo.default_branch,
        latest_build: latest.map(|build| BuildBrief::new(&app, build)),
        recent_coverage: recent.iter().filter_map(|count| count.percent()).collect(),
    };
    Ok(Json(RepoList { repos: found.repos.into_iter().map(brief).collect(), next: found.next, partial: found.partial }))
}

#[derive(Serialize, ToSchema)]
struct BranchList {
    branches: Vec<BranchView>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct BranchView {
    name: BranchName,
    /// The newest that has been complete, or else the last uploaded.
    build: BuildBrief,
}

/// List a repository's branches, the most recently built first
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/branches", params(("repo_id" = i64, Path), BranchQuery), responses((status = OK, body = BranchList)))]
async fn list_branches(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(query): Query<BranchQuery>,
) -> Result<Json<BranchList>> {
    let (branches, next) = directory::branches(&app, repo.item.id, &query).await?;
    let views = branches.into_iter().map(|it| BranchView { name: it.name, build: BuildBrief::new(&app, it.build) });
    Ok(Json(BranchList { branches: views.collect(), next }))
}

#[derive(Deserialize, IntoParams)]
struct NamedBranch {
    name: BranchName,
}

/// Remove a branch that is gone, and keep its builds
#[utoipa::path(delete, path = "/api/v2/repos/{repo_id}/branches", params(("repo_id" = i64, Path), NamedBranch), responses((status = NO_CONTENT)))]
async fn remove_branch(
    State(app): State<App>,
    repo: ManagedRepo,
    Query(branch): Query<NamedBranch>,
) -> Result<StatusCode> {
    manage::remove_branch(&app, repo.item.id, &branch.name, repo.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct PullList {
    pull_requests: Vec<PullView>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<PullNumber>,
}

#[derive(Serialize, ToSchema)]
struct PullView {
    number: PullNumber,
    /// Known only from the forge.
    title: Option<String>,
    open: bool,
    target: Option<BranchName>,
    /// Its newest build's.
    patch: Option<Count>,
    /// The newest. The list of builds has the earlier ones.
    build: BuildBrief,
}

impl PullView {
    fn new(app: &App, Pull { number, title, is_open, build }: Pull) -> Self {
        let (target, patch) = (build.target.clone(), build.summary.as_ref().and_then(|summary| summary.patch));
        Self { number, title, open: is_open, target, patch, build: BuildBrief::new(app, build) }
    }
}

/// List a repository's open pull requests, the highest number first
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/pulls", params(("repo_id" = i64, Path), PullQuery), responses((status = OK, body = PullList)))]
async fn list_pulls(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(query): Query<PullQuery>,
) -> Result<Json<PullList>> {
    let (pulls, next) = directory::pulls(&app, repo.item.id, &query).await?;
    Ok(Json(PullList { pull_requests: pulls.into_iter().map(|pull| PullView::new(&app, pull)).collect(), next }))
}

/// Get a pull request
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/pulls/{number}", params(("repo_id" = i64, Path), ("number" = i64, Path)), responses((status = OK, body = PullView)))]
async fn get_pull(
    State(app): State<App>,
    repo: VisibleRepo,
    Path(ids): Path<(RepoId, PullNumber)>,
) -> Result<Json<PullView>> {
    let pull = lists::pull(app.store.pool(), repo.item.id, ids.1).await?.ok_or(Error::NotFound("pull request"))?;
    Ok(Json(PullView::new(&app, pull)))
}
