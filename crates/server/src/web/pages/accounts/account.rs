//! One's own account, with its personal tokens.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use coverline_core::PersonalTokenId;
use coverline_store::personal_tokens::{PersonalToken, of_user};
use serde::Deserialize;

use crate::accounts::{Viewer, personal_tokens};
use crate::app::App;
use crate::app::error::{Error, Result};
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
    form: TokenForm,
}

enum TokenForm {
    Empty,
    Made(String),
    Refused { name: String, problem: String },
}

pub async fn show(State(app): State<App>, viewer: Viewer) -> Result<Page> {
    page(&app, &viewer, TokenForm::Empty).await
}

async fn page(app: &App, viewer: &Viewer, form: TokenForm) -> Result<Page> {
    let (forge, tokens) = match viewer {
        Viewer::Administrator => (None, Vec::new()),
        Viewer::Person(person) => (Some(&*person.user.forge), of_user(app.store.pool(), person.user.id).await?),
        other => return Err(other.refusal("This page shows your own account.")),
    };
    let view = AccountView { name: viewer.name(), forge, tokens, form };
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
) -> Result<Response> {
    let (status, outcome) = match personal_tokens::create(&app, &person, &new.name).await {
        Ok((_, token)) => (StatusCode::OK, TokenForm::Made(token)),
        Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => {
            (error.status(), TokenForm::Refused { name: new.name, problem: error.to_string() })
        }
        Err(error) => return Err(error),
    };
    Ok((status, page(&app, &Viewer::Person(person), outcome).await?).into_response())
}

pub async fn revoke_token(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Path(id): Path<PersonalTokenId>,
) -> Result<Redirect> {
    personal_tokens::revoke(&app, &person, id).await?;
    Ok(Redirect::to("/-/account"))
}
