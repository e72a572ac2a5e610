//! Adding, reading, changing and deleting repositories.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::settings::Settings;
use coverline_core::{BranchName, RepoId};
use coverline_store::owners;
use coverline_store::repos::{self, Repo, Visibility};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::owners::OwnerBrief;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::forges::adding;
use crate::manage::{self, RepoChanges, VisibilityChange};
use crate::views::inherited::{InheritedKey, inherited_keys};
use crate::views::settings_file::SettingsFile;
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::input::Json;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(create_repo)).routes(routes!(rename_repo)).routes(routes!(
        get_repo,
        change_repo,
        delete_repo
    ))
}

#[derive(Serialize, ToSchema)]
struct RepoView {
    id: RepoId,
    forge: String,
    path: String,
    url: String,
    #[schema(value_type = String, pattern = "^(public|private)$")]
    visibility: Visibility,
    default_branch: Option<BranchName>,
    /// Those that hold it, the outermost first.
    owners: Vec<OwnerBrief>,
    /// With what it inherits, and without its settings file.
    settings: Settings,
    /// The keys of `settings` that come from an owner.
    inherited: BTreeMap<String, InheritedKey>,
    /// The `.coverline.toml` of the default branch's newest known commit, which wins over all but locked `settings`.
    settings_file: Option<SettingsFile>,
}

impl RepoView {
    async fn load(app: &App, repo: Repo) -> Result<Self> {
        let own = repos::settings(app.store.pool(), repo.id).await?;
        let inherited = owners::inherited(app.store.pool(), &repo.forge, &repo.path).await?;
        let (settings, inherited) = (inherited.resolve([&own]), inherited_keys(&inherited, &own));
        let settings_file = SettingsFile::read(repos::overrides(app.store.pool(), &repo).await?.file);
        let owners = owners::above(app.store.pool(), &repo.forge, &repo.path).await?;
        let owners = owners.into_iter().map(|owner| OwnerBrief::new(app, owner)).collect();
        let url = format!("{}/{}", app.public_url, repo.slug());
        let Repo { id, forge, path, visibility, default_branch, .. } = repo;
        Ok(Self { id, forge, path, url, visibility, default_branch, owners, settings, inherited, settings_file })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRepo {
    forge: String,
    path: String,
    /// One that a configured forge does not show as public is added as private.
    #[schema(value_type = String, pattern = "^(public|private)$")]
    visibility: Visibility,
    default_branch: Option<BranchName>,
}

#[derive(Serialize, ToSchema)]
struct CreatedRepo {
    #[serde(flatten)]
    repo: RepoView,
    /// Shown only this once.
    upload_token: String,
    /// Says so if the forge's account cannot post statuses to it.
    warnings: Vec<String>,
}

/// Add a repository
///
/// The administrator can add any, and a person those that they administer on their forge.
#[utoipa::path(post, path = "/api/v2/repos", request_body = NewRepo, responses((status = CREATED, body = CreatedRepo)))]
async fn create_repo(
    State(app): State<App>,
    viewer: Viewer,
    Json(new): Json<NewRepo>,
) -> Result<(StatusCode, Json<CreatedRepo>)> {
    let (repo, upload_token) =
        manage::add_repo(&app, &viewer, &new.forge, &new.path, new.visibility, new.default_branch.as_ref()).await?;
    let warnings = Vec::from_iter(adding::posting_warning(&app, &repo).await);
    Ok((StatusCode::CREATED, Json(CreatedRepo { repo: RepoView::load(&app, repo).await?, upload_token, warnings })))
}

/// Get a repository
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}", params(("repo_id" = i64, Path)), responses((status = OK, body = RepoView)))]
async fn get_repo(State(app): State<App>, repo: VisibleRepo) -> Result<Json<RepoView>> {
    Ok(Json(RepoView::load(&app, repo.item).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RepoPatch {
    /// Each key replaces that setting whole, and null restores the inherited value or the default.
    #[serde(default)]
    #[schema(value_type = Settings)]
    settings: Map<String, Value>,
    /// `public` is refused for a repository that its forge does not show as public, unless `public_anyway` is set.
    #[schema(value_type = Option<String>, pattern = "^(public|private)$")]
    visibility: Option<Visibility>,
    /// Confirms that `visibility` is to be `public` whatever the forge shows.
    #[serde(default)]
    public_anyway: bool,
    /// Null unsets it.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<BranchName>)]
    default_branch: Option<Option<BranchName>>,
}

/// Tells a null from a field that was left out.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// Change a repository's settings
#[utoipa::path(patch, path = "/api/v2/repos/{repo_id}", params(("repo_id" = i64, Path)), request_body = RepoPatch, responses((status = OK, body = RepoView)))]
async fn change_repo(
    State(app): State<App>,
    repo: ManagedRepo,
    Json(patch): Json<RepoPatch>,
) -> Result<Json<RepoView>> {
    let RepoPatch { settings, visibility, public_anyway, default_branch } = patch;
    manage::change_repo(&app, repo.item.id, RepoChanges { settings, default_branch }, repo.viewer.name()).await?;
    if let Some(visibility) = visibility {
        let change = match visibility {
            Visibility::Public if public_anyway => VisibilityChange::PublicAnyway,
            Visibility::Public => VisibilityChange::Public,
            Visibility::Private => VisibilityChange::Private,
        };
        manage::set_visibility(&app, &repo.item, change, repo.viewer.name()).await?;
    }
    let changed = repos::by_id(app.store.pool(), repo.item.id).await?.ok_or(Error::NotFound("repository"))?;
    Ok(Json(RepoView::load(&app, changed).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPath {
    path: String,
}

/// Rename a repository whose forge is not configured
///
/// Its old path goes on leading to it.
#[utoipa::path(put, path = "/api/v2/repos/{repo_id}/path", params(("repo_id" = i64, Path)), request_body = NewPath, responses((status = NO_CONTENT)))]
async fn rename_repo(State(app): State<App>, repo: ManagedRepo, Json(new): Json<NewPath>) -> Result<StatusCode> {
    manage::rename_repo(&app, repo.item.id, &new.path, repo.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a repository with all its builds and source
#[utoipa::path(delete, path = "/api/v2/repos/{repo_id}", params(("repo_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn delete_repo(State(app): State<App>, repo: ManagedRepo) -> Result<StatusCode> {
    manage::delete_repo(&app, repo.item.id, repo.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
