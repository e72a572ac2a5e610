//! Raising the events that webhooks hear of. `notify` sends them when their turn comes.

use coverline_core::figures::Verdict;
use coverline_core::life::BuildState;
use coverline_core::webhooks::Event;
use coverline_core::{BuildId, WebhookId};
use coverline_store::builds::{self, FullBuild};
use coverline_store::forges::lookups::{self, LookupState};
use coverline_store::webhooks::{self, Webhook, deliveries};
use coverline_store::{Locked, branches};

use crate::app::App;
use crate::app::error::Result;

/// In the transaction that settles the build or changes its verdict, once its branches' heads have moved.
pub async fn raise(app: &App, tx: &mut Locked, id: BuildId) -> Result<()> {
    if app.config.webhooks.allow.is_empty() {
        return Ok(());
    }
    let listening = webhooks::listening(tx).await?;
    if listening.is_empty() {
        return Ok(());
    }
    let Some(full) = builds::by_id(tx.db(), id).await? else { return Ok(()) };
    let Some(verdict) = verdict_to_tell(app, tx, &full).await? else { return Ok(()) };
    let build = &full.build;
    let result = (verdict, build.summary.as_ref().map(|summary| summary.totals));
    if build.state == BuildState::Complete && webhooks::note_result(tx, id, &result).await? {
        // Changed settings have old builds computed again, and those are no news to a webhook that came later.
        let hears =
            |hook: &Webhook| hook.events.contains(&Event::BuildCompleted) && hook.created_at <= build.updated_at;
        deliveries::add(tx, &ids_where(&listening, hears), Event::BuildCompleted, id, verdict).await?;
    }
    let event = match verdict {
        Verdict::Failed | Verdict::Error => Event::BranchFailed,
        Verdict::Passed | Verdict::Waived if build.summary.is_some() => Event::BranchRecovered,
        _ => return Ok(()),
    };
    let watching = ids_where(&listening, |hook| hook.events != [Event::BuildCompleted]);
    if !watching.is_empty() && stands_for_default_branch(tx, &full).await? {
        let changed = webhooks::note_branch(tx, &watching, event == Event::BranchFailed).await?;
        let hears = |hook: &Webhook| hook.events.contains(&event) && changed.contains(&hook.id);
        deliveries::add(tx, &ids_where(&listening, hears), event, id, verdict).await?;
    }
    Ok(())
}

fn ids_where(webhooks: &[Webhook], is_wanted: impl Fn(&Webhook) -> bool) -> Vec<WebhookId> {
    webhooks.iter().filter(|hook| is_wanted(hook)).map(|hook| hook.id).collect()
}

/// `None` while the build is under way or its forge is still being asked: it is computed again either way.
async fn verdict_to_tell(
    app: &App,
    tx: &mut Locked,
    FullBuild { repo, build, .. }: &FullBuild,
) -> Result<Option<Verdict>> {
    if !build.state.is_settled() || build.imported_from.is_some() {
        return Ok(None);
    }
    let lookup = lookups::get(tx.db(), repo.id, build.id).await?.filter(|_| app.forges.get(&repo.forge).is_some());
    Ok(match (lookup.map(|lookup| lookup.state), build.verdict()) {
        (Some(LookupState::Asking), _) => None,
        // The pass may be due to what the forge never told.
        (Some(LookupState::Abandoned), Verdict::Passed) if build.summary.is_some() => Some(Verdict::Pending),
        (_, verdict) => Some(verdict),
    })
}

/// Whether it is the default branch's head, or its latest complete build while the head is still under way.
async fn stands_for_default_branch(tx: &mut Locked, FullBuild { repo, build, .. }: &FullBuild) -> Result<bool> {
    let Some(branch) = repo.default_branch.as_ref().filter(|_| build.is_push) else { return Ok(false) };
    let Some(head) = branches::head(tx, branch).await? else { return Ok(false) };
    if head == build.id {
        return Ok(true);
    }
    Ok(branches::latest(tx.db(), repo.id, branch).await? == Some(build.id)
        && builds::by_id(tx.db(), head).await?.is_some_and(|head| head.build.verdict() != Verdict::Error))
}
