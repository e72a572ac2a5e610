//! Asking the forge whether a commit is an open pull request's, for senders whose word is not enough.

use coverline_core::{PullNumber, Sha};
use coverline_forge::{Forge, ForgeError, PullRequest, PullState};
use coverline_store::repos::Repo;

use super::person::unanswered;
use crate::app::App;
use crate::app::caches::ConfirmedPulls;
use crate::app::error::{Error, Result};
use crate::forges::repo_ref;

/// The pull request, which must be open and, if `tested` is given, have it as its head or as a test merge of its head.
/// `None` if the repository's forge is not configured.
pub async fn confirm(app: &App, repo: &Repo, number: PullNumber, tested: Option<&Sha>) -> Result<Option<PullRequest>> {
    let Some(forge) = app.forges.get(&repo.forge) else { return Ok(None) };
    let ConfirmedPulls { pulls, checks } = &app.caches.confirmed_pulls;
    let key = (repo.id, number, tested.cloned());
    if let Some(known) = pulls.get(&key) {
        return Ok(Some(known));
    }
    checks.check_key(&repo.id).map_err(|_| {
        Error::Unavailable("Too many pull requests of this repository are being checked. Try again shortly.".to_owned())
    })?;
    let found = unless_absent(forge.pull_request(&repo_ref(repo), number).await)?;
    let pull = found.filter(|pull| pull.state == PullState::Open).ok_or_else(|| {
        Error::Forbidden(format!("{} has no open pull request {number}, so this needs its upload token.", repo.slug()))
    })?;
    if let Some(tested) = tested
        && !tests_head(forge.as_ref(), repo, tested, &pull.head).await?
    {
        return Err(Error::Forbidden(format!(
            "The commit {} is neither the head of pull request {number}, which is {}, nor a test merge of it. If there \
             has been a newer push, its own run will upload.",
            tested.short(),
            pull.head.short()
        )));
    }
    pulls.insert(key, pull.clone());
    Ok(Some(pull))
}

async fn tests_head(forge: &dyn Forge, repo: &Repo, tested: &Sha, head: &Sha) -> Result<bool> {
    if tested == head {
        return Ok(true);
    }
    let ancestry = unless_absent(forge.ancestry(&repo_ref(repo), tested).await)?.unwrap_or_default();
    Ok(ancestry.commits.iter().any(|commit| commit.sha == *tested && commit.parents.get(1) == Some(head)))
}

fn unless_absent<T>(answer: Result<T, ForgeError>) -> Result<Option<T>> {
    match answer {
        Err(ForgeError::NotFound(_)) => Ok(None),
        answer => answer.map(Some).map_err(unanswered),
    }
}
