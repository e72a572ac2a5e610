//! Other services' clients give a tag, or the target of a merge queue, as if it were the branch that was tested, and a
//! pull request for what is a push.

use std::time::Duration;

use coverline_core::upload::CommitFacts;
use coverline_core::{BranchName, Sha};
use coverline_forge::{ForgeKind, OrAbsent};
use coverline_store::branches;
use coverline_store::repos::Repo;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::Result;
use crate::forges::{Attempt, Remote, within};

/// How long an upload waits for each of the forge's answers.
const PATIENCE: Duration = Duration::from_secs(3);
const PRE_RELEASES: [&str; 5] = ["alpha", "beta", "dev", "pre", "rc"];

/// The branch of a push, unless a CI token has vouched for it.
fn unchecked_branch(sender: &Sender, commit: &CommitFacts) -> Option<BranchName> {
    let is_unchecked = sender.ci_job.is_none() && commit.pull_request.is_none();
    commit.branch.clone().filter(|name| is_unchecked && name.queue_target().is_none())
}

/// `None` if there is no forge, or it does not answer.
async fn ask<T>(app: &App, repo: &Repo, question: impl AsyncFnOnce(Remote) -> Attempt<T>) -> Option<T> {
    let remote = Remote::required(app, repo).ok()?;
    let warn = |error: &_| tracing::warn!(%error, repo = repo.slug(), "cannot ask the forge about a branch");
    within(app, PATIENCE, question(remote)).await.inspect_err(warn).ok()
}

/// CircleCI names a pull request on the default branch's own run. It calls a fork's branch `pull/N`, so none is lost.
pub fn drop_guessed_pull(sender: &Sender, service: Option<&str>, commit: &mut CommitFacts) {
    let is_guessed = sender.unverified_in.is_none() && service.is_some_and(|name| name.starts_with("circle"));
    let is_default = |name: &BranchName| {
        sender.repo.default_branch.as_ref() == Some(name) || matches!(name.as_str(), "main" | "master")
    };
    if is_guessed && commit.branch.as_ref().is_some_and(is_default) {
        commit.pull_request = None;
    }
}

/// A name that is not yet a branch here is a tag if the forge says so or, failing the forge, if it is a whole version.
pub async fn drop_tag(app: &App, sender: &Sender, commit: &mut CommitFacts) -> Result<()> {
    let (Some(name), repo) = (unchecked_branch(sender, commit), &sender.repo) else { return Ok(()) };
    if repo.default_branch.as_ref() == Some(&name)
        || branches::latest(app.store.pool(), repo.id, &name).await?.is_some()
    {
        return Ok(());
    }
    let asked = name.clone();
    let answer = ask(app, repo, async move |Remote { forge, repo, .. }| {
        Ok(forge.has_tag(&repo, asked.as_str()).await? && forge.branch_head(&repo, &asked).await.or_absent()?.is_none())
    });
    if answer.await.unwrap_or_else(|| is_version(name.as_str())) {
        commit.branch = None;
    }
    Ok(())
}

/// `v1.2.3` or `1.2.3-rc.1`, but not `v1.2` or `1.2.x`, which are usual names of branches.
fn is_version(name: &str) -> bool {
    let parts: Vec<_> = name.strip_prefix('v').unwrap_or(name).splitn(3, '.').collect();
    let [major, minor, rest] = parts[..] else { return false };
    let (patch, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let stage = suffix.trim_start_matches(['-', '.']).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    [major, minor, patch].iter().all(|number| number.parse::<u32>().is_ok())
        && (suffix.is_empty() || PRE_RELEASES.contains(&stage))
}

/// Codecov's CLI gives the target's name for a run in GitHub's merge queue. Only the forge can tell that from a push.
pub async fn restore_queue(app: &App, sender: &Sender, commit: &mut CommitFacts) {
    let Some((name, tested)) = unchecked_branch(sender, commit).zip(commit.sha.clone()) else { return };
    let (asked, is_default) = (name.clone(), sender.repo.default_branch.as_ref() == Some(&name));
    let answer = ask(app, &sender.repo, async move |remote| is_queued(&remote, &asked, is_default, &tested).await);
    if answer.await == Some(true) {
        commit.branch = BranchName::parse(&format!("gh-readonly-queue/{name}/entry"));
    }
}

async fn is_queued(remote: &Remote, branch: &BranchName, is_default: bool, tested: &Sha) -> Attempt<bool> {
    let Remote { forge, repo, .. } = remote;
    if forge.kind() != ForgeKind::GitHub {
        return Ok(false);
    }
    let Some(tip) = forge.branch_head(repo, branch).await.or_absent()?.filter(|tip| tip != tested) else {
        return Ok(false);
    };
    // Another branch that has left the commit behind was more likely pushed over.
    Ok(forge.merge_base(repo, &tip, tested).await?.is_some_and(|base| base != *tested && (is_default || base == tip)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_version_passes_for_a_tag() {
        for tag in ["v1.2.3", "10.0.12", "v2.0.0-rc.1", "1.0.0rc2", "v1.0.0-beta"] {
            assert!(is_version(tag), "{tag}");
        }
        for branch in ["v1.2", "1.2.x", "release/1.2.3", "1.2.3-fix-login", "main", "v", "1..", "é.é.é"] {
            assert!(!is_version(branch), "{branch}");
        }
    }
}
