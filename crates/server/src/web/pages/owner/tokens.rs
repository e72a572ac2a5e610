//! An owner's upload token and its read-only tokens.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Redirect;
use coverline_store::RepoOrOwner;
use coverline_store::owners::Owner;

use super::framed;
use crate::accounts::ci_jobs;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::web::input::{Form, Path};
use crate::web::owner_access::{ManagedOwner, VisibleOwner};
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::forms::Confirmed;
use crate::web::pages::read_tokens::{NamedToken, NewReadToken, ReadTokenOutcome, ReadTokensCard};

#[derive(Template)]
#[template(path = "owner/tokens.html")]
struct TokensView<'a> {
    owner: &'a Owner,
    new_token: Option<String>,
    accepts_oidc: bool,
    first_upload: FirstUpload,
    read_tokens: ReadTokensCard,
}

pub async fn page(
    app: &App,
    granted: &VisibleOwner,
    new_token: Option<String>,
    outcome: ReadTokenOutcome,
) -> Result<Page> {
    let owner = &granted.owner;
    let view = TokensView {
        owner,
        new_token,
        accepts_oidc: ci_jobs::are_trusted_on(app, &owner.forge),
        first_upload: FirstUpload::on_forge(app, &owner.forge),
        read_tokens: ReadTokensCard::load(
            app,
            RepoOrOwner::Owner(owner.id),
            links::owner_page(owner, "tokens"),
            outcome,
        )
        .await?,
    };
    framed(app, granted, "Tokens", &view).await
}

pub async fn show(State(app): State<App>, ManagedOwner(granted): ManagedOwner) -> Result<Page> {
    page(&app, &granted, None, ReadTokenOutcome::Nothing).await
}

pub async fn rotate(State(app): State<App>, ManagedOwner(granted): ManagedOwner, _: Confirmed) -> Result<Page> {
    let token = manage::rotate_owner_token(&app, granted.owner.id, granted.viewer.name()).await?;
    page(&app, &granted, Some(token), ReadTokenOutcome::Nothing).await
}

pub async fn make_read_token(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Form(form): Form<NewReadToken>,
) -> Result<(StatusCode, Page)> {
    let (status, outcome) = form.make(&app, RepoOrOwner::Owner(granted.owner.id), &granted.viewer).await?;
    Ok((status, page(&app, &granted, None, outcome).await?))
}

pub async fn revoke_read_token(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Path(named): Path<NamedToken>,
) -> Result<Redirect> {
    manage::revoke_read_token(&app, RepoOrOwner::Owner(granted.owner.id), named.token_id, granted.viewer.name())
        .await?;
    Ok(Redirect::to(&links::owner_page(&granted.owner, "tokens").to_string()))
}
