//! Wake-up calls between servers. One can be lost, so whoever waits for one also polls.

use coverline_core::BuildId;
use sqlx::postgres::PgListener;

use crate::{Durability, Result, Store};

pub(crate) const WORK_CHANNEL: &str = "coverline_work";
pub(crate) const BUILD_CHANNEL: &str = "coverline_build";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    WorkQueued,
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
        let build = self.0.recv().await?.payload().parse();
        Ok(build.map_or(Notice::WorkQueued, |id| Notice::BuildChanged(BuildId(id))))
    }
}
