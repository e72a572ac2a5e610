//! The pages for signing in, for one's account, and for who may do what with a repository.

mod account;
pub(super) mod audit;
mod login;
mod new_repo;
mod tokens;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;

pub fn own_routes() -> Router<App> {
    Router::new()
        .route("/-/login", get(login::show).post(login::as_administrator))
        .route("/-/login/{forge}", get(login::leave_for_forge))
        .route("/-/login/{forge}/callback", get(login::return_from_forge))
        .route("/-/logout", post(login::sign_out))
        .route("/-/account", get(account::show).post(account::create_token))
        .route("/-/account/tokens/{token_id}/revoke", post(account::revoke_token))
        .route("/-/account/audit", get(audit::of_account))
        .route("/-/admin/audit", get(audit::of_server))
        .route("/-/new", get(new_repo::show).post(new_repo::add))
}

pub fn repo_routes() -> Router<App> {
    Router::new()
        .route("/tokens", get(tokens::show).post(tokens::rotate))
        .route("/tokens/forks", post(tokens::set_fork_uploads))
        .route("/tokens/read", post(tokens::make_read_token))
        .route("/tokens/read/{token_id}/revoke", post(tokens::revoke_read_token))
        .route("/audit", get(audit::of_repo))
}
