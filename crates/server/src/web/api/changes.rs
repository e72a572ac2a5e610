//! How a build differs from its base, or from any other build, file by file.

use axum::extract::State;
use coverline_core::judge::Difference;
use coverline_core::life::Expiry;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::views::build_view::BuildBrief;
use crate::views::changes::{Changes, Extent, Pair, Section, Selection};
use crate::web::access::{VisibleBuild, VisibleRepo};
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_changes)).routes(routes!(compare_builds))
}

/// List the files that differ from the base, with excerpts of the diff
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/changes", params(("build_id" = i64, Path), Selection), responses((status = OK, body = Section)))]
async fn list_changes(
    State(app): State<App>,
    build: VisibleBuild,
    Query(selection): Query<Selection>,
) -> Result<Json<Section>> {
    Error::if_expired(&build.item.build, Expiry::Lines)?;
    let changes =
        Changes::of_build(&app, &build.item).await?.ok_or(Error::NotFound("comparison, as the build has no base"))?;
    let changes = changes.narrowed_to(selection.check.as_deref()).await?;
    Ok(Json(changes.section(selection.show, Extent::page(selection.page)).await?))
}

#[derive(Deserialize, IntoParams)]
struct PairQuery {
    /// A branch, a commit, a run's number, a pull request as `#3` or by its branch, a build as `builds/12`, or the
    /// address of one of those.
    base: String,
    /// The same.
    head: String,
}

#[derive(Serialize, ToSchema)]
struct PairView {
    base: BuildBrief,
    head: BuildBrief,
    comparison: Difference,
    #[serde(flatten)]
    section: Section,
}

/// Compare any two builds, commits or branches
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/compare", params(("repo_id" = i64, Path), PairQuery, Selection), responses((status = OK, body = PairView)))]
async fn compare_builds(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(names): Query<PairQuery>,
    Query(selection): Query<Selection>,
) -> Result<Json<PairView>> {
    let pair = Pair::named(&app, &repo.item, &names.base, &names.head).await?;
    let changes = pair.changes(&app, &repo.viewer).await?;
    let section = changes.section(selection.show, Extent::page(selection.page)).await?;
    let comparison = changes.difference;
    let [base, head] = [pair.base, pair.head].map(|full| BuildBrief::new(&app, full.build));
    Ok(Json(PairView { base, head, comparison, section }))
}
