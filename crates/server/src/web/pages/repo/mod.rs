//! The home page, and a repository's own pages.

mod badge;
mod branches;
mod chart;
mod choices;
mod debt;
mod flaky;
mod frame;
mod history;
mod home;
mod lists;
mod overview;
mod rename;
mod select;
mod settings;
mod treemap;

use axum::Router;
use axum::routing::{get, post};

pub(super) use self::chart::{Chart, Point};
pub(super) use self::frame::{Tab, framed};
pub(super) use self::select::Select;
use crate::app::App;

pub fn own_routes() -> Router<App> {
    Router::new().route("/", get(home::show))
}

pub fn repo_routes() -> Router<App> {
    Router::new()
        .route("/", get(overview::show))
        .route("/builds", get(lists::builds))
        .route("/branches", get(branches::show))
        .route("/branches/delete", post(branches::remove))
        .route("/pulls", get(lists::pulls))
        .route("/pulls/{number}", get(lists::pull))
        .route("/debt", get(debt::show))
        .route("/flaky", get(flaky::show))
        .route("/history", get(history::show))
        .route("/badge", get(badge::show))
        .route("/badge/token", post(badge::replace_token))
        .route("/rename", get(rename::show).post(rename::save))
        .route("/settings", get(settings::show).post(settings::save))
        .route("/settings/visibility", post(settings::set_visibility))
        .route("/settings/delete", post(settings::delete))
}
