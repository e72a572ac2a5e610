//! A repository's upload token, and the ways to upload without it.

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_store::repos::{Repo, Visibility};
use coverline_store::upload_access;
use serde::Deserialize;

use crate::accounts::ci_jobs;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::web::access::ManagedRepo;
use crate::web::input::Form;
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::forms::Confirmed;
use crate::web::pages::repo::{Tab, framed};

#[derive(Template)]
#[template(path = "accounts/tokens.html")]
struct TokensView<'a> {
    repo: &'a Repo,
    new_token: Option<String>,
    oidc_audience: Option<&'a str>,
    fork_uploads: bool,
    first_upload: FirstUpload,
}

pub async fn show(State(app): State<App>, repo: ManagedRepo) -> Result<Page> {
    page(&app, &repo, None).await
}

async fn page(app: &App, managed: &ManagedRepo, new_token: Option<String>) -> Result<Page> {
    let repo = &managed.item;
    let view = TokensView {
        repo,
        new_token,
        oidc_audience: ci_jobs::are_trusted(app, repo).then_some(app.public_url.as_str()),
        fork_uploads: upload_access::fork_uploads(app.store.pool(), repo.id).await?,
        first_upload: FirstUpload::new(app, repo),
    };
    Ok(framed(managed, Tab::Settings, "Tokens", &view))
}

pub async fn rotate(State(app): State<App>, repo: ManagedRepo, _: Confirmed) -> Result<Page> {
    let token = manage::rotate_upload_token(&app, repo.item.id, repo.viewer.name()).await?;
    page(&app, &repo, Some(token)).await
}

#[derive(Deserialize)]
pub struct ForkUploads {
    accepted: bool,
}

pub async fn set_fork_uploads(
    State(app): State<App>,
    repo: ManagedRepo,
    Form(form): Form<ForkUploads>,
) -> Result<Redirect> {
    manage::set_fork_uploads(&app, &repo.item, form.accepted, repo.viewer.name()).await?;
    Ok(Redirect::to(&links::repo_page(&repo.item, "tokens").to_string()))
}
