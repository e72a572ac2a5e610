//! Adding, reading, changing and deleting owners.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::gates::Scope;
use coverline_core::settings::Settings;
use coverline_core::{Count, OwnerId, RepoId, Team, Time, Totals};
use coverline_store::owners::{self, Owner};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::Viewer;
use crate::app::error::Result;
use crate::app::paging::{Paging, page_of};
use crate::app::query::blank_as_none;
use crate::app::{App, links};
use crate::manage::{self, OwnerChanges};
use crate::views::build_view::BuildBrief;
use crate::views::inherited::{InheritedKey, inherited_keys};
use crate::views::owner::{OwnerStanding, RepoStanding};
use crate::views::owner_teams::TeamStanding;
use crate::views::owner_trend::{OwnerPoint, OwnerRange};
use crate::web::access::Administrator;
use crate::web::input::{Json, Query};
use crate::web::owner_access::{ManagedOwner, VisibleOwner};

const PAGE: usize = 2000;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_owners, create_owner))
        .routes(routes!(get_owner, change_owner, delete_owner))
        .routes(routes!(get_owner_settings))
        .routes(routes!(get_owner_trend))
}

#[derive(Serialize, ToSchema)]
pub(super) struct OwnerBrief {
    id: OwnerId,
    forge: String,
    path: String,
    url: String,
}

impl OwnerBrief {
    pub(super) fn new(app: &App, owner: Owner) -> Self {
        let url = format!("{}{}", app.public_url, links::owner(&owner));
        Self { id: owner.id, forge: owner.forge, path: owner.path, url }
    }
}

#[derive(Serialize, ToSchema)]
struct OwnerList {
    owners: Vec<OwnerBrief>,
}

