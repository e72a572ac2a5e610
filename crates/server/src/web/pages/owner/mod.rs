//! An owner's pages: `/{forge}/{owner}` is `/` here, and `/{forge}/{owner}/-/settings` is `/settings`.

mod adding;
mod frame;
mod overview;
mod settings;
mod teams;
mod tokens;
mod trend;

use axum::Router;
use axum::routing::{get, post};

pub(super) use self::frame::framed;
use super::accounts::audit;
use crate::app::App;

pub fn own_routes() -> Router<App> {
    Router::new().route("/-/new-owner", get(adding::show).post(adding::add))
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(overview::show))
        .route("/teams", get(teams::show))
        .route("/settings", get(settings::show).post(settings::save))
        .route("/settings/delete", post(settings::delete))
        .route("/tokens", get(tokens::show).post(tokens::rotate))
        .route("/tokens/read", post(tokens::make_read_token))
        .route("/tokens/read/{token_id}/revoke", post(tokens::revoke_read_token))
        .route("/audit", get(audit::of_owner))
}
