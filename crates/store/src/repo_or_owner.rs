//! Changing what both a repository and an owner can have, such as a token.

use coverline_core::{OwnerId, RepoId};
use sqlx::PgConnection;

use crate::audit::{self, Action};
use crate::owners::LockedOwner;
use crate::{Durability, Locked, Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepoOrOwner {
    Repo(RepoId),
    Owner(OwnerId),
}

impl RepoOrOwner {
    pub(crate) fn repo(self) -> Option<RepoId> {
        if let Self::Repo(id) = self { Some(id) } else { None }
    }

    pub(crate) fn owner(self) -> Option<OwnerId> {
        if let Self::Owner(id) = self { Some(id) } else { None }
    }
}

pub enum LockedEither {
    Repo(Locked),
    Owner(LockedOwner),
}

impl Store {
    /// `None` if the owner has been deleted.
    pub async fn lock_either(&self, of: RepoOrOwner) -> Result<Option<LockedEither>> {
        Ok(match of {
            RepoOrOwner::Repo(id) => Some(LockedEither::Repo(self.lock(id, Durability::Flushed).await?)),
            RepoOrOwner::Owner(id) => self.lock_owner(id).await?.map(LockedEither::Owner),
        })
    }
}

impl LockedEither {
    pub fn db(&mut self) -> &mut PgConnection {
        match self {
            Self::Repo(tx) => tx.db(),
            Self::Owner(tx) => tx.db(),
        }
    }

    /// Also writes to its audit log.
    pub async fn commit_with_entry(self, actor: &str, action: Action, detail: &str) -> Result<()> {
        match self {
            Self::Repo(mut tx) => {
                audit::record(&mut tx, actor, action, detail).await?;
                tx.commit().await
            }
            Self::Owner(mut tx) => {
                tx.record(actor, action, detail).await?;
                tx.commit().await
            }
        }
    }
}