/// List the owners, for the administrator
#[utoipa::path(get, path = "/api/v2/owners", responses((status = OK, body = OwnerList)))]
async fn list_owners(State(app): State<App>, _: Administrator) -> Result<Json<OwnerList>> {
    let owners = owners::all(app.store.pool()).await?;
    Ok(Json(OwnerList { owners: owners.into_iter().map(|owner| OwnerBrief::new(&app, owner)).collect() }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewOwner {
    forge: String,
    /// A leading part of repositories' paths, such as `acme` or `acme/web`.
    path: String,
}

#[derive(Serialize, ToSchema)]
struct CreatedOwner {
    #[serde(flatten)]
    owner: OwnerBrief,
    /// Shown only this once. It uploads to every repository under the owner, and adds a missing one as private.
    upload_token: String,
}

/// Add an owner, as the administrator
#[utoipa::path(post, path = "/api/v2/owners", request_body = NewOwner, responses((status = CREATED, body = CreatedOwner)))]
async fn create_owner(
    State(app): State<App>,
    _: Administrator,
    Json(new): Json<NewOwner>,
) -> Result<(StatusCode, Json<CreatedOwner>)> {
    let (owner, upload_token) = manage::add_owner(&app, &new.forge, &new.path, Viewer::Administrator.name()).await?;
    Ok((StatusCode::CREATED, Json(CreatedOwner { owner: OwnerBrief::new(&app, owner), upload_token })))
}

#[derive(Deserialize, IntoParams)]
struct OwnerQuery {
    /// Of `repos`, from 1.
    #[param(value_type = Option<usize>)]
    page: Option<NonZeroUsize>,
}

#[derive(Serialize, ToSchema)]
struct OwnerView {
    #[serde(flatten)]
    owner: OwnerBrief,
    coverage: Option<f64>,
    #[serde(flatten)]
    totals: Totals,
    /// By need: those whose default branch fails first, then by missed lines. A page has 2,000.
    repos: Vec<OwnerRepo>,
    paging: Paging,
    /// From `CODEOWNERS`, over the repositories of every page.
    teams: BTreeMap<Team, OwnerTeam>,
    /// True if the forge has not yet been asked about every private repository. Asking again counts more of them.
    partial: bool,
}

#[derive(Serialize, ToSchema)]
struct OwnerTeam {
    /// How many have the team.
    repos: u64,
    coverage: Option<f64>,
    #[serde(flatten)]
    totals: Totals,
}

impl From<TeamStanding> for OwnerTeam {
    fn from(TeamStanding { repos, totals, coverage }: TeamStanding) -> Self {
        Self { repos, coverage: coverage.percent(), totals }
    }
}

#[derive(Serialize, ToSchema)]
struct OwnerRepo {
    id: RepoId,
    path: String,
    coverage: Option<f64>,
    lines: Count,
    /// The newest complete build of its default branch.
    latest_build: Option<BuildBrief>,
}

/// Get an owner's totals and repositories, from the default branches that the caller may see
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}", params(("owner_id" = i64, Path), OwnerQuery), responses((status = OK, body = OwnerView)))]
async fn get_owner(
    State(app): State<App>,
    granted: VisibleOwner,
    Query(query): Query<OwnerQuery>,
) -> Result<Json<OwnerView>> {
    let standing = OwnerStanding::load(&app, &granted.visible.repos).await?;
    let teams = standing.teams().into_iter().map(|(name, team)| (name.clone(), team.into())).collect();
    let (repos, paging) = page_of(standing.repos, query.page, PAGE);
    let view = |standing: RepoStanding| OwnerRepo {
        id: standing.repo.id,
        coverage: standing.summary().and_then(|summary| summary.headline().percent()),
        lines: standing.summary().map(|summary| summary.totals.lines).unwrap_or_default(),
        path: standing.repo.path,
        latest_build: standing.latest.map(|build| BuildBrief::new(&app, build)),
    };
    Ok(Json(OwnerView {
        owner: OwnerBrief::new(&app, granted.owner),
        coverage: standing.coverage.percent(),
        totals: standing.totals,
        repos: repos.into_iter().map(view).collect(),
        paging,
        teams,
        partial: granted.visible.partial,
    }))
}

#[derive(Deserialize, IntoParams)]
struct OwnerTrendQuery {
    #[serde(default)]
    #[param(inline)]
    range: OwnerRange,
    /// Count only the files of this team.
    #[serde(default, deserialize_with = "blank_as_none")]
    team: Option<Team>,
}

#[derive(Serialize, ToSchema)]
struct OwnerTrend {
    /// Oldest first, at equal distances. The last is now.
    points: Vec<OwnerTrendPoint>,
}

#[derive(Serialize, ToSchema)]
struct OwnerTrendPoint {
    #[schema(value_type = String, format = DateTime)]
    at: Time,
    /// How many repositories had a build by then.
    repos: u64,
    coverage: Option<f64>,
    #[serde(flatten)]
    count: Count,
}

/// Get an owner's coverage over time, from the default branches that the caller may see
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}/trend", params(("owner_id" = i64, Path), OwnerTrendQuery), responses((status = OK, body = OwnerTrend)))]
async fn get_owner_trend(
    State(app): State<App>,
    granted: VisibleOwner,
    Query(query): Query<OwnerTrendQuery>,
) -> Result<Json<OwnerTrend>> {
    let scope = query.team.map_or(Scope::Build, Scope::Team);
    let points = OwnerStanding::load(&app, &granted.visible.repos).await?.trend(&app, &scope, query.range).await?;
    let view = |OwnerPoint { at, repos, coverage }| OwnerTrendPoint {
        at,
        repos,
        coverage: coverage.percent(),
        count: coverage,
    };
    Ok(Json(OwnerTrend { points: points.into_iter().map(view).collect() }))
}

#[derive(Serialize, ToSchema)]
struct OwnerSettingsView {
    /// With what it inherits from the owners above it.
    settings: Settings,
    /// The keys that it has locked.
    locked: BTreeSet<String>,
    /// The keys of `settings` that come from an owner above it.
    inherited: BTreeMap<String, InheritedKey>,
}

impl OwnerSettingsView {
    async fn load(app: &App, owner: &Owner) -> Result<Json<Self>> {
        let own = owners::settings(app.store.pool(), owner).await?;
        let above = owners::inherited(app.store.pool(), &owner.forge, &owner.path).await?;
        let (settings, inherited) = (above.resolve([&own.settings]), inherited_keys(&above, &own.settings));
        Ok(Json(Self { settings, locked: own.locked, inherited }))
    }
}

/// Get an owner's settings
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}/settings", params(("owner_id" = i64, Path)), responses((status = OK, body = OwnerSettingsView)))]
async fn get_owner_settings(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
) -> Result<Json<OwnerSettingsView>> {
    OwnerSettingsView::load(&app, &granted.owner).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OwnerPatch {
    /// Each key replaces that setting whole, and null takes the choice back.
    #[serde(default)]
    #[schema(value_type = Settings)]
    settings: Map<String, Value>,
    /// Replaces the keys that no repository, settings file or owner below this one can change.
    locked: Option<BTreeSet<String>>,
}

/// Change an owner's settings
///
/// Its repositories' current builds are judged again in the background.
#[utoipa::path(patch, path = "/api/v2/owners/{owner_id}", params(("owner_id" = i64, Path)), request_body = OwnerPatch, responses((status = OK, body = OwnerSettingsView)))]
async fn change_owner(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Json(OwnerPatch { settings, locked }): Json<OwnerPatch>,
) -> Result<Json<OwnerSettingsView>> {
    manage::change_owner(&app, &granted.owner, OwnerChanges { settings, locked }, granted.viewer.name()).await?;
    OwnerSettingsView::load(&app, &granted.owner).await
}

/// Delete an owner with its settings and tokens. Its repositories stay
#[utoipa::path(delete, path = "/api/v2/owners/{owner_id}", params(("owner_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn delete_owner(State(app): State<App>, ManagedOwner(granted): ManagedOwner) -> Result<StatusCode> {
    manage::delete_owner(&app, granted.owner.id, granted.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
