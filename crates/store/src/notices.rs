//! Wake-up calls between servers. One can be lost, so whoever waits for one also polls.

use coverline_core::{BuildId, RepoId};
use sqlx::postgres::PgListener;

use crate::queue::Task;
use crate::{Durability, Result, Store};

pub(crate) const WORK_CHANNEL: &str = "coverline_work";
pub(crate) const BUILD_CHANNEL: &str = "coverline_build";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queued {
    For(Task, RepoId),
    /// Work of any kind, for any repositories.
    Unspecified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    WorkQueued(Queued),
    BuildChanged(BuildId),
}

pub struct Notices(PgListener);

impl Notices {
    pub async fn listen(store: &Store) -> Result<Self> {
        let mut listener = PgListener::connect_with(store.pool_for(Durability::Relaxed)).await?;
        listener.listen_all([WORK_CHANNEL, BUILD_CHANNEL]).await?;
        Ok(Self(listener))
    }

    pub async fn next(&mut self) -> Result<Notice> {
        let notice = self.0.recv().await?;
        if let Ok(build) = notice.payload().parse() {
            return Ok(Notice::BuildChanged(BuildId(build)));
        }
        let queued = serde_json::from_str(notice.payload()).map(|(task, repo)| Queued::For(task, repo));
        Ok(Notice::WorkQueued(queued.unwrap_or(Queued::Unspecified)))
    }
}
