//! A repository is public only while its forge shows it as public, unless a maintainer has confirmed otherwise.
//!
//! One that the forge hides turns private here. The reverse is left to a maintainer.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use coverline_core::RepoId;
use coverline_forge::{OrAbsent, RepoRef, Repository};
use coverline_store::forges::repos::{self, Shown};
use coverline_store::repos::{Repo, Visibility};
use futures_util::FutureExt;

use super::{Attempt, Remote, within};
use crate::app::App;
use crate::app::caches::PrivacyCheck;

/// How long the forge's word lets strangers read.
const FRESH: TimeDelta = TimeDelta::minutes(2);
/// The same for badges and lists, which show no source and are asked for far more often.
const FRESH_FOR_FIGURES: TimeDelta = TimeDelta::minutes(10);
/// The same while the forge cannot answer.
const OUTAGE_GRACE: TimeDelta = TimeDelta::hours(1);
/// How long a page waits for the forge.
const PATIENCE: Duration = Duration::from_secs(5);

/// Whether a stranger may read the repository now.
pub async fn is_public(app: &App, repo: &Repo) -> bool {
    if !is_due(app, repo, FRESH) {
        return repo.visibility == Visibility::Public;
    }
    shared_check(app, repo).await.unwrap_or_else(|| is_confirmed_within(repo, OUTAGE_GRACE))
}

/// Whether a stranger may see its name and totals. It never waits: the forge's answer counts from the next request.
pub fn is_listed(app: &App, repo: &Repo) -> bool {
    if is_due(app, repo, FRESH_FOR_FIGURES) {
        drop(shared_check(app, repo));
        // Figures that the forge once showed as public stay so, because each new build asks it again.
        return repo.forge_public_at.is_some();
    }
    repo.visibility == Visibility::Public
}

/// Asks the forge now and follows it. Returns whether the repository is still public, or `None` with no answer.
pub async fn check(app: &App, repo: &Repo) -> Option<bool> {
    let remote = Remote::of(app, repo)?;
    let reading = within(app, PATIENCE, remote.read_and_follow_privacy(repo.id)).await;
    let warn = |error: &_| tracing::warn!(%error, repo = repo.slug(), "cannot ask the forge whether it is public");
    reading.inspect_err(warn).ok().map(|reading| reading.is_still_public)
}

fn is_due(app: &App, repo: &Repo, fresh: TimeDelta) -> bool {
    repo.visibility == Visibility::Public
        && !repo.public_anyway
        && app.forges.get(&repo.forge).is_some()
        && !is_confirmed_within(repo, fresh)
}

fn is_confirmed_within(repo: &Repo, period: TimeDelta) -> bool {
    repo.forge_public_at.is_some_and(|at| Utc::now() - at < period)
}

/// One check serves all who read at the time, and goes on if they leave.
fn shared_check(app: &App, repo: &Repo) -> PrivacyCheck {
    app.caches.privacy.checks.get_with(repo.id, || {
        let (app, repo) = (app.clone(), repo.clone());
        let checking = tokio::spawn(async move {
            app.caches.privacy.calls.check_key(&repo.forge).ok()?;
            check(&app, &repo).await
        });
        checking.map(|answer| answer.ok().flatten()).boxed().shared()
    })
}

pub(super) struct Reading {
    pub found: Option<Repository>,
    is_still_public: bool,
}

impl Remote {
    pub(super) async fn read_and_follow_privacy(&self, repo: RepoId) -> Attempt<Reading> {
        let found = self.forge.repository(&self.repo).await.or_absent()?;
        let shown = match &found {
            Some(found) if is_private(found) => Shown::Private,
            Some(_) => Shown::Public,
            None if self.has_private_successor().await? => Shown::PrivateSuccessor,
            None => Shown::Nothing,
        };
        Ok(Reading { found, is_still_public: repos::follow_privacy(self.app.store.pool(), repo, shown).await? })
    }

    async fn has_private_successor(&self) -> Attempt<bool> {
        if self.repo.id.is_none() {
            return Ok(false);
        }
        let at_its_path = self.forge.repository(&RepoRef::by_path(&self.repo.path)).await.or_absent()?;
        Ok(at_its_path.as_ref().is_some_and(is_private))
    }
}

fn is_private(repo: &Repository) -> bool {
    repo.visibility == coverline_forge::Visibility::Private
}
