//! What the server learns from the forges, and what it queues to tell them. Nothing here runs for a repository whose forge is
//! not configured.

pub mod adding;
pub mod announce;
pub mod learn;
pub mod privacy;
pub mod progress;
pub mod resume;
pub mod retry;
pub mod untested;
pub mod webhook;

use std::sync::Arc;
use std::time::Duration;

use coverline_core::names::one_line;
use coverline_forge::{Forge, ForgeError, ForgeRepoId, PullRequest, PullState, RepoRef};
use coverline_store::forges::{pulls, repos};
use coverline_store::repos::Repo;
use coverline_store::{Locked, StoreError};

use crate::app::App;
use crate::app::error::Error;

pub fn repo_ref(repo: &Repo) -> RepoRef {
    let id = repo.forge_repo_id.as_deref().and_then(|id| id.parse().ok());
    RepoRef { path: repo.path.clone(), id: id.map(ForgeRepoId) }
}

/// A repository on its forge.
pub struct Remote {
    pub app: App,
    pub forge: Arc<dyn Forge>,
    pub repo: RepoRef,
}

/// Why work with a forge stopped. The forge's faults are tried again at the forge's pace, and ours at the queue's.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error(transparent)]
    Own(#[from] Error),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Own(error.into())
    }
}

pub type Attempt<T> = Result<T, Failure>;

impl Remote {
    fn of(app: &App, repo: &Repo) -> Option<Self> {
        Some(Self { forge: app.forges.get(&repo.forge)?.clone(), app: app.clone(), repo: repo_ref(repo) })
    }

    /// For queued work, which can outlive its forge's table in the config file.
    pub fn required(app: &App, repo: &Repo) -> Attempt<Self> {
        let gone = || ForgeError::Permanent(format!("the forge `{}` is not in this server's config file", repo.forge));
        Ok(Self::of(app, repo).ok_or_else(gone)?)
    }

    /// Learns the repository's id, path, default branch and visibility.
    async fn refresh(&self, repo: &Repo) -> Attempt<()> {
        let Some(found) = self.read_and_follow_privacy(repo.id).await?.found else { return Ok(()) };
        let described = repos::Described {
            forge_repo_id: &found.id.to_string(),
            path: &found.path,
            default_branch: found.default_branch.as_ref(),
        };
        Ok(repos::describe(self.app.store.pool(), repo.id, &described).await?)
    }
}

pub async fn describe_pull(tx: &mut Locked, pull: &PullRequest) -> Result<(), StoreError> {
    let (title, is_open) = (one_line(&pull.title, 300), pull.state == PullState::Open);
    pulls::describe(tx, &pulls::Described { number: pull.number, title: &title, is_open, head: &pull.head }).await
}

/// Ends the work when the time is up or the server stops, neither of which may wait for a forge.
pub async fn within<T>(app: &App, limit: Duration, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
    let cut_short = |why: String| Err(ForgeError::Transient(why).into());
    match app.stopping.run_until_cancelled(tokio::time::timeout(limit, work)).await {
        Some(Ok(outcome)) => outcome,
        Some(Err(_)) => cut_short(format!("the forge had not answered in full after {} seconds", limit.as_secs())),
        None => cut_short("the server was stopped".to_owned()),
    }
}
