//! Who may upload to a repository, and the audit logs.

use axum::extract::State;
use coverline_core::{AuditId, Time};
use coverline_store::audit::{self, Action, Entry, Log};
use coverline_store::repos::Repo;
use coverline_store::upload_access;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::ci_jobs;
use crate::app::App;
use crate::app::error::Result;
use crate::manage;
use crate::web::access::{Administrator, ManagedRepo, SignedIn};
use crate::web::input::{Json, Query};
use crate::web::owner_access::ManagedOwner;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_upload_access, change_upload_access))
        .routes(routes!(rotate_upload_token))
        .routes(routes!(get_audit_log))
        .routes(routes!(rotate_owner_token))
        .routes(routes!(get_owner_audit_log))
        .routes(routes!(get_server_audit_log))
        .routes(routes!(get_account_audit_log))
}

#[derive(Serialize, ToSchema)]
struct UploadAccess {
    /// Whether a fork's pull request may upload with no token. It has no effect while the repository is private.
    fork_uploads: bool,
    /// The audience that a CI job asks its OIDC token for. Null unless the forge has an `oidc_issuer`.
    oidc_audience: Option<String>,
    /// The id on the forge to which OIDC tokens are bound, once it is known.
    forge_repo_id: Option<String>,
}

impl UploadAccess {
    async fn load(app: &App, repo: Repo) -> Result<Json<Self>> {
        let fork_uploads = upload_access::fork_uploads(app.store.pool(), repo.id).await?;
        let oidc_audience = ci_jobs::are_trusted(app, &repo).then(|| app.public_url.clone());
        Ok(Json(Self { fork_uploads, oidc_audience, forge_repo_id: repo.forge_repo_id }))
    }
}

/// Get the ways to upload with no stored secret
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/upload-access", params(("repo_id" = i64, Path)), responses((status = OK, body = UploadAccess)))]
async fn get_upload_access(State(app): State<App>, repo: ManagedRepo) -> Result<Json<UploadAccess>> {
    UploadAccess::load(&app, repo.item).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UploadAccessPatch {
    fork_uploads: bool,
}

/// Allow or refuse uploads from forks
#[utoipa::path(patch, path = "/api/v2/repos/{repo_id}/upload-access", params(("repo_id" = i64, Path)), request_body = UploadAccessPatch, responses((status = OK, body = UploadAccess)))]
async fn change_upload_access(
    State(app): State<App>,
    repo: ManagedRepo,
    Json(patch): Json<UploadAccessPatch>,
) -> Result<Json<UploadAccess>> {
    manage::set_fork_uploads(&app, &repo.item, patch.fork_uploads, repo.viewer.name()).await?;
    UploadAccess::load(&app, repo.item).await
}

#[derive(Serialize, ToSchema)]
struct NewUploadToken {
    /// Shown only this once.
    upload_token: String,
}

/// Replace the upload token. The old one stops working at once
#[utoipa::path(post, path = "/api/v2/repos/{repo_id}/upload-token", params(("repo_id" = i64, Path)), responses((status = OK, body = NewUploadToken)))]
async fn rotate_upload_token(State(app): State<App>, repo: ManagedRepo) -> Result<Json<NewUploadToken>> {
    Ok(Json(NewUploadToken {
        upload_token: manage::rotate_upload_token(&app, repo.item.id, repo.viewer.name()).await?,
    }))
}

/// Replace an owner's upload token. The old one stops working at once
#[utoipa::path(post, path = "/api/v2/owners/{owner_id}/upload-token", params(("owner_id" = i64, Path)), responses((status = OK, body = NewUploadToken)))]
async fn rotate_owner_token(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
) -> Result<Json<NewUploadToken>> {
    let upload_token = manage::rotate_owner_token(&app, granted.owner.id, granted.viewer.name()).await?;
    Ok(Json(NewUploadToken { upload_token }))
}

#[derive(Deserialize, IntoParams)]
struct AuditQuery {
    /// The `next` of the previous page.
    before: Option<AuditId>,
}

#[derive(Serialize, ToSchema)]
struct AuditEntry {
    id: AuditId,
    #[schema(value_type = String, format = DateTime)]
    at: Time,
    /// A login on the repository's forge, or `the administrator`.
    actor: String,
    /// `repo_added`, `setting_changed`, `visibility_changed`, `token_rotated`, `waived`, `waiver_withdrawn`,
    /// `webhook_added`, `webhook_deleted` or `job_deleted`.
    /// The server's log also has `repo_deleted`, `signed_in`, `signed_out_everywhere`, `grant_withdrawn`,
    /// `token_made`, `token_revoked`, `owner_added`, `owner_deleted` and `admin_request`. More may be added.
    #[schema(value_type = String)]
    action: Action,
    detail: String,
}

#[derive(Serialize, ToSchema)]
struct AuditLog {
    entries: Vec<AuditEntry>,
    /// Pass it as `before` for the next page. Null on the last.
    next: Option<AuditId>,
}

/// List what maintainers have done to a repository, newest first
#[utoipa::path(get, path = "/api/v2/repos/{repo_id}/audit", params(("repo_id" = i64, Path), AuditQuery), responses((status = OK, body = AuditLog)))]
async fn get_audit_log(
    State(app): State<App>,
    repo: ManagedRepo,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>> {
    read_log(&app, Log::Repo(repo.item.id), query).await
}

/// List what was done to an owner, newest first
#[utoipa::path(get, path = "/api/v2/owners/{owner_id}/audit", params(("owner_id" = i64, Path), AuditQuery), responses((status = OK, body = AuditLog)))]
async fn get_owner_audit_log(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>> {
    read_log(&app, Log::Owner(granted.owner.id), query).await
}

/// List what was done to the server and to accounts, newest first
#[utoipa::path(get, path = "/api/v2/admin/audit", params(AuditQuery), responses((status = OK, body = AuditLog)))]
async fn get_server_audit_log(
    State(app): State<App>,
    _: Administrator,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>> {
    read_log(&app, Log::Server, query).await
}

/// List what was done to the caller's account, newest first
#[utoipa::path(get, path = "/api/v2/account/audit", params(AuditQuery), responses((status = OK, body = AuditLog)))]
async fn get_account_audit_log(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Query(query): Query<AuditQuery>,
) -> Result<Json<AuditLog>> {
    read_log(&app, Log::Account(person.user.id), query).await
}

async fn read_log(app: &App, log: Log, query: AuditQuery) -> Result<Json<AuditLog>> {
    let page = audit::page(app.store.pool(), log, query.before).await?;
    let view = |Entry { id, at, actor, action, detail }| AuditEntry { id, at, actor, action, detail };
    Ok(Json(AuditLog { entries: page.entries.into_iter().map(view).collect(), next: page.next }))
}
