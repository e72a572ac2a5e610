//! Renaming a repository whose forge is not configured.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_store::repos;
use serde::Deserialize;

use super::{Tab, framed};
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::manage;
use crate::web::access::ManagedRepo;
use crate::web::input::Form;
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "repo/rename.html")]
struct RenameView<'a> {
    follows_forge: bool,
    path: &'a str,
    problem: Option<String>,
}

pub async fn show(State(app): State<App>, granted: ManagedRepo) -> Page {
    page(&app, &granted, &granted.item.path, None)
}

#[derive(Deserialize)]
pub struct NewName {
    path: String,
}

pub async fn save(State(app): State<App>, granted: ManagedRepo, Form(form): Form<NewName>) -> Result<Response> {
    match manage::rename_repo(&app, granted.item.id, &form.path, granted.viewer.name()).await {
        Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => {
            return Ok((error.status(), page(&app, &granted, &form.path, Some(error.to_string()))).into_response());
        }
        other => other?,
    }
    let renamed = repos::by_id(app.store.pool(), granted.item.id).await?.ok_or(Error::NotFound("repository"))?;
    Ok(Redirect::to(&links::repo(&renamed).to_string()).into_response())
}

fn page(app: &App, granted: &ManagedRepo, path: &str, problem: Option<String>) -> Page {
    let follows_forge = app.forges.get(&granted.item.forge).is_some();
    framed(granted, Tab::Settings, "Rename", &RenameView { follows_forge, path, problem })
}
