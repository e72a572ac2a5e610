//! An owner's settings and locks, and deleting it.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::wire::SETTINGS_FILE;
use coverline_store::owners::{self, Owner};

use super::framed;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage::{self, OwnerChanges};
use crate::web::input::{Form, Query};
use crate::web::owner_access::{ManagedOwner, VisibleOwner};
use crate::web::pages::Page;
use crate::web::pages::forms::Confirmed;
use crate::web::pages::settings::{Arrival, FormResult, Sent, SettingsForm, Stored};

#[derive(Template)]
#[template(path = "owner/settings.html")]
struct SettingsView<'a> {
    owner: &'a Owner,
    form: SettingsForm,
    /// Those above it, the outermost first.
    owners: Vec<Owner>,
}

async fn stored(app: &App, owner: &Owner) -> Result<Stored> {
    let chosen = owners::settings(app.store.pool(), owner).await?;
    let inherited = owners::inherited(app.store.pool(), &owner.forge, &owner.path).await?;
    Ok(Stored { own: chosen.settings, inherited, locked: Some(chosen.locked), ..Stored::default() })
}

async fn page(app: &App, granted: &VisibleOwner, sent: Option<Sent>, outcome: FormResult) -> Result<Page> {
    let owner = &granted.owner;
    let form = SettingsForm::new(stored(app, owner).await?, sent, outcome);
    let owners = owners::above(app.store.pool(), &owner.forge, &owner.path).await?;
    framed(app, granted, "Settings", &SettingsView { owner, form, owners }).await
}

pub async fn show(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Query(arrival): Query<Arrival>,
) -> Result<Page> {
    page(&app, &granted, None, arrival.outcome()).await
}

pub async fn save(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Form(fields): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let stored = stored(&app, &granted.owner).await?;
    let sent = Sent::read(fields, &stored)?;
    let locked = stored.locked.clone().map(|locked| sent.locks(locked));
    match app.cpu.run_for_reader(move || (sent.changes(&stored), sent)).await {
        (Ok(changes), _) => {
            let changes = OwnerChanges { settings: changes.settings, locked };
            manage::change_owner(&app, &granted.owner, changes, granted.viewer.name()).await?;
            Ok(Redirect::to(&links::owner_page(&granted.owner, "settings").with("saved", true).to_string())
                .into_response())
        }
        (Err(mistakes), sent) => {
            let page = page(&app, &granted, Some(sent), FormResult::Refused(mistakes)).await?;
            Ok((StatusCode::UNPROCESSABLE_ENTITY, page).into_response())
        }
    }
}

pub async fn delete(State(app): State<App>, ManagedOwner(granted): ManagedOwner, _: Confirmed) -> Result<Redirect> {
    manage::delete_owner(&app, granted.owner.id, granted.viewer.name()).await?;
    Ok(Redirect::to("/"))
}
