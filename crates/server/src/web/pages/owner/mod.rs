//! An owner's pages: `/{forge}/{owner}` is `/` here, and `/{forge}/{owner}/-/settings` is `/settings`.

mod frame;
mod overview;

use axum::Router;
use axum::routing::get;

use crate::app::App;

pub fn routes() -> Router<App> {
    Router::new().route("/", get(overview::show))
}
