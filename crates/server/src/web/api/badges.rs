//! The token that opens a private repository's badge.

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::manage;
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::badge::token;
use crate::web::input::Json;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_badge_token, replace_badge_token))
}

#[derive(Serialize, ToSchema)]
struct BadgeToken {
    /// The badge's `t` parameter. Null for a public repository, which needs none.
    badge_token: Option<String>,
}

/// Get the badge token
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/badge-token", params(("repo_id" = i64, Path)), responses((status = OK, body = BadgeToken)))]
async fn get_badge_token(State(app): State<App>, repo: VisibleRepo) -> Result<Json<BadgeToken>> {
    Ok(Json(BadgeToken { badge_token: token::of(&app, &repo.item).await? }))
}

/// Replace the badge token
#[utoipa::path(post, path = "/api/v2/repos/{repo_id}/badge-token", params(("repo_id" = i64, Path)), responses((status = OK, body = BadgeToken)))]
async fn replace_badge_token(State(app): State<App>, repo: ManagedRepo) -> Result<Json<BadgeToken>> {
    manage::rotate_badge_token(&app, repo.item.id, repo.viewer.name()).await?;
    Ok(Json(BadgeToken { badge_token: token::of(&app, &repo.item).await? }))
}
