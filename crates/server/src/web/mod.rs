//! The routes of every feature, and what applies to all of them.

mod access;
mod api;
mod badge;
mod body;
mod connections;
mod credentials;
mod download;
mod error;
mod held;
mod input;
pub mod monitoring;
mod owner_access;
mod pace;
mod pages;
mod protocols;
mod replies;
mod visit;

use axum::extract::Request;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, Uri};
use axum::{Router, middleware};
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;

pub use self::connections::serve;
use crate::app::App;
use crate::app::config::Role;
use crate::app::error::{Error, Result};

/// Starts from nothing. Pages have no inline script or style, and load nothing from elsewhere.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn service(app: App, role: Role) -> Router {
    let mut routes = monitoring::router();
    if role != Role::Worker {
        routes = routes.merge(api::router()).merge(protocols::router()).merge(pages::router(&app));
        routes = routes.merge(badge::router()).merge(download::router());
    }
    let routes = routes.with_state(app.clone());
    let unless_set =
        |name: HeaderName, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    // As a fallback, so that the address is tidied before it is routed.
    Router::new().fallback_service(routes).layer(
        ServiceBuilder::new()
            .layer(unless_set(CONTENT_SECURITY_POLICY, POLICY))
            .layer(unless_set(X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .layer(unless_set(REFERRER_POLICY, "same-origin"))
            .layer(middleware::from_fn_with_state(app.clone(), replies::set_caching))
            .layer(middleware::from_fn_with_state(app.clone(), replies::spool_if_large))
            .layer(CatchPanicLayer::new())
            .layer(middleware::from_fn_with_state(app, body::guard))
            .layer(middleware::map_request(tidy_address)),
    )
}

/// Clients given a server's address with a final slash ask for `//api/...`.
async fn tidy_address(mut request: Request) -> Result<Request> {
    let address = request.uri().path_and_query().map_or("/", |address| address.as_str());
    if address.contains("%00") {
        return Err(Error::Invalid("An address cannot hold a NUL character.".to_owned()));
    }
    if address.starts_with("//") {
        let tidied = Uri::try_from(format!("/{}", address.trim_start_matches('/')));
        *request.uri_mut() = tidied.map_err(|error| Error::Invalid(format!("The address is malformed: {error}.")))?;
    }
    Ok(request)
}
