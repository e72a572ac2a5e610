//! The HTML pages: their routes, and what they share.

mod accounts;
mod admin;
mod assets;
mod build;
mod coveralls;
pub mod first_upload;
pub mod forms;
mod owner;
mod page;
mod pager;
mod read_tokens;
mod refusal;
mod repo;
mod settings;
pub mod show;
mod source;
mod webhooks;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router, middleware};
use coverline_store::owners;
use percent_encoding::percent_decode_str;
use tower::ServiceExt;
use tower_http::csrf::CsrfLayer;
use url::Url;

pub use self::page::Page;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::web::access::RepoName;
use crate::web::credentials::OriginIsChecked;
use crate::web::owner_access::VisibleOwner;

pub fn router(app: &App) -> Router<App> {
    let finish = |routes: Router<App>| routes.fallback(async || Error::NotFound("page")).with_state(app.clone());
    let named = NamedRoutes {
        app: app.clone(),
        of_repo: finish(repo_routes()),
        of_owner: finish(owner::routes().merge(webhooks::routes())),
    };
    own_routes()
        .merge(admin::routes())
        .route("/-/static/{name}", get(assets::serve))
        .fallback_service(Router::new().fallback(enter_named).with_state(named))
        .layer(middleware::from_fn_with_state(app.clone(), coveralls::after_pages))
        .layer(middleware::from_fn_with_state(app.clone(), forms::act_once))
        .layer(same_origin_forms(app))
        .layer(middleware::from_fn_with_state(app.clone(), refusal::as_page))
        .layer(Extension(OriginIsChecked))
}

/// The pages whose address does not start with a repository's name.
fn own_routes() -> Router<App> {
    Router::new()
        .merge(accounts::own_routes())
        .merge(build::routes())
        .merge(source::routes())
        .merge(repo::own_routes())
        .merge(owner::own_routes())
}

/// A repository's pages: `/{forge}/{path}` is `/` here, and `/{forge}/{path}/-/history` is `/history`.
fn repo_routes() -> Router<App> {
    Router::new()
        .merge(accounts::repo_routes())
        .merge(repo::repo_routes())
        .merge(webhooks::routes())
        .route("/compare", get(build::compare))
}

/// The pages whose address starts with a name.
#[derive(Clone)]
struct NamedRoutes {
    app: App,
    of_repo: Router,
    of_owner: Router,
}

/// A path can have any number of parts, which a route's pattern cannot express. An owner that the viewer may not see
/// is sought among the repositories, and so gets the same reply as a name that nothing has.
async fn enter_named(State(routes): State<NamedRoutes>, request: Request) -> Result<Response> {
    if request.uri().path().starts_with("/api/") {
        return Err(Error::NotFound("route in the API. `/api/v2/openapi.json` lists them"));
    }
    let (NamedRoutes { app, of_repo, of_owner }, (mut head, body)) = (routes, request.into_parts());
    let (name, rest) = split_address(&head.uri).ok_or(Error::NotFound("page"))?;
    head.uri = rest;
    if let Some(owner) = owners::by_name(app.store.pool(), &name.forge, &name.path).await? {
        let viewer = Viewer::from_request_parts(&mut head, &app).await?;
        if let Some(granted) = VisibleOwner::check(&app, viewer, owner).await? {
            head.extensions.insert(granted);
            return Ok(of_owner.oneshot(Request::from_parts(head, body)).await.into_response());
        }
    }
    head.extensions.insert(name);
    Ok(of_repo.oneshot(Request::from_parts(head, body)).await.into_response())
}

fn split_address(address: &Uri) -> Option<(RepoName, Uri)> {
    let (name, rest) = address.path().split_once("/-/").unwrap_or((address.path(), ""));
    let name = percent_decode_str(name.trim_matches('/')).decode_utf8_lossy();
    let (forge, path) = name.split_once('/')?;
    let query = address.query().map(|query| format!("?{query}")).unwrap_or_default();
    Some((RepoName { forge: forge.to_owned(), path: path.to_owned() }, format!("/{rest}{query}").parse().ok()?))
}

/// The public origin is trusted by name, because a proxy may rewrite `Host`.
fn same_origin_forms(app: &App) -> CsrfLayer {
    let origin = Url::parse(&app.public_url).map(|url| url.origin().ascii_serialization());
    origin.ok().and_then(|origin| CsrfLayer::new().add_trusted_origin(origin).ok()).unwrap_or_default()
}
