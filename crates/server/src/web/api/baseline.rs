//! What `coverline check` needs of a repository to judge a working tree as the server would.

use axum::extract::State;
use coverline_core::Sha;
use coverline_core::attachments::{self, AttachmentKind};
use coverline_core::compare::Flips;
use coverline_core::settings::Layer;
use coverline_core::wire::{Baseline, BaselineBuild, MAX_BASELINE_COMMITS};
use coverline_store::repos::{self, Repo};
use coverline_store::{builds, outside_names, owners};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::{Access, Reach, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::{check_name, plain_name};
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_baseline))
}

#[derive(Deserialize, IntoParams)]
struct BaselineQuery {
    /// `owner/name` or `forge/owner/name`. By default the token's repository.
    #[serde(default)]
    repo: String,
    /// Up to 150 whole commit ids with commas between them, the best base first.
    commits: String,
}

/// Get a repository's settings, and the build of the first of some commits that can be a base
#[utoipa::path(get, path = "/api/v2/baseline", params(BaselineQuery), responses((status = OK, body = Baseline)))]
async fn get_baseline(
    State(app): State<App>,
    viewer: Viewer,
    Query(query): Query<BaselineQuery>,
) -> Result<Json<Baseline>> {
    let name = plain_name(&query.repo);
    let repo = match find_repo(&app, &viewer, name).await {
        Err(Error::NotFound(_)) => return Ok(Json(before_first_upload(&app, &viewer, name).await?)),
        found => found?,
    };
    let db = app.store.pool();
    let commits: Vec<_> = query.commits.split(',').take(MAX_BASELINE_COMMITS).filter_map(Sha::parse).collect();
    let full = match outside_names::first_usable_build(db, repo.id, &commits).await? {
        Some(id) => builds::by_id(db, id).await?,
        None => None,
    };
    let mut build = None;
    if let Some((full, (sha, figures))) =
        full.as_ref().and_then(|full| Some((full, full.build.sha.clone().zip(full.figures.as_ref())?)))
    {
        build = Some(BaselineBuild {
            id: full.build.id,
            sha,
            flags: figures.parts.iter().filter_map(|part| part.flag.clone()).collect(),
            flips: Flips::clone(&*app.content(repo.id).flips(figures.flips).await?),
            peaks: figures.peaks.clone(),
            codeowners_dialect: app.codeowners_dialect(&repo),
            has_tests_by_line: attachments::of_kind(&figures.jobs, AttachmentKind::TestsByLine).next().is_some(),
        });
    }
    let inherited = owners::inherited(db, &repo.forge, &repo.path).await?;
    Ok(Json(Baseline { settings: repos::settings(db, repo.id).await?, inherited, build }))
}

/// An owner's settings judge the upload that adds a repository, so its token gets them before that.
async fn before_first_upload(app: &App, viewer: &Viewer, name: &str) -> Result<Baseline> {
    let missing = Error::NotFound("repository");
    let Viewer::Uploader(Reach::Owner(owner)) = viewer else { return Err(missing) };
    let path = owner.path_named(name).ok_or(missing)?;
    check_name(&owner.forge, path)?;
    let inherited = owners::inherited(app.store.pool(), &owner.forge, path).await?;
    Ok(Baseline { settings: Layer::default(), inherited, build: None })
}

async fn find_repo(app: &App, viewer: &Viewer, name: &str) -> Result<Repo> {
    let (db, missing) = (app.store.pool(), Error::NotFound("repository"));
    if let (Viewer::Uploader(Reach::Repo(own)) | Viewer::Reader(Reach::Repo(own)), "") = (viewer, name) {
        return repos::by_id(db, *own).await?.ok_or(missing);
    }
    let forges = outside_names::forges_with(db, name).await?;
    for (forge, path) in name.split_once('/').into_iter().chain(forges.iter().map(|forge| (forge.as_str(), name))) {
        if let Some(repo) = repos::by_name(db, forge, path).await?
            && viewer.access(app, &repo).await? >= Access::Verdicts
        {
            return Ok(repo);
        }
    }
    Err(missing)
}
