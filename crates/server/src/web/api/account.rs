//! The caller's own account and personal tokens.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::{PersonalTokenId, Time};
use coverline_store::personal_tokens::{PersonalToken, of_user};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::own_repos::{self, OwnRepository};
use crate::accounts::{Viewer, personal_tokens, sessions};
use crate::app::App;
use crate::app::error::Result;
use crate::web::access::SignedIn;
use crate::web::input::{Json, Path};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_account))
        .routes(routes!(list_own_repositories))
        .routes(routes!(create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(sign_out_everywhere))
}

#[derive(Serialize, ToSchema)]
struct PersonalTokenView {
    id: PersonalTokenId,
    name: String,
    #[schema(value_type = String, format = DateTime)]
    created_at: Time,
}

impl From<PersonalToken> for PersonalTokenView {
    fn from(PersonalToken { id, name, created_at }: PersonalToken) -> Self {
        Self { id, name, created_at }
    }
}

#[derive(Serialize, ToSchema)]
struct AccountView {
    forge: String,
    login: String,
    tokens: Vec<PersonalTokenView>,
}

/// Get the caller's account, with their personal tokens
#[utoipa::path(get, path = "/api/v2/account", responses((status = OK, body = AccountView)))]
async fn get_account(State(app): State<App>, SignedIn(person): SignedIn) -> Result<Json<AccountView>> {
    let user = &person.user;
    let tokens = of_user(app.store.pool(), user.id).await?.into_iter().map(Into::into).collect();
    Ok(Json(AccountView { forge: user.forge.clone(), login: user.login.clone(), tokens }))
}

#[derive(Serialize, ToSchema)]
struct OwnRepositories {
    repos: Vec<OwnRepository>,
}

/// List the repositories that the caller administers on their forge, and so can add
#[utoipa::path(get, path = "/api/v2/account/repos", responses((status = OK, body = OwnRepositories)))]
async fn list_own_repositories(State(app): State<App>, SignedIn(person): SignedIn) -> Result<Json<OwnRepositories>> {
    Ok(Json(OwnRepositories { repos: own_repos::list(&app, &person).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPersonalToken {
    /// What it is for.
    name: String,
}

#[derive(Serialize, ToSchema)]
struct CreatedPersonalToken {
    #[serde(flatten)]
    record: PersonalTokenView,
    /// Shown only this once.
    token: String,
}

/// Make a personal token
#[utoipa::path(post, path = "/api/v2/account/tokens", request_body = NewPersonalToken, responses((status = CREATED, body = CreatedPersonalToken)))]
async fn create_token(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Json(new): Json<NewPersonalToken>,
) -> Result<(StatusCode, Json<CreatedPersonalToken>)> {
    let (record, token) = personal_tokens::create(&app, &person, &new.name).await?;
    Ok((StatusCode::CREATED, Json(CreatedPersonalToken { record: record.into(), token })))
}

/// Revoke a personal token
#[utoipa::path(delete, path = "/api/v2/account/tokens/{token_id}", params(("token_id" = i64, Path)), responses((status = NO_CONTENT)))]
async fn revoke_token(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Path(id): Path<PersonalTokenId>,
) -> Result<StatusCode> {
    personal_tokens::revoke(&app, &person, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// End all of the caller's sessions in browsers. Tokens go on working
#[utoipa::path(delete, path = "/api/v2/account/sessions", responses((status = NO_CONTENT)))]
async fn sign_out_everywhere(State(app): State<App>, viewer: Viewer) -> Result<StatusCode> {
    sessions::end_all(&app, &viewer).await?;
    Ok(StatusCode::NO_CONTENT)
}
