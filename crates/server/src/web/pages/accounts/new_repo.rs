//! Adding a repository: the administrator by its name, and a person from a list of their own.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use coverline_store::repos::{Repo, Visibility};
use serde::Deserialize;

use crate::accounts::Viewer;
use crate::accounts::own_repos::{self, OwnRepository};
use crate::app::error::{Error, Result};
use crate::app::repo_names::is_forge_name;
use crate::app::{App, links};
use crate::forges::adding;
use crate::manage;
use crate::web::input::Form;
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;

#[derive(Deserialize)]
pub struct NewRepo {
    forge: String,
    path: String,
    visibility: Visibility,
}

#[derive(Template)]
#[template(path = "accounts/name_repo.html")]
struct NameView<'a> {
    form: &'a NewRepo,
    configured: Vec<&'a str>,
    forge_problem: Option<String>,
    path_problem: Option<String>,
}

#[derive(Template)]
#[template(path = "accounts/choose_repo.html")]
struct ChooseView<'a> {
    forge: &'a str,
    repos: Vec<OwnRepository>,
}

#[derive(Template)]
#[template(path = "accounts/added.html")]
struct AddedView<'a> {
    repo: &'a Repo,
    token: &'a str,
    is_held_private: bool,
    posting_warning: Option<String>,
    first_upload: FirstUpload,
}

pub async fn show(State(app): State<App>, viewer: Viewer) -> Result<Page> {
    match &viewer {
        Viewer::Administrator => {
            let forge = app.forges.iter().next().map_or("github", |(name, _)| name).to_owned();
            Ok(name_page(&app, &NewRepo { forge, path: String::new(), visibility: Visibility::Private }, None))
        }
        Viewer::Person(_) if app.config.accounts.add_under.is_empty() => {
            Err(Error::Forbidden(own_repos::ADMINISTRATOR_ONLY.to_owned()))
        }
        Viewer::Person(person) => {
            let repos = own_repos::list(&app, person).await?;
            Ok(page(&viewer, &ChooseView { forge: &person.user.forge, repos }))
        }
        other => Err(other.refusal("Only the administrator or a repository's maintainer can add it.")),
    }
}

fn name_page(app: &App, form: &NewRepo, problem: Option<String>) -> Page {
    let configured = app.forges.iter().map(|(name, _)| name).collect();
    let (forge_problem, path_problem) =
        if is_forge_name(form.forge.trim()) { (None, problem) } else { (problem, None) };
    page(&Viewer::Administrator, &NameView { form, configured, forge_problem, path_problem })
}

fn page(viewer: &Viewer, content: &impl Template) -> Page {
    Page::new(viewer, "Add a repository", content).crumb("Add a repository", "/-/new")
}

pub async fn add(State(app): State<App>, viewer: Viewer, Form(form): Form<NewRepo>) -> Response {
    match manage::add_repo(&app, &viewer, &form.forge, &form.path, form.visibility, None).await {
        Ok((repo, token)) => {
            let is_held_private = repo.visibility != form.visibility;
            let posting_warning = adding::posting_warning(&app, &repo).await;
            let view = AddedView {
                repo: &repo,
                token: &token,
                is_held_private,
                posting_warning,
                first_upload: FirstUpload::new(&app, &repo),
            };
            (StatusCode::CREATED, Page::new(&viewer, "Added", &view).in_repo(&repo)).into_response()
        }
        Err(error @ (Error::Invalid(_) | Error::Conflict(_))) if matches!(viewer, Viewer::Administrator) => {
            (error.status(), name_page(&app, &form, Some(error.to_string()))).into_response()
        }
        Err(error) => error.into_response(),
    }
}
