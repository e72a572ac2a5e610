//! A build's deliveries to its forge, and the forges' webhooks.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::forges::progress::{self, Deliveries};
use crate::forges::webhook;
use crate::web::access::{ManagedBuild, VisibleBuild};
use crate::web::input::{Json, Path};

/// It is read before its signature can be checked. Only a push of very many files is larger, and tells nothing.
const MAX_WEBHOOK_BYTES: usize = 5 << 20;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(receive_webhook))
        .layer(DefaultBodyLimit::max(MAX_WEBHOOK_BYTES))
        .routes(routes!(list_deliveries))
        .routes(routes!(retry_deliveries))
}

/// List what is read from a build's forge and sent to it
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/deliveries", params(("build_id" = i64, Path)), responses((status = OK, body = Deliveries)))]
async fn list_deliveries(State(app): State<App>, build: VisibleBuild) -> Result<Json<Deliveries>> {
    Ok(Json(Deliveries::load(&app, &build.item).await?))
}

/// Read from a build's forge again, and send its statuses and comment again
#[utoipa::path(post, path = "/api/v2/builds/{build_id}/deliveries/retry", params(("build_id" = i64, Path)), responses((status = ACCEPTED)))]
async fn retry_deliveries(State(app): State<App>, build: ManagedBuild) -> Result<StatusCode> {
    progress::retry(&app, &build.item).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Take a forge's webhook, signed with its `webhook_secret`
#[utoipa::path(post, path = "/api/v2/forges/{forge}/webhook", params(("forge" = String, Path)), request_body = Object, responses((status = NO_CONTENT)))]
async fn receive_webhook(
    State(app): State<App>,
    Path(forge): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode> {
    webhook::receive(&app, &forge, &headers, &body).await?;
    Ok(StatusCode::NO_CONTENT)
}
