//! A repository's settings, and deleting it.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::BranchName;
use coverline_core::settings::Settings;
use coverline_core::wire::SETTINGS_FILE;
use coverline_store::repos::{self, Repo, Visibility};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::settings_form::{COUNTING, Field, GATES, Kind, REPORTING, SCOPED, Typed, WAITING, refusal};
use super::{Tab, framed};
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::manage::{self, RepoChanges};
use crate::views::settings_file::SettingsFile;
use crate::web::access::ManagedRepo;
use crate::web::input::{Form, Query};
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "repo/settings.html")]
struct SettingsView<'a> {
    repo: &'a Repo,
    typed: Typed,
    outcome: FormResult,
    file: Option<SettingsFile>,
}

enum FormResult {
    Nothing,
    Saved,
    Refused(String),
}

/// A field in its place in the form.
#[derive(Template)]
#[template(path = "repo/field.html")]
struct Input<'a> {
    field: &'a Field,
    name: String,
    value: &'a str,
    is_overridden: bool,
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
            Input { field, value: self.typed.get(&name), is_overridden: self.overrides(&name), name }
        };
        fields.iter().map(input).collect()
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

/// With no `typed`, the form holds what is stored.
async fn page(app: &App, granted: &ManagedRepo, typed: Option<Typed>, outcome: FormResult) -> Result<Page> {
    let repo = &granted.item;
    let stored = Settings::resolve([&repos::settings(app.store.pool(), repo.id).await?]);
    let repos::Overrides { chosen_branch, file } = repos::overrides(app.store.pool(), repo).await?;
    let typed = typed.unwrap_or_else(|| {
        let visibility = if repo.visibility == Visibility::Public { "public" } else { "private" };
        let branch = chosen_branch.as_ref().map_or("", BranchName::as_str);
        let mut typed = Typed::of(&stored);
        typed.0.extend([("visibility", visibility), ("default_branch", branch)].map(|(k, v)| (k.into(), v.into())));
        typed
    });
    let view = SettingsView { repo, typed, outcome, file: SettingsFile::read(file) };
    Ok(framed(granted, Tab::Settings, "Settings", &view))
}

pub async fn save(
    State(app): State<App>,
    granted: ManagedRepo,
    Form(fields): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let typed = Typed(fields);
    let stored = Settings::resolve([&repos::settings(app.store.pool(), granted.item.id).await?]);
    match async { manage::change_repo(&app, granted.item.id, changes(&typed, &stored)?, granted.viewer.name()).await }
        .await
    {
        Ok(()) => {
            let saved = links::repo_page(&granted.item, "settings").with("saved", true);
            Ok(Redirect::to(&saved.to_string()).into_response())
        }
        Err(error @ Error::Invalid(_)) => refuse(&app, &granted, Some(typed), &error).await,
        Err(error) => Err(error),
    }
}

async fn refuse(app: &App, granted: &ManagedRepo, typed: Option<Typed>, error: &Error) -> Result<Response> {
    Ok((error.status(), page(app, granted, typed, FormResult::Refused(error.to_string())).await?).into_response())
}

fn changes(typed: &Typed, stored: &Settings) -> Result<RepoChanges> {
    let visibility = typed.0.get("visibility").map(|text| {
        let text: StrDeserializer<'_, ValueError> = text.as_str().into_deserializer();
        Visibility::deserialize(text).map_err(|_| refusal("a repository is public or private"))
    });
    let default_branch = typed.0.get("default_branch").map(|text| {
        let named = (!text.trim().is_empty()).then(|| text.parse::<BranchName>());
        named.transpose().map_err(|error| refusal(&error.to_string()))
    });
    Ok(RepoChanges {
        settings: typed.changes_from(stored)?,
        visibility: visibility.transpose()?,
        default_branch: default_branch.transpose()?,
    })
}

#[derive(Deserialize)]
pub struct Deletion {
    #[serde(default)]
    confirm: String,
}

pub async fn delete(State(app): State<App>, granted: ManagedRepo, Form(form): Form<Deletion>) -> Result<Response> {
    if form.confirm.trim() != granted.item.path {
        let error = refusal(&format!("to delete the repository, type {}", granted.item.path));
        return refuse(&app, &granted, None, &error).await;
    }
    manage::delete_repo(&app, granted.item.id, granted.viewer.name()).await?;
    Ok(Redirect::to("/").into_response())
}
