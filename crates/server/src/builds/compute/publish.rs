//! Storing a build's publication, and in the same transaction moving its badges and waking the builds that depend on it.

use coverline_core::Time;
use coverline_core::life::BuildState;
use coverline_store::builds::results::{self, NewFigures};
use coverline_store::builds::{FullBuild, Status, facts};
use coverline_store::queue::Claim;
use coverline_store::watches::{self, Topic};
use coverline_store::{Locked, branches};

use crate::app::App;
use crate::app::error::Result;
use crate::builds::events;
use crate::forges::announce;

#[derive(Clone, Debug)]
pub struct Publication {
    pub state: BuildState,
    pub status: Status,
    pub figures: NewFigures,
    /// When the passing of time alone would change it.
    pub look_again: Option<Time>,
}

/// `before` is the build as it was when it was planned.
pub async fn publish(
    app: &App,
    tx: &mut Locked,
    claim: Claim,
    before: &FullBuild,
    publication: Publication,
) -> Result<()> {
    if !claim.finish(tx.db(), publication.look_again).await? {
        return Ok(());
    }
    let build = &before.build;
    let on_branches =
        results::publish(tx, build.id, publication.state, &publication.status, &publication.figures).await?;
    tx.priority = claim.priority;
    announce::announce(app, tx, before, publication.state).await?;

    let is_news = match &publication.figures {
        NewFigures::Keep => None,
        NewFigures::Provisional(_) => build.completed.then_some(true),
        NewFigures::Clear => Some(build.completed),
        NewFigures::Complete(new) => {
            Some(!build.completed || !before.figures.as_ref().is_some_and(|old| old.serves_as(&new.1)))
        }
    };
    let mut topics: Vec<_> = build.sha.iter().map(Topic::from).collect();
    // The look for the branch's newest build may have been left to this one, which may now never complete.
    let has_moved_on = !build.completed && publication.state != build.state;
    if (is_news.is_some() || has_moved_on) && build.is_push {
        let newcomer = (!build.completed && matches!(publication.figures, NewFigures::Complete(_))).then_some(build.id);
        for branch in on_branches {
            topics.extend([(&branch).into(), Topic::any_branch()]);
            branches::refresh_latest(tx, &branch, newcomer).await?;
        }
    }
    if publication.state.is_settled() {
        events::raise(app, tx, build.id).await?;
    }
    // Without news, only the builds that were waiting for this one to be computed need another look.
    let is_news = is_news == Some(true);
    let watchers = watches::watchers(tx, build.id, if is_news { &topics } else { &[] }).await?;
    let ids = |is_complete| {
        watchers.iter().filter(|watcher| watcher.is_complete == is_complete).map(|w| w.id).collect::<Vec<_>>()
    };
    // They take this build's place in the queue, or all that follow them would be taken up only to wait in turn.
    facts::enqueue(tx, &ids(false), claim.run_at).await?;
    if is_news {
        facts::recompute(tx, &ids(true)).await?;
    }
    Ok(())
}
