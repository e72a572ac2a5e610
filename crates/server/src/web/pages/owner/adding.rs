//! Adding an owner.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::tokens;
use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::manage;
use crate::web::access::AdministratorOrNotFound;
use crate::web::input::Form;
use crate::web::owner_access::VisibleOwner;
use crate::web::pages::Page;
use crate::web::pages::read_tokens::ReadTokenOutcome;

const TITLE: &str = "Add an owner";

#[derive(Deserialize)]
pub struct NewOwner {
    forge: String,
    path: String,
}

#[derive(Template)]
#[template(path = "owner/add.html")]
struct AddView<'a> {
    form: &'a NewOwner,
    configured: Vec<&'a str>,
    problem: Option<String>,
}

fn page(app: &App, form: &NewOwner, problem: Option<String>) -> Page {
    let view = AddView { form, configured: app.forges.iter().map(|(name, _)| name).collect(), problem };
    Page::new(&Viewer::Administrator, TITLE, &view).crumb(TITLE, "/-/new-owner")
}

pub async fn show(State(app): State<App>, _: AdministratorOrNotFound) -> Page {
    let forge = app.forges.iter().next().map_or("github", |(name, _)| name).to_owned();
    page(&app, &NewOwner { forge, path: String::new() }, None)
}

pub async fn add(
    State(app): State<App>,
    _: AdministratorOrNotFound,
    Form(form): Form<NewOwner>,
) -> Result<(StatusCode, Page)> {
    match manage::add_owner(&app, &form.forge, &form.path, Viewer::Administrator.name()).await {
        Ok((owner, token)) => {
            let granted =
                VisibleOwner::check(&app, Viewer::Administrator, owner).await?.ok_or(Error::NotFound("owner"))?;
            Ok((StatusCode::CREATED, tokens::page(&app, &granted, Some(token), ReadTokenOutcome::Nothing).await?))
        }
        Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => {
            Ok((error.status(), page(&app, &form, Some(error.to_string()))))
        }
        Err(error) => Err(error),
    }
}
