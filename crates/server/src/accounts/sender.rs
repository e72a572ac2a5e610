//! Who may upload: the holder of a repository's or an owner's upload token, a CI job with an OIDC token, or a fork's
//! pull request with neither.

use coverline_core::PullNumber;
use coverline_core::upload::CommitFacts;
use coverline_forge::CiIdentity;
use coverline_store::builds::Trust;
use coverline_store::owners;
use coverline_store::repos::{self, Repo};
use coverline_store::texts::TextScope;

use crate::accounts::{ci_jobs, forks, owner_uploads};
use crate::app::App;
use crate::app::client::Client;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};

/// How a workflow's `GITHUB_TOKEN` begins. It does not show which branch or commit the job is for.
pub(super) const WORKFLOW_TOKEN: &str = "ghs_";

/// What a request says that it is for. It counts with an owner's token, and for a fork's pull request with none.
#[derive(Default)]
pub struct Destination {
    /// `owner/name` or `forge/owner/name`.
    pub repository: Option<String>,
    pub pull: Option<PullNumber>,
    /// The size of the request.
    pub bytes: u64,
}

impl Destination {
    pub(super) fn is_pull_into_other(&self, forge: &str, path: &str) -> bool {
        let is_other =
            |name: &String| ![path, &format!("{forge}/{path}")].iter().any(|own| own.eq_ignore_ascii_case(name));
        self.pull.is_some() && self.repository.as_ref().is_some_and(is_other)
    }
}

/// Whoever has shown that they may upload to a repository.
#[derive(Clone, Debug)]
pub struct Sender {
    pub repo: Repo,
    /// The only pull request that it may upload for, if it showed no credentials.
    pub unverified_in: Option<PullNumber>,
    /// What its OIDC token says, if it showed one.
    pub ci_job: Option<CiIdentity>,
}

impl Sender {
    /// One that may upload anything to the repository.
    pub fn trusted(repo: Repo) -> Self {
        Self { repo, unverified_in: None, ci_job: None }
    }

    pub fn text_scope(&self) -> TextScope {
        TextScope { repo: self.repo.id, unverified_in: self.unverified_in }
    }

    pub fn trust(&self) -> Trust {
        if self.unverified_in.is_some() { Trust::Unverified } else { Trust::Verified }
    }

    /// Keeps what the sender says of a commit within what it may say.
    pub async fn vet(&self, app: &App, mut commit: CommitFacts) -> Result<CommitFacts> {
        match (self.unverified_in, &self.ci_job) {
            (Some(number), _) => forks::vet(app, &self.repo, number, &mut commit).await?,
            (None, Some(job)) => ci_jobs::vet(app, &self.repo, job, &mut commit).await?,
            (None, None) => {}
        }
        Ok(commit)
    }

    async fn identify(app: &App, token: Option<&str>, destination: &Destination) -> Result<Self> {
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
        if TokenKind::OwnerUpload.is_kind_of(token) {
            let owner = owners::by_upload_token(app.store.pool(), secrets::hash(token)).await?;
            let owner = owner.ok_or_else(|| Error::Unauthorized("No owner has this upload token.".to_owned()))?;
            return owner_uploads::repo_for_token(app, &owner, destination.repository.as_deref())
                .await
                .map(Self::trusted);
        }
        if let Some((repo, job)) = ci_jobs::identify(app, token, Some(destination)).await? {
            return Ok(Self { ci_job: Some(job), ..Self::trusted(repo) });
        }
        let repo = repos::by_upload_token(app.store.pool_for_lookups(), secrets::hash(token)).await?;
        repo.map(Self::trusted).ok_or_else(|| refusal("No repository has this upload token."))
    }

    /// A fork's job has no token, or the workflow's own, or an OIDC token that names the fork. Any other token that is
    /// refused is a mistake to mend, and must not quietly become an unverified upload.
    pub async fn with_token_or_fork(app: &App, token: Option<&str>, destination: Destination) -> Result<Self> {
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        let outcome = Self::identify(app, token, &destination).await.inspect(|_| Client::note_upload_token());
        let Destination { repository, pull, bytes } = destination;
        let (Err(Error::Unauthorized(_)), Some(repository), Some(pull)) = (&outcome, repository, pull) else {
            return throttled(app, outcome);
        };
        if let Some(token) = token
            && !token.starts_with(WORKFLOW_TOKEN)
            && !ci_jobs::is_genuine(app, token).await
        {
            return throttled(app, outcome);
        }
        app.throttle.stranger()?;
        match forks::admit(app, &repository, pull, bytes).await {
            Ok(repo) => Ok(Self { unverified_in: Some(pull), ..Self::trusted(repo) }),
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
