//! `/api/v2`, Coverline's own API. Each route is declared once, for both the router and the OpenAPI document.

mod access;
mod account;
mod admin;
mod badges;
mod baseline;
mod builds;
mod changes;
mod export;
mod files;
mod findings;
mod forges;
mod functions;
mod insights;
mod lines;
mod listings;
mod lists;
mod owners;
mod raw;
mod read_tokens;
mod repos;
mod settings_schema;
mod uploads;
mod webhooks;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;
use crate::app::error::Error;
use crate::web::input::Json;

#[derive(OpenApi)]
#[openapi(
    info(title = "Coverline", description = "A refusal is a 4xx with a `Refusal` as its body."),
    components(schemas(coverline_core::wire::Refusal)),
    security((), ("token" = []))
)]
struct Document;

pub fn router() -> Router<App> {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .merge(access::router())
        .merge(account::router())
        .merge(badges::router())
        .merge(admin::router())
        .merge(baseline::router())
        .merge(builds::router())
        .merge(changes::router())
        .merge(export::router())
        .merge(files::router())
        .merge(findings::router())
        .merge(forges::router())
        .merge(raw::router())
        .merge(insights::router())
        .merge(lists::router())
        .merge(listings::router())
        .merge(functions::router())
        .merge(lines::router())
        .merge(owners::router())
        .merge(read_tokens::router())
        .merge(repos::router())
        .merge(settings_schema::router())
        .merge(uploads::router())
        .merge(webhooks::router())
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    router.route("/api/v2/openapi.json", get(async move || Json(document))).method_not_allowed_fallback(wrong_method)
}

async fn wrong_method() -> (StatusCode, Error) {
    let remedy = "This route does not take that method. The reply's `Allow` header lists those that it does.";
    (StatusCode::METHOD_NOT_ALLOWED, Error::Invalid(remedy.to_owned()))
}
