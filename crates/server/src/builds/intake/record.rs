//! Recording what has been said of a commit, and waking the builds that the news concerns.

use coverline_core::Label;
use coverline_core::blob::Address;
use coverline_core::upload::{Ancestor, CommitFacts};
use coverline_store::builds::Trust;
use coverline_store::builds::facts::{self, BuildFacts, Recorded};
use coverline_store::forges::pulls::{Release, release};
use coverline_store::watches::{self, Topic};
use coverline_store::{Locked, ancestry, branches, merge_queue, pulls, runs, waivers};

use crate::app::error::Result;
use crate::content::Content;

/// Stores the commit's `CODEOWNERS` files, if they are known.
pub async fn codeowners(content: Content<'_>, commit: &CommitFacts) -> Result<Option<Vec<Address>>> {
    match &commit.codeowners {
        Some(files) => content.save_codeowners(files).await.map(Some),
        None => Ok(None),
    }
}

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

/// The shards of a run all say the same of their commit, so only the first needs it recorded.
pub async fn build_of_shard(tx: &mut Locked, said: &BuildFacts<'_>) -> Result<Recorded> {
    match facts::already_recorded(tx, said).await? {
        Some(recorded) => Ok(recorded),
        None => build(tx, said).await,
    }
}

pub async fn build(tx: &mut Locked, said: &BuildFacts<'_>) -> Result<Recorded> {
    let commit = said.commit;
    let mut build = facts::record(tx, said).await?;
    // Nothing that a stranger says may reach another build.
    let shared: &[Ancestor] = if said.trust == Trust::Verified { &commit.ancestry } else { &[] };
    let learned = ancestry::record(tx, shared).await?;
    build.has_news |= learned.is_news;
    let mut topics = learned.watched;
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
        }
        (None, None) => {}
    }
    if let Some(pull) = commit.merged_pull() {
        waivers::note_merged_pull(tx, build.id, pull).await?;
    }
    if build.has_queued && said.trust == Trust::Verified {
        let (target, shown) = commit.shown_on_target();
        merge_queue::land(tx, target, &shown).await?;
    }
    // No build is based on a new one yet.
    if !topics.is_empty() || (learned.is_news && !build.is_new) {
        watches::wake(tx, build.id, &topics).await?;
    }
    Ok(build)
}
