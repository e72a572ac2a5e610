//! Recording what has been said of a commit, and waking the builds that the news concerns.

use coverline_core::Label;
use coverline_core::upload::{Ancestor, CommitFacts};
use coverline_store::builds::Trust;
use coverline_store::builds::facts::{self, BuildFacts, Recorded};
use coverline_store::forges::pulls::{Release, release};
use coverline_store::watches::{self, Topic};
use coverline_store::{Locked, ancestry, branches, pulls, runs};

use crate::app::error::Result;

/// Each machine of a Jenkins or Bitbucket run makes its own merge commit. The first to upload names it for them all.
pub async fn adopt_equal_merge(
    tx: &mut Locked,
    commit: &mut CommitFacts,
    run: Option<&Label>,
    trust: Trust,
) -> Result<()> {
    let (Some(run), Some(parents @ [_, _])) = (run, commit.parents()) else { return Ok(()) };
    let pull_request = commit.pull_request.as_ref().map(|pull| pull.number);
    if let Some(first) = runs::tested_merge(tx, run, parents, trust, pull_request).await? {
        commit.rename(&first);
    }
    Ok(())
}

pub async fn build(tx: &mut Locked, said: &BuildFacts<'_>) -> Result<Recorded> {
    let commit = said.commit;
    let mut build = facts::record(tx, said).await?;
    // Nothing that a stranger says may reach another build.
    let shared: &[Ancestor] = if said.trust == Trust::Verified { &commit.ancestry } else { &[] };
    let mut topics: Vec<_> = ancestry::record(tx, shared).await?.iter().map(Topic::from).collect();
    build.has_news |= !topics.is_empty();
    match (&commit.pull_request, &commit.branch) {
        (Some(pull), _) => pulls::note_build(tx, pull.number, build.id).await?,
        (None, Some(branch)) => {
            if branch.queue_target().is_none() && branches::join(tx, build.id, branch).await? && !build.is_new {
                build.has_news = true;
                if let Some(sha) = &commit.sha {
                    release(tx, sha, Release::PushedTo(branch)).await?;
                }
                topics.extend(commit.sha.iter().map(Topic::from).chain([branch.into()]));
            }
            if build.has_queued {
                land_queued(tx).await?;
            }
        }
        (None, None) => {}
    }
    if !topics.is_empty() {
        watches::wake(tx, build.id, &topics).await?;
    }
    Ok(build)
}

/// A merge queue's build joins the branch that now contains it.
async fn land_queued(tx: &mut Locked) -> Result<()> {
    for (build, branch) in branches::take_landed(tx).await? {
        branches::join(tx, build, &branch).await?;
        facts::recompute(tx, &[build]).await?;
    }
    Ok(())
}
