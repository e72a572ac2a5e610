//! Who may upload: the holder of an upload token, a CI job with an OIDC token, or a fork's pull request with neither.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use coverline_core::PullNumber;
use coverline_core::wire::{PULL_REQUEST_HEADER, REPOSITORY_HEADER};
use coverline_store::repos;

use super::viewer::token;
use crate::accounts::{ci_jobs, forks};
use crate::app::App;
use crate::error::{Error, Result};
use crate::intake::Sender;
use crate::secrets;

/// How a workflow's `GITHUB_TOKEN` begins. It does not show which branch or commit the job is for.
const WORKFLOW_TOKEN: &str = "ghs_";

/// What a request says of the pull request that it is for, in case it has no token that counts.
pub struct ForkClaim {
    /// `owner/name` or `forge/owner/name`.
    pub repository: String,
    pub pull: PullNumber,
    /// The size of the request.
    pub bytes: u64,
}

impl ForkClaim {
    fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        Some(Self {
            repository: text(REPOSITORY_HEADER)?.to_owned(),
            pull: PullNumber::parse(text(PULL_REQUEST_HEADER)?)?,
            bytes: text(CONTENT_LENGTH.as_str())?.parse().ok()?,
        })
    }
}

impl Sender {
    async fn identify(app: &App, token: Option<&str>) -> Result<Self> {
        let refusal = |problem: &str| {
            Error::Unauthorized(format!(
                "{problem} Use the upload token that {} gave when the repository was added, or make a new one on its \
                 Tokens page.",
                app.public_url
            ))
        };
        let token = token.ok_or_else(|| refusal("The upload has no token."))?;
        if token.starts_with(WORKFLOW_TOKEN) {
            return Err(refusal(
                "This is the workflow's own GitHub token: set COVERALLS_REPO_TOKEN, or the action's `github-token`, to \
                 an upload token instead.",
            ));
        }
        if let Some((repo, job)) = ci_jobs::identify(app, token).await? {
            return Ok(Self { ci_job: Some(job), ..Self::trusted(repo) });
        }
        let repo = repos::by_upload_token(app.store.pool(), secrets::hash(token)).await?;
        repo.map(Self::trusted).ok_or_else(|| refusal("No repository has this upload token."))
    }

    /// A fork's job has no token, or the workflow's own, or an OIDC token that names the fork. Any other token that is
    /// refused is a mistake to mend, and must not quietly become an unverified upload.
    pub async fn with_token_or_fork(app: &App, token: Option<&str>, claim: Option<ForkClaim>) -> Result<Self> {
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        let outcome = Self::identify(app, token).await;
        let (Err(Error::Unauthorized(_)), Some(claim)) = (&outcome, claim) else { return throttled(app, outcome) };
        if let Some(token) = token
            && !token.starts_with(WORKFLOW_TOKEN)
            && !ci_jobs::is_genuine(app, token).await
        {
            return throttled(app, outcome);
        }
        app.throttle.stranger()?;
        match forks::admit(app, &claim.repository, claim.pull, claim.bytes).await {
            Ok(repo) => Ok(Self { unverified_in: Some(claim.pull), ..Self::trusted(repo) }),
            Err(Error::Unauthorized(_)) if token.is_some() => outcome,
            Err(error) => Err(error),
        }
    }
}

fn throttled(app: &App, outcome: Result<Sender>) -> Result<Sender> {
    if matches!(outcome, Err(Error::Unauthorized(_))) {
        app.throttle.failed_token()?;
    }
    outcome
}

impl FromRequestParts<App> for Sender {
    type Rejection = Error;

    async fn from_request_parts(Parts { headers, .. }: &mut Parts, app: &App) -> Result<Self> {
        Self::with_token_or_fork(app, token(headers), ForkClaim::in_headers(headers)).await
    }
}
