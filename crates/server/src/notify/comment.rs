//! The pull request's one comment, which shows the build of its present head.

use chrono::{TimeDelta, Utc};
use coverline_core::figures::Verdict;
use coverline_core::judge::markdown;
use coverline_core::{PullNumber, Sha};
use coverline_forge::{PullRequest, PullState};
use coverline_store::builds::Build;
use coverline_store::forges::{lookups, pulls};
use coverline_store::{Durability, ancestry};
use serde::{Deserialize, Serialize};

use super::{DeliveryOutcome, DeliverySender, Subject, summary};
use crate::forges::{Attempt, Remote, describe_pull};

/// Starts the comment, unseen, so that it can be found again.
const MARKER: &str = "<!-- coverline -->";

#[derive(Default, Serialize, Deserialize)]
struct Shown {
    head: Option<Sha>,
    /// `None` while it is in doubt.
    body: Option<String>,
}

impl DeliverySender {
    pub(super) async fn comment(&self) -> Attempt<DeliveryOutcome> {
        let (Remote { app, forge, repo }, number) = (&self.remote, self.about::<PullNumber>()?);
        let asker = self.subject(self.delivery.build_id).await?;
        if asker.is_some_and(|asker| !asker.full.status.settings.comment) {
            return Ok(DeliveryOutcome::NothingToSay);
        }
        let pull = forge.pull_request(repo, number).await?;
        let (db, repo_id) = (app.store.pool(), self.delivery.repo_id);
        let of_head = pulls::owner(db, repo_id, &pull.head, Some(number)).await?;
        let newest = pulls::current_build(db, repo_id, number).await?.unwrap_or(self.delivery.build_id);
        let subject = self.subject(of_head.unwrap_or(newest)).await?;
        let Some(subject) = subject.filter(|subject| subject.verdict != Verdict::Pending) else {
            return Ok(DeliveryOutcome::Deferred);
        };
        self.note_changes(&subject, &pull).await?;
        let (shown, head) = (self.shown::<Shown>(), subject.full.build.head().cloned());
        // Of two heads that are both past, the one that shows stays unless the other is known to be newer.
        if let Some(showing) = &shown.head
            && of_head.is_none()
            && shown.head != head
            && !self.descends_from(&subject.full.build, showing).await?
        {
            return Ok(DeliveryOutcome::AlreadyShown);
        }
        let text = format!("{MARKER}\n{}", summary::written(app, &subject).await?.1);
        let body = markdown::cut(&text, forge.comment_limit());
        let was_sent = shown.body.as_ref() == Some(&body) && !self.delivery.resend;
        // Someone may have deleted it.
        if was_sent && forge.find_comment(repo, number, MARKER).await?.is_some() {
            return Ok(DeliveryOutcome::AlreadyShown);
        }
        // Computing an old build again must not stir up a pull request that was closed long ago.
        let is_current =
            pull.state == PullState::Open || Utc::now() - subject.full.build.updated_at < TimeDelta::days(1);
        let has_news = is_current && summary::has_news(app, &subject).await?;
        // A comment that is already there is kept true, however little there is to say.
        let is_wanted = subject.full.status.settings.comment
            && (has_news || forge.find_comment(repo, number, MARKER).await?.is_some());
        if !is_wanted {
            return Ok(DeliveryOutcome::NothingToSay);
        }
        self.set_shown(&Shown { head: head.clone(), body: None }).await?;
        forge.put_comment(repo, number, MARKER, &body).await?;
        self.set_shown(&Shown { head, body: Some(body) }).await?;
        Ok(DeliveryOutcome::Sent)
    }

    async fn descends_from(&self, build: &Build, commit: &Sha) -> Attempt<bool> {
        let mut tx = self.remote.app.store.lock(build.repo_id, Durability::Relaxed).await?;
        let descendants = ancestry::descendant_builds(&mut tx, commit).await?;
        tx.commit().await?;
        Ok(descendants.contains(&build.id))
    }

    /// Without a webhook, this is how a new title or target comes to light.
    async fn note_changes(&self, subject: &Subject, pull: &PullRequest) -> Attempt<()> {
        let build = &subject.full.build;
        let mut tx = self.remote.app.store.lock(build.repo_id, Durability::Relaxed).await?;
        describe_pull(&mut tx, pull).await?;
        let lookup = lookups::get(tx.db(), build.repo_id, build.id).await?;
        let is_retargeted = pull.state == PullState::Open && build.target.as_ref() != Some(&pull.target);
        if is_retargeted && !build.is_push && lookup.is_some_and(|lookup| lookup.last_error.is_none()) {
            let now = tx.now;
            lookups::enqueue(&mut tx, build.id, now).await?;
        }
        Ok(tx.commit().await?)
    }
}
