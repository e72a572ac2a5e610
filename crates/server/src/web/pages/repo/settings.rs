//! A repository's settings, its visibility, and deleting it.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::BranchName;
use coverline_core::gates::Gate;
use coverline_core::settings::Settings;
use coverline_core::wire::SETTINGS_FILE;
use coverline_store::repos::{self, Repo, Visibility};
use coverline_store::{branches, forges};
use serde::Deserialize;
use serde_json::json;

use super::settings_edits::{DEFAULT_BRANCH, Mistake, changes};
use super::settings_form::{COUNTING, Field, GATES, Kind, REPORTING, SCOPED, Typed, WAITING};
use super::{Tab, framed};
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::forges::privacy;
use crate::manage::{self, VisibilityChange};
use crate::views::settings_file::SettingsFile;
use crate::web::access::ManagedRepo;
use crate::web::input::{Form, Query};
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "repo/settings.html")]
struct SettingsView<'a> {
    repo: &'a Repo,
    typed: Typed,
    /// What the form held when it was first opened, as JSON. It is sent back, to tell what was edited.
    shown: String,
    outcome: FormResult,
    file: Option<SettingsFile>,
    /// The chosen default branch, if it has no complete build.
    unknown_branch: Option<BranchName>,
    is_private_on_forge: bool,
    is_open_to_strangers: bool,
}

enum FormResult {
    Nothing,
    Saved,
    Refused(Vec<Mistake>),
}

/// A field in its place in the form.
#[derive(Template)]
#[template(path = "repo/field.html")]
struct Input<'a> {
    field: &'a Field,
    name: String,
    value: &'a str,
    is_overridden: bool,
    problem: Problem<'a>,
}

/// What is wrong with a field, if anything, to show beneath it.
#[derive(Template)]
#[template(
    source = r#"{% if let Some(it) = mistake %}<p class="hint bad" id="{{ it.field }}.problem"><b>{{ it.problem }}</b></p>{% endif %}"#,
    ext = "html"
)]
struct Problem<'a> {
    mistake: Option<&'a Mistake>,
}

/// One flag's or component's part of the form.
struct Row {
    /// `flags.0.`
    prefix: String,
    name: String,
    is_removed: bool,
    is_new: bool,
}

impl SettingsView<'_> {
    fn inputs(&self, prefix: &str, fields: &'static [Field]) -> Vec<Input<'_>> {
        let input = |field: &'static Field| {
            let name = format!("{prefix}{}", field.key);
            Input {
                field,
                value: self.typed.get(&name),
                is_overridden: self.overrides(&name),
                problem: self.problem(&name),
                name,
            }
        };
        fields.iter().map(input).collect()
    }

    fn recommends_gates(&self) -> bool {
        Gate::RECOMMENDED.iter().any(|key| self.typed.get(key).is_empty() && !self.overrides(key))
    }

    fn overrides(&self, key: &str) -> bool {
        self.file.iter().flat_map(|file| &file.overrides).any(|known| known == key)
    }

    /// Those that are filled in, and an empty one for the next.
    fn rows(&self, group: &str) -> Vec<Row> {
        let prefix = |row: usize| format!("{group}.{row}.");
        let mut numbers = self.typed.rows(group);
        numbers.retain(|&row| !self.typed.is_blank(&prefix(row)));
        let new = numbers.last().map_or(0, |last| last + 1);
        let row = |number| Row {
            name: self.typed.get(&(prefix(number) + "name")).to_owned(),
            is_removed: self.typed.get(&(prefix(number) + "remove")) == "true",
            is_new: number == new,
            prefix: prefix(number),
        };
        numbers.into_iter().chain([new]).map(row).collect()
    }

    fn problem(&self, field: &str) -> Problem<'_> {
        let mistake = match &self.outcome {
            FormResult::Refused(mistakes) => mistakes.iter().find(|mistake| mistake.field == field),
            FormResult::Nothing | FormResult::Saved => None,
        };
        Problem { mistake }
    }

    fn is_refused(&self) -> bool {
        matches!(self.outcome, FormResult::Refused(_))
    }
}

#[derive(Deserialize)]
pub struct Arrival {
    #[serde(default)]
    saved: bool,
}

pub async fn show(State(app): State<App>, granted: ManagedRepo, Query(arrival): Query<Arrival>) -> Result<Page> {
    page(&app, &granted, None, if arrival.saved { FormResult::Saved } else { FormResult::Nothing }).await
}

/// What the form holds when it is opened.
async fn stored_form(app: &App, repo: &Repo) -> Result<(Typed, Settings, Option<SettingsFile>)> {
    let stored = Settings::resolve([&repos::settings(app.store.pool(), repo.id).await?]);
    let repos::Overrides { chosen_branch, file } = repos::overrides(app.store.pool(), repo).await?;
    let mut typed = Typed::of(&stored);
    typed.0.insert(DEFAULT_BRANCH.to_owned(), chosen_branch.as_ref().map_or("", BranchName::as_str).to_owned());
    Ok((typed, stored, SettingsFile::read(file)))
}

/// With nothing `sent`, the form holds what is stored.
async fn page(app: &App, granted: &ManagedRepo, sent: Option<Sent>, outcome: FormResult) -> Result<Page> {
    let (repo, db) = (&granted.item, app.store.pool());
    let (stored, _, file) = stored_form(app, repo).await?;
    let unknown_branch = match BranchName::parse(stored.get(DEFAULT_BRANCH)) {
        Some(chosen) if branches::latest(db, repo.id, &chosen).await?.is_none() => Some(chosen),
        _ => None,
    };
    let Sent { typed, mut shown } = sent.unwrap_or_else(|| Sent { typed: stored.clone(), shown: stored });
    shown.0.retain(|_, text| !text.is_empty());
    let view = SettingsView {
        repo,
        typed,
        shown: json!(shown.0).to_string(),
        outcome,
        file,
        unknown_branch,
        is_private_on_forge: forges::repos::is_private(db, repo.id).await? == Some(true),
        is_open_to_strangers: privacy::is_public(app, repo).await,
    };
    Ok(framed(granted, Tab::Settings, "Settings", &view))
}

struct Sent {
    typed: Typed,
    /// What the form held when it was opened.
    shown: Typed,
}

pub async fn save(
    State(app): State<App>,
    granted: ManagedRepo,
    Form(mut fields): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let (current, stored, _) = stored_form(&app, &granted.item).await?;
    let shown = fields.remove("shown").map(|shown| serde_json::from_str(&shown).map(Typed)).transpose();
    let shown = shown.map_err(|_| Error::Invalid("The form is damaged. Open the settings again.".to_owned()))?;
    let sent = Sent { typed: Typed(fields), shown: shown.unwrap_or(current) };
    // Checking patterns compiles them.
    match app.cpu.run_for_reader(move || (changes(&sent.typed, &sent.shown, &stored), sent)).await {
        (Ok(changes), _) => manage::change_repo(&app, granted.item.id, changes, granted.viewer.name()).await?,
        (Err(mistakes), sent) => return refuse(&app, &granted, Some(sent), mistakes).await,
    }
    Ok(Redirect::to(&links::repo_page(&granted.item, "settings").with("saved", true).to_string()).into_response())
}

async fn refuse(app: &App, granted: &ManagedRepo, sent: Option<Sent>, mistakes: Vec<Mistake>) -> Result<Response> {
    let page = page(app, granted, sent, FormResult::Refused(mistakes)).await?;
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
