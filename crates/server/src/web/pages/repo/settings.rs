//! A repository's settings, its visibility, and deleting it.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::BranchName;
use coverline_core::wire::SETTINGS_FILE;
use coverline_store::owners::{self, Owner};
use coverline_store::repos::{self, Repo, Visibility};
use coverline_store::{branches, forges};
use serde::Deserialize;

use super::Tab;
use super::choices::Choices;
use super::frame::framed_with;
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::forges::privacy;
use crate::manage::{self, VisibilityChange};
use crate::views::settings_file::SettingsFile;
use crate::web::access::ManagedRepo;
use crate::web::input::{Form, Query};
use crate::web::pages::Page;
use crate::web::pages::settings::{Arrival, FormResult, Mistake, Sent, SettingsForm, Stored};

#[derive(Template)]
#[template(path = "repo/settings.html")]
struct SettingsView<'a> {
    repo: &'a Repo,
    form: SettingsForm,
    /// The outermost first.
    owners: Vec<Owner>,
    file: Option<SettingsFile>,
    /// The chosen default branch, if it has no complete build.
    unknown_branch: Option<BranchName>,
    is_private_on_forge: bool,
    is_open_to_strangers: bool,
}

pub async fn show(
    State(app): State<App>,
    granted: ManagedRepo,
    Query(arrival): Query<Arrival>,
    Query(choices): Query<Choices>,
) -> Result<Page> {
    page(&app, &granted, &choices, None, arrival.outcome()).await
}

async fn stored(app: &App, repo: &Repo) -> Result<(Stored, Option<SettingsFile>)> {
    let db = app.store.pool();
    let repos::Overrides { chosen_branch, file } = repos::overrides(db, repo).await?;
    let file = SettingsFile::read(file);
    let stored = Stored {
        own: repos::settings(db, repo.id).await?,
        inherited: owners::inherited(db, &repo.forge, &repo.path).await?,
        locked: None,
        file_keys: file.as_ref().map(|file| file.overrides.clone()).unwrap_or_default(),
        chosen_branch,
    };
    Ok((stored, file))
}

async fn page(
    app: &App,
    granted: &ManagedRepo,
    choices: &Choices,
    sent: Option<Sent>,
    outcome: FormResult,
) -> Result<Page> {
    let (repo, db) = (&granted.item, app.store.pool());
    let (stored, file) = stored(app, repo).await?;
    let unknown_branch = match stored.chosen_branch.clone() {
        Some(chosen) if branches::latest(db, repo.id, &chosen).await?.is_none() => Some(chosen),
        _ => None,
    };
    let view = SettingsView {
        repo,
        form: SettingsForm::new(stored, sent, outcome),
        owners: owners::above(db, &repo.forge, &repo.path).await?,
        file,
        unknown_branch,
        is_private_on_forge: forges::repos::is_private(db, repo.id).await? == Some(true),
        is_open_to_strangers: privacy::is_public(app, repo).await,
    };
    Ok(framed_with(granted, choices, Tab::Settings, "Settings", &view))
}

pub async fn save(
    State(app): State<App>,
    granted: ManagedRepo,
    Form(fields): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let (stored, _) = stored(&app, &granted.item).await?;
    let sent = Sent::read(fields, &stored)?;
    match app.cpu.run_for_reader(move || (sent.changes(&stored), sent)).await {
        (Ok(changes), _) => manage::change_repo(&app, granted.item.id, changes, granted.viewer.name()).await?,
        (Err(mistakes), sent) => return refuse(&app, &granted, Some(sent), mistakes).await,
    }
    Ok(Redirect::to(&links::repo_page(&granted.item, "settings").with("saved", true).to_string()).into_response())
}

async fn refuse(app: &App, granted: &ManagedRepo, sent: Option<Sent>, mistakes: Vec<Mistake>) -> Result<Response> {
    let page = page(app, granted, &Choices::default(), sent, FormResult::Refused(mistakes)).await?;
    Ok((StatusCode::UNPROCESSABLE_ENTITY, page).into_response())
}

async fn refuse_field(app: &App, granted: &ManagedRepo, field: &str, place: &str, problem: String) -> Result<Response> {
    refuse(app, granted, None, vec![Mistake { field: field.to_owned(), place: place.to_owned(), problem }]).await
}

#[derive(Deserialize)]
pub struct VisibilityForm {
    visibility: Visibility,
    #[serde(default)]
    anyway: bool,
}

pub async fn set_visibility(
    State(app): State<App>,
    granted: ManagedRepo,
    Form(form): Form<VisibilityForm>,
) -> Result<Response> {
    let change = match (form.visibility, form.anyway) {
        (Visibility::Private, _) => VisibilityChange::Private,
        (Visibility::Public, false) => VisibilityChange::Public,
        (Visibility::Public, true) => VisibilityChange::PublicAnyway,
    };
    match manage::set_visibility(&app, &granted.item, change, granted.viewer.name()).await {
        Ok(()) => {
            Ok(Redirect::to(&format!("{}#visibility", links::repo_page(&granted.item, "settings"))).into_response())
        }
        Err(Error::Conflict(problem)) => refuse_field(&app, &granted, "anyway", "Visibility", problem).await,
        Err(error) => Err(error),
    }
}

#[derive(Deserialize)]
pub struct Deletion {
    #[serde(default)]
    confirm: String,
}

pub async fn delete(State(app): State<App>, granted: ManagedRepo, Form(form): Form<Deletion>) -> Result<Response> {
    if form.confirm.trim() != granted.item.path {
        let problem = format!("“{}” is not its name. Type {}.", form.confirm.trim(), granted.item.path);
        return refuse_field(&app, &granted, "confirm", "Delete this repository", problem).await;
    }
    manage::delete_repo(&app, granted.item.id, granted.viewer.name()).await?;
    Ok(Redirect::to("/").into_response())
}
