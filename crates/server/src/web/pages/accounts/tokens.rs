//! A repository's tokens, and the ways to upload without one.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Redirect;
use coverline_store::repos::{Repo, Visibility};
use coverline_store::{RepoOrOwner, upload_access};
use serde::Deserialize;

use crate::accounts::ci_jobs;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::web::access::ManagedRepo;
use crate::web::input::{Form, Path};
use crate::web::pages::Page;
use crate::web::pages::first_upload::FirstUpload;
use crate::web::pages::forms::Confirmed;
use crate::web::pages::read_tokens::{NamedToken, NewReadToken, ReadTokenOutcome, ReadTokensCard};
use crate::web::pages::repo::{Tab, framed};

#[derive(Template)]
#[template(path = "accounts/tokens.html")]
struct TokensView<'a> {
    repo: &'a Repo,
    new_token: Option<String>,
    oidc_audience: Option<&'a str>,
    fork_uploads: bool,
    first_upload: FirstUpload,
    read_tokens: ReadTokensCard,
}

pub async fn show(State(app): State<App>, repo: ManagedRepo) -> Result<Page> {
    page(&app, &repo, None, ReadTokenOutcome::Nothing).await
}

async fn page(app: &App, managed: &ManagedRepo, new_token: Option<String>, outcome: ReadTokenOutcome) -> Result<Page> {
    let repo = &managed.item;
    let view = TokensView {
        repo,
        new_token,
        oidc_audience: ci_jobs::are_trusted(app, repo).then_some(app.public_url.as_str()),
        fork_uploads: upload_access::fork_uploads(app.store.pool(), repo.id).await?,
        first_upload: FirstUpload::new(app, repo),
        read_tokens: ReadTokensCard::load(app, RepoOrOwner::Repo(repo.id), links::repo_page(repo, "tokens"), outcome)
            .await?,
    };
    Ok(framed(managed, Tab::Settings, "Tokens", &view))
}

pub async fn rotate(State(app): State<App>, repo: ManagedRepo, _: Confirmed) -> Result<Page> {
    let token = manage::rotate_upload_token(&app, repo.item.id, repo.viewer.name()).await?;
    page(&app, &repo, Some(token), ReadTokenOutcome::Nothing).await
}

pub async fn make_read_token(
    State(app): State<App>,
    repo: ManagedRepo,
    Form(form): Form<NewReadToken>,
) -> Result<(StatusCode, Page)> {
    let (status, outcome) = form.make(&app, RepoOrOwner::Repo(repo.item.id), &repo.viewer).await?;
    Ok((status, page(&app, &repo, None, outcome).await?))
}

pub async fn revoke_read_token(
    State(app): State<App>,
    repo: ManagedRepo,
    Path(named): Path<NamedToken>,
) -> Result<Redirect> {
    manage::revoke_read_token(&app, RepoOrOwner::Repo(repo.item.id), named.token_id, repo.viewer.name()).await?;
    Ok(Redirect::to(&links::repo_page(&repo.item, "tokens").to_string()))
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
