//! Who makes a call. With no token it is a fork's pull request, which only the body or an earlier call names.

use axum::extract::{FromRequest, FromRequestParts, Request};
use coverline_core::Sha;
use coverline_core::upload::CommitFacts;
use coverline_store::announced;
use coverline_store::builds::Trust;
use serde::Deserialize;

use super::call::{self, Call};
use crate::accounts::{Destination, Sender, forks};
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;
use crate::app::{App, secrets};
use crate::web::credentials::token;
use crate::web::input::Path;

/// A stranger's call is read too, so it must be small.
const MAX_CALL_BYTES: usize = 256 << 10;

pub struct Caller {
    pub sender: Sender,
    pub call: Call,
    /// The commit in the address.
    sha: Option<Sha>,
}

#[derive(Deserialize)]
struct Address {
    /// `acme:::sub::::widget`
    slug: String,
    sha: Option<String>,
}

impl Caller {
    /// What was announced of the commit in the address, or else what this call says of it.
    pub async fn announced_commit(&self, app: &App) -> Result<CommitFacts> {
        let Self { sender, call, sha } = self;
        let sha = sha.clone().ok_or_else(call::no_commit)?;
        let known =
            announced::find(app.store.pool(), sender.repo.id, sender.trust(), &sha, call.run().as_ref()).await?;
        Ok(known.unwrap_or_else(|| call.commit(sha)))
    }
}

impl FromRequest<App> for Caller {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut head, body) = request.into_parts();
        let Path(address) = Path::<Address>::from_request_parts(&mut head, app).await?;
        let body = Spool::of(app, body, Some(MAX_CALL_BYTES)).await?.into_bytes()?;
        let axum::Json(call) =
            axum::Json::<Call>::from_bytes(if body.is_empty() { b"{}".as_slice() } else { &body[..] })?;
        let (token, sha) = (token(&head.headers), address.sha.as_deref().and_then(Sha::parse));
        let repository = address.slug.replace("::::", "/").replace(":::", "/");
        let mut pull = call.pull();
        if let (None, Some(sha)) = (pull, &sha)
            && !token.is_some_and(secrets::is_upload_token)
            && let Some(repo) = forks::open_repo(app, &repository).await?
        {
            let known = announced::find(app.store.pool(), repo.id, Trust::Unverified, sha, call.run().as_ref()).await?;
            pull = known.and_then(|commit| commit.pull_request).map(|pull| pull.number);
        }
        let destination = Destination { repository: Some(repository), pull, bytes: body.len() as u64 };
        Ok(Self { sender: Sender::with_token_or_fork(app, token, destination).await?, call, sha })
    }
}
