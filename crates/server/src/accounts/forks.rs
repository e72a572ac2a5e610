//! Uploads with no token, for a fork's pull request. Anyone can send one, so it gets a small place of its own.

use coverline_core::explain::list;
use coverline_core::upload::CommitFacts;
use coverline_core::{Label, LimitExceeded, PullNumber};
use coverline_store::repos::Repo;
use coverline_store::{Durability, upload_access};

use super::heads;
use crate::app::App;
use crate::app::error::{Error, Result};

/// What a request counts as besides its body, for the rows and the results that it leads to.
const REQUEST_BYTES: u64 = 64 << 10;

/// The repository that takes a request of `bytes` for this pull request. It is counted against the day's limit.
pub async fn admit(app: &App, name: &str, number: PullNumber, bytes: u64) -> Result<Repo> {
    let repo = find(app, name).await?;
    if heads::confirm(app, &repo, number, None).await?.is_some_and(|pull| !pull.is_from_fork()) {
        return Err(Error::Unauthorized(format!(
            "Pull request {number} is not from a fork, so its upload needs a token. Set COVERLINE_TOKEN."
        )));
    }
    let (db, limit) = (app.store.pool_for(Durability::Relaxed), app.config.limits.fork_bytes_per_day);
    if !upload_access::charge_forks(db, repo.id, bytes.saturating_add(REQUEST_BYTES), limit).await? {
        let what = "what this repository has been sent today with no token, in bytes,";
        return Err(LimitExceeded { what, setting: "fork_bytes_per_day", limit }.into());
    }
    Ok(repo)
}

/// The pull request for which this run has uploaded with no token.
pub async fn pull_of_run(app: &App, name: &str, run: &Label) -> Result<Option<PullNumber>> {
    let Some(repo) = open_repo(app, name).await? else { return Ok(None) };
    Ok(upload_access::unverified_pull_of_run(app.store.pool(), repo.id, run).await?)
}

/// The repository of this name that takes uploads from forks, if there is exactly one.
pub async fn open_repo(app: &App, name: &str) -> Result<Option<Repo>> {
    let mut open = upload_access::open_to_forks(app.store.pool(), name).await?;
    Ok(open.pop().filter(|_| open.is_empty()))
}

async fn find(app: &App, name: &str) -> Result<Repo> {
    match <[Repo; 1]>::try_from(upload_access::open_to_forks(app.store.pool(), name).await?) {
        Ok([repo]) => Ok(repo),
        Err(none) if none.is_empty() => Err(Error::Unauthorized(
            "The upload has no token, and no public repository of that name takes uploads from forks. Set \
             COVERLINE_TOKEN, or ask a maintainer to allow uploads from forks on the repository's Tokens page."
                .to_owned(),
        )),
        Err(several) => Err(Error::Invalid(format!(
            "Several repositories have that name. Pass --repo with one of: {}.",
            list(several.iter().map(Repo::slug))
        ))),
    }
}

/// Keeps the upload in its pull request, and takes from it the choice of what it is compared with and judged by.
pub async fn vet(app: &App, repo: &Repo, number: PullNumber, commit: &mut CommitFacts) -> Result<()> {
    let said = commit.pull_request.as_mut().filter(|pull| pull.number == number);
    let said = said
        .ok_or_else(|| Error::Forbidden(format!("Without a token, only pull request {number} can be uploaded for.")))?;
    commit.base = None;
    (said.target, said.start_texts) = (None, None);
    if let Some(pull) = heads::confirm(app, repo, number, commit.sha.as_ref()).await? {
        (said.head, said.target) = (Some(pull.head), Some(pull.target));
    }
    Ok(())
}
