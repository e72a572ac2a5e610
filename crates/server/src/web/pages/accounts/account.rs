//! One's own account, with its personal tokens.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use coverline_core::PersonalTokenId;
use coverline_store::personal_tokens::{PersonalToken, of_user};
use serde::Deserialize;

use super::NOT_STORED;
use crate::accounts::{Viewer, personal_tokens};
use crate::app::App;
use crate::app::error::Result;
use crate::web::access::SignedIn;
use crate::web::input::{Form, Path};
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "accounts/account.html")]
struct AccountView<'a> {
    name: &'a str,
    /// `None` for the administrator.
    forge: Option<&'a str>,
    tokens: Vec<PersonalToken>,
    new_token: Option<String>,
}

pub async fn show(State(app): State<App>, viewer: Viewer) -> Result<Page> {
    page(&app, &viewer, None).await
}

async fn page(app: &App, viewer: &Viewer, new_token: Option<String>) -> Result<Page> {
    let (forge, tokens) = match viewer {
        Viewer::Administrator => (None, Vec::new()),
        Viewer::Person(person) => (Some(&*person.user.forge), of_user(app.store.pool(), person.user.id).await?),
        other => return Err(other.refusal("This page shows your own account.")),
    };
    let view = AccountView { name: viewer.name(), forge, tokens, new_token };
    Ok(Page::new(viewer, "Account", &view).crumb("Account", "/-/account"))
}

#[derive(Deserialize)]
pub struct NewToken {
    name: String,
}

pub async fn create_token(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Form(new): Form<NewToken>,
) -> Result<impl IntoResponse> {
    let (_, token) = personal_tokens::create(&app, &person, &new.name).await?;
    Ok((NOT_STORED, page(&app, &Viewer::Person(person), Some(token)).await?))
}

pub async fn revoke_token(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Path(id): Path<PersonalTokenId>,
) -> Result<Redirect> {
    personal_tokens::revoke(&app, &person, id).await?;
    Ok(Redirect::to("/-/account"))
}
