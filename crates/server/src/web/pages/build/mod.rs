//! The pages of a build, of its jobs and files, and of a comparison of any two builds.

mod changes;
mod compare;
mod deliveries;
mod failed_tests;
mod files;
mod forms;
mod head;
mod imported;
mod jobs;
mod overview;
mod sections;
mod summary;

use axum::Router;
use axum::routing::{get, post};

pub use self::compare::page as compare;
pub use self::head::{Head, Tab};
use crate::app::App;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/builds/{build_id}", get(summary::page))
        .route("/builds/{build_id}/changes", get(changes::page))
        .route("/builds/{build_id}/deliveries", get(deliveries::page))
        .route("/builds/{build_id}/deliveries/retry", post(deliveries::retry))
        .route("/builds/{build_id}/files", get(files::page))
        .route("/builds/{build_id}/jobs", get(jobs::list))
        .route("/builds/{build_id}/jobs/{job_id}", get(jobs::page))
        .route("/builds/{build_id}/jobs/{job_id}/delete", post(forms::delete_job))
        .route("/builds/{build_id}/recompute", post(forms::recompute))
        .route("/builds/{build_id}/waiver", post(forms::waive))
        .route("/builds/{build_id}/waiver/delete", post(forms::withdraw_waiver))
        .route("/jobs/{job_id}", get(jobs::page_by_id_alone))
}
