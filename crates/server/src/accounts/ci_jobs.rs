//! CI jobs that show an OIDC token from their forge. Such a job may write only about what it was started for.

use coverline_core::upload::{CommitFacts, PullFacts};
use coverline_core::{BranchName, PullNumber};
use coverline_forge::{CiIdentity, CiTokenError, Secret};
use coverline_store::repos::Repo;
use coverline_store::upload_access;

use super::{Destination, heads, owner_uploads};
use crate::app::App;
use crate::app::error::{Error, Result};

/// Whether the repository's forge has an issuer in the configuration.
pub fn are_trusted(app: &App, repo: &Repo) -> bool {
    are_trusted_on(app, &repo.forge)
}

pub fn are_trusted_on(app: &App, forge: &str) -> bool {
    app.config.forges.get(forge).is_some_and(|forge| forge.oidc_issuer.is_some())
}

/// Whether it is a valid OIDC token, for whichever repository.
pub async fn is_genuine(app: &App, token: &str) -> bool {
    app.forges.verify_ci_token(&Secret::from(token), &app.public_url).await.is_ok()
}

/// The job and its repository. `None` if it is not an OIDC token. An upload gives its `destination`, and may add the
/// repository.
pub async fn identify(app: &App, token: &str, destination: Option<&Destination>) -> Result<Option<(Repo, CiIdentity)>> {
    let (forge, job) = match app.forges.verify_ci_token(&Secret::from(token), &app.public_url).await {
        Ok(verified) => verified,
        Err(CiTokenError::NotOidc) => return Ok(None),
        Err(error @ CiTokenError::KeysUnavailable(_)) => {
            return Err(Error::Unavailable(format!("The OIDC token cannot be checked now: {error}.")));
        }
        Err(error) => return Err(Error::Unauthorized(format!("Refused: {error}."))),
    };
    let mut repo =
        upload_access::bind_forge_id(app.store.pool(), forge, &job.repo_id.to_string(), &job.repo_path).await?;
    // A fork's job is for the repository that it names, even if an owner holds the fork too.
    if repo.is_none() && destination.is_some_and(|asked| !asked.is_pull_into_other(forge, &job.repo_path)) {
        repo = owner_uploads::repo_for_ci_job(app, forge, &job).await?;
    }
    let repo = repo.ok_or_else(|| {
        Error::Unauthorized(format!(
            "The OIDC token is for {forge}/{} (id {} on the forge), which has not been added to {}.",
            job.repo_path, job.repo_id, app.public_url
        ))
    })?;
    Ok(Some((repo, job)))
}

/// Refuses what the token does not cover, and takes from it what the client left out.
pub async fn vet(app: &App, repo: &Repo, job: &CiIdentity, commit: &mut CommitFacts) -> Result<()> {
    let own_pull = PullNumber::from_ref(&job.git_ref);
    // Some of these, such as `pull_request_target`, have the target branch as their ref.
    if own_pull.is_some() || job.event.contains("pull_request") || job.event.contains("merge_request") {
        vet_pull_run(app, repo, job, own_pull, commit).await
    } else {
        vet_branch_run(job, commit)
    }
}

async fn vet_pull_run(
    app: &App,
    repo: &Repo,
    job: &CiIdentity,
    own: Option<PullNumber>,
    commit: &mut CommitFacts,
) -> Result<()> {
    if commit.pull_request.is_none() && commit.branch.is_none() {
        commit.pull_request = own.map(PullFacts::numbered);
    }
    let Some(said) = commit.pull_request.as_mut().filter(|said| own.is_none_or(|own| own == said.number)) else {
        return Err(beyond("a pull request's run, so it can upload only for that pull request"));
    };
    let tested = commit.sha.get_or_insert_with(|| job.sha.clone());
    // The job may have checked out the head in place of the test merge that the token names.
    if *tested != job.sha {
        let confirmed = heads::confirm(app, repo, said.number, Some(tested)).await?;
        said.head = confirmed.map(|pull| pull.head);
    }
    Ok(())
}

fn vet_branch_run(job: &CiIdentity, commit: &mut CommitFacts) -> Result<()> {
    let head = commit.pull_request.as_ref().and_then(|pull| pull.head.as_ref());
    if commit.sha.iter().chain(head).any(|said| *said != job.sha) {
        return Err(beyond(&format!("a run for the commit {}, so it can upload only for that", job.sha.short())));
    }
    let own = BranchName::parse(&job.git_ref);
    if let (Some(own), Some(said)) = (&own, &commit.branch)
        && own != said
        // Codecov's CLI gives a merge queue's target as the branch.
        && own.queue_target().as_ref() != Some(said)
    {
        return Err(beyond(&format!("a run on the branch {own}, so it cannot upload for {said}")));
    }
    // A tag's run is on no branch, whatever the tag is called.
    (commit.sha, commit.branch) = (Some(job.sha.clone()), own);
    Ok(())
}

fn beyond(reach: &str) -> Error {
    Error::Forbidden(format!("The OIDC token is from {reach}. Anything else needs the repository's upload token."))
}
