//! The read-only tokens of a repository or an owner.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::{ReadTokenId, Time};
use coverline_store::RepoOrOwner;
use coverline_store::read_tokens::{self, ReadToken};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::manage;
use crate::web::access::ManagedRepo;
use crate::web::input::{Json, Path};
use crate::web::owner_access::ManagedOwner;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_repo_read_tokens, make_repo_read_token))
        .routes(routes!(revoke_repo_read_token))
        .routes(routes!(list_owner_read_tokens, make_owner_read_token))
        .routes(routes!(revoke_owner_read_token))
}

#[derive(Serialize, ToSchema)]
struct ReadTokenView {
    id: ReadTokenId,
    name: String,
    #[schema(value_type = String, format = DateTime)]
    created_at: Time,
}

impl From<ReadToken> for ReadTokenView {
    fn from(ReadToken { id, name, created_at }: ReadToken) -> Self {
        Self { id, name, created_at }
    }
}

#[derive(Serialize, ToSchema)]
struct ReadTokenList {
    tokens: Vec<ReadTokenView>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewReadToken {
    /// What it is for.
    name: String,
}

#[derive(Serialize, ToSchema)]
struct CreatedReadToken {
    #[serde(flatten)]
    record: ReadTokenView,
    /// Shown only this once.
    token: String,
}

#[derive(Deserialize)]
struct NamedToken {
    token_id: ReadTokenId,
}

async fn list(app: &App, of: RepoOrOwner) -> Result<Json<ReadTokenList>> {
    let tokens = read_tokens::list(app.store.pool(), of).await?;
    Ok(Json(ReadTokenList { tokens: tokens.into_iter().map(Into::into).collect() }))
}

async fn make(app: &App, of: RepoOrOwner, name: &str, viewer: &Viewer) -> Result<(StatusCode, Json<CreatedReadToken>)> {
    let (record, token) = manage::make_read_token(app, of, name, viewer.name()).await?;
    Ok((StatusCode::CREATED, Json(CreatedReadToken { record: record.into(), token })))
}

/// List a repository's read-only tokens, newest first
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/read-tokens", params(("repo_id" = i64, Path)), responses((status = OK, body = ReadTokenList)))]
async fn list_repo_read_tokens(State(app): State<App>, granted: ManagedRepo) -> Result<Json<ReadTokenList>> {
    list(&app, RepoOrOwner::Repo(granted.item.id)).await
}

/// Make a token that reads a repository and changes nothing
#[utoipa::path(post, path = "/api/v2/repos/{repo_id}/read-tokens", params(("repo_id" = i64, Path)), request_body = NewReadToken, responses((status = CREATED, body = CreatedReadToken)))]
async fn make_repo_read_token(
    State(app): State<App>,
    granted: ManagedRepo,
    Json(new): Json<NewReadToken>,
) -> Result<(StatusCode, Json<CreatedReadToken>)> {
    make(&app, RepoOrOwner::Repo(granted.item.id), &new.name, &granted.viewer).await
}

/// Revoke a repository's read-only token
#[utoipa::path(delete, path = "/api/v2/repos/{repo_id}/read-tokens/{token_id}", params(("repo_id" = i64, Path), ("token_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn revoke_repo_read_token(
    State(app): State<App>,
    granted: ManagedRepo,
    Path(named): Path<NamedToken>,
) -> Result<StatusCode> {
    manage::revoke_read_token(&app, RepoOrOwner::Repo(granted.item.id), named.token_id, granted.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List an owner's read-only tokens, newest first
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}/read-tokens", params(("owner_id" = i64, Path)), responses((status = OK, body = ReadTokenList)))]
async fn list_owner_read_tokens(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
) -> Result<Json<ReadTokenList>> {
    list(&app, RepoOrOwner::Owner(granted.owner.id)).await
}

/// Make a token that reads an owner's repositories and changes nothing
#[utoipa::path(post, path = "/api/v2/owners/{owner_id}/read-tokens", params(("owner_id" = i64, Path)), request_body = NewReadToken, responses((status = CREATED, body = CreatedReadToken)))]
async fn make_owner_read_token(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Json(new): Json<NewReadToken>,
) -> Result<(StatusCode, Json<CreatedReadToken>)> {
    make(&app, RepoOrOwner::Owner(granted.owner.id), &new.name, &granted.viewer).await
}

/// Revoke an owner's read-only token
#[utoipa::path(delete, path = "/api/v2/owners/{owner_id}/read-tokens/{token_id}", params(("owner_id" = i64, Path), ("token_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn revoke_owner_read_token(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Path(named): Path<NamedToken>,
) -> Result<StatusCode> {
    manage::revoke_read_token(&app, RepoOrOwner::Owner(granted.owner.id), named.token_id, granted.viewer.name())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
