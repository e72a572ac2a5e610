//! Storing a lookup's answer, and waking what it concerns.

use chrono::TimeDelta;
use coverline_core::upload::PullFacts;
use coverline_core::{BuildId, Time};
use coverline_forge::PullRequest;
use coverline_store::builds::{self, Build, facts};
use coverline_store::forges::files;
use coverline_store::forges::lookups::{self, Lookup, LookupState};
use coverline_store::forges::pulls::{self, Release};
use coverline_store::{Locked, ancestry, branches, merge_queue, watches};

use super::ask::Answer;
use crate::app::App;
use crate::app::error::Result;
use crate::forges::{announce, describe_pull};

const SHORTEST_PAUSE: TimeDelta = TimeDelta::seconds(3);
/// How long a forge may lag a push.
const LAG: TimeDelta = TimeDelta::minutes(2);
/// How long after a push its pull request is found without a webhook.
const PULL_WAIT: TimeDelta = TimeDelta::days(3);
/// How long a merge queue's build is watched for its merge.
const QUEUE_WAIT: TimeDelta = TimeDelta::days(1);
const LONGEST_PAUSE: TimeDelta = TimeDelta::hours(3);

/// Returns when to look again.
pub async fn record(app: &App, tx: &mut Locked, id: BuildId, answer: Answer) -> Result<Option<Time>> {
    let Some(full) = builds::by_id(tx.db(), id).await? else { return Ok(None) };
    let learned = ancestry::record(tx, &answer.ancestry).await?;
    let mut has_news = learned.is_news;
    if has_news {
        watches::wake(tx, id, &learned.watched).await?;
    }
    has_news |= lookups::set_commit_facts(tx, id, answer.parents.as_deref(), answer.settings_file.as_deref()).await?;
    if answer.author.is_some() || answer.committed_at.is_some() {
        facts::attribute(tx, id, answer.author.as_deref(), answer.committed_at).await?;
    }
    if let Some(files) = &answer.codeowners {
        has_news |= lookups::set_codeowners(tx, id, files).await?;
    }
    if let Some((pull, facts)) = &answer.pull {
        has_news |= record_pull(tx, &full.build, pull, facts).await?;
    }
    if let Some(tip) = &answer.queue_target {
        merge_queue::land(tx, Some(&tip.branch), &[&tip.sha]).await?;
    }

    let before = super::current(tx, id).await?;
    let was_awaited = before.state != LookupState::Answered;
    // The texts are still to come, and their failures count with the earlier ones.
    let attempts = if was_awaited { before.attempts } else { 0 };
    lookups::put(tx, id, &Lookup { state: LookupState::Answered, hold_until: tx.now, attempts, last_error: None })
        .await?;
    if has_news || was_awaited {
        if let Some(merge) = &answer.possible_merge {
            lookups::set_possible_merge(tx, id, merge).await?;
        }
        files::forget_missing(tx, id).await?;
        facts::recompute(tx, &[id]).await?;
    } else if answer.pull.is_some() {
        // The forge may only now show this commit as the head, which the comment waits for.
        announce::announce(app, tx, &full, full.build.state).await?;
    }
    look_again(tx, &full.build, &answer).await
}

/// Returns whether the build has news.
async fn record_pull(tx: &mut Locked, build: &Build, pull: &PullRequest, facts: &PullFacts) -> Result<bool> {
    let has_own_build = match &facts.head {
        Some(head) if build.is_push => pulls::has_own_build(tx, pull.number, head).await?,
        _ => false,
    };
    if has_own_build || branches::of_build(tx.db(), build.repo_id, build.id).await?.contains(&pull.target) {
        return Ok(false);
    }
    let has_news = pulls::set_facts(tx, build.id, facts).await?;
    // The ancestry that came with the answer may put the pull request's heads in another order.
    coverline_store::pulls::note_build(tx, pull.number, build.id).await?;
    if let Some(head) = facts.head.as_ref().filter(|_| !build.is_push)
        && pulls::has_own_build(tx, pull.number, head).await?
    {
        let released = pulls::release(tx, head, Release::HasOwnBuild(pull.number)).await?;
        facts::recompute(tx, released.as_slice()).await?;
    }
    describe_pull(tx, pull).await?;
    Ok(has_news)
}

/// Each pause is half the build's age, so the looks are few.
async fn look_again(tx: &mut Locked, build: &Build, answer: &Answer) -> Result<Option<Time>> {
    let age = tx.now - build.created_at;
    let may_get_pull = match build.branch.as_ref().filter(|_| answer.awaits_pull && age < PULL_WAIT) {
        Some(branch) => branches::head(tx, branch).await? == Some(build.id),
        None => false,
    };
    let pause = (age / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    let may_land = answer.queue_target.is_some() && age < QUEUE_WAIT;
    Ok((may_get_pull || may_land || (answer.is_behind && age < LAG)).then(|| tx.now + pause))
}
