//! What a maintainer can do on a build's pages. Each leads back to the build.

use axum::extract::State;
use axum::response::Redirect;
use coverline_core::{BuildId, JobId};
use serde::Deserialize;

use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::web::access::ManagedBuild;
use crate::web::input::{Form, Path};

#[derive(Deserialize)]
pub struct WaiverForm {
    reason: String,
}

pub async fn waive(State(app): State<App>, build: ManagedBuild, Form(form): Form<WaiverForm>) -> Result<Redirect> {
    manage::waive(&app, &build.item.build, &form.reason, build.viewer.name()).await?;
    Ok(back_to(&build))
}

pub async fn withdraw_waiver(State(app): State<App>, build: ManagedBuild) -> Result<Redirect> {
    manage::withdraw_waiver(&app, &build.item.build, build.viewer.name()).await?;
    Ok(back_to(&build))
}

pub async fn recompute(State(app): State<App>, build: ManagedBuild) -> Result<Redirect> {
    manage::recompute(&app, build.item.repo.id, build.item.build.id).await?;
    Ok(back_to(&build))
}

pub async fn delete_job(
    State(app): State<App>,
    build: ManagedBuild,
    Path((_, job)): Path<(BuildId, JobId)>,
) -> Result<Redirect> {
    manage::delete_job(&app, &build.item.build, job, build.viewer.name()).await?;
    Ok(back_to(&build))
}

fn back_to(build: &ManagedBuild) -> Redirect {
    Redirect::to(&links::build(build.item.build.id).to_string())
}
