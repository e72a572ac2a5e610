//! The card of read-only tokens, on a repository's page of tokens and on an owner's.

use askama::Template;
use axum::http::StatusCode;
use coverline_core::ReadTokenId;
use coverline_store::RepoOrOwner;
use coverline_store::read_tokens::{self, ReadToken};
use serde::Deserialize;

use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::Link;
use crate::manage;

#[derive(Template)]
#[template(path = "accounts/read_tokens.html")]
pub struct ReadTokensCard {
    of: RepoOrOwner,
    /// The page that the card is on.
    page: Link,
    tokens: Vec<ReadToken>,
    outcome: ReadTokenOutcome,
}

#[derive(Default)]
pub enum ReadTokenOutcome {
    #[default]
    Nothing,
    Made(String),
    Refused {
        name: String,
        problem: String,
    },
}

#[derive(Deserialize)]
pub struct NewReadToken {
    name: String,
}

#[derive(Deserialize)]
pub struct NamedToken {
    pub token_id: ReadTokenId,
}

impl ReadTokensCard {
    pub async fn load(app: &App, of: RepoOrOwner, page: Link, outcome: ReadTokenOutcome) -> Result<Self> {
        Ok(Self { of, page, tokens: read_tokens::list(app.store.pool(), of).await?, outcome })
    }
}

impl NewReadToken {
    pub async fn make(self, app: &App, of: RepoOrOwner, viewer: &Viewer) -> Result<(StatusCode, ReadTokenOutcome)> {
        match manage::make_read_token(app, of, &self.name, viewer.name()).await {
            Ok((_, token)) => Ok((StatusCode::CREATED, ReadTokenOutcome::Made(token))),
            Err(error @ (Error::Invalid(_) | Error::Conflict(_))) => {
                Ok((error.status(), ReadTokenOutcome::Refused { name: self.name, problem: error.to_string() }))
            }
            Err(error) => Err(error),
        }
    }
}
