//! The lock that puts the writes to one repository in order.
//!
//! It has two parts, so that new builds can come in while earlier ones are computed:
//!
//! - *Additions* guards the adding of builds, ancestry and branches, and the rows of `repos` and `pull_requests`.
//!   Computing must do none of that writing, or it could deadlock with an upload.
//! - *Builds* guards changes to the builds and branches that are there already, with the builds' watches and their
//!   entries in the queue.
//!
//! Nobody waits for additions while holding builds.

use coverline_core::blob::Address;
use coverline_core::{RepoId, Time};
use sqlx::{PgConnection, Postgres, Transaction};
use tokio::sync::OwnedMutexGuard;

use crate::lock_waiters::Line;
use crate::queue::Priority;
use crate::{Durability, Result, Store, StoreError};

/// No statement is then planned anew for its arguments: that takes longer than running it, and others are waiting.
const BEGIN: &str = "begin; set local plan_cache_mode = force_generic_plan";

/// Takes the advisory locks `$2` in order, and selects the time after `$columns`, or null if the repository `$1` has
/// been deleted. `for key share` sees a deletion that this statement had to wait for.
macro_rules! lock_and_select {
    ($columns:literal) => {
        concat!(
            "select ",
            $columns,
            " (select clock_timestamp() from repos where id = $1 for key share)
              from (select count(pg_advisory_xact_lock(key)) from unnest($2::bigint[]) key) taken"
        )
    };
}

/// Which parts of the lock a transaction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Whole,
    /// For an upload that probably adds a build. It takes the other part once it turns out to change one.
    Additions,
    /// For computing.
    Builds,
}

impl Hold {
    fn keys(self, RepoId(repo): RepoId) -> Vec<i64> {
        match self {
            Self::Whole => vec![repo, -repo],
            Self::Additions => vec![repo],
            Self::Builds => vec![-repo],
        }
    }
}

impl Store {
    /// Begins a transaction and waits until no other one holds a part of this repository's lock. Keep it short.
    pub async fn lock(&self, repo: RepoId, durability: Durability) -> Result<Locked> {
        self.lock_part(Hold::Whole, repo, durability).await
    }

    pub async fn lock_part(&self, hold: Hold, repo: RepoId, durability: Durability) -> Result<Locked> {
        let (_turn, mut transaction) = self.begin_in_turn(hold, repo, durability).await?;
        let now = take(&mut transaction, hold, repo).await?;
        Ok(Locked { transaction, hold, repo, now, priority: Priority::Awaited })
    }

    /// Holds builds, and additions too if no upload has those at the moment.
    pub async fn lock_to_plan(&self, repo: RepoId) -> Result<Locked> {
        let (_turn, mut transaction) = self.begin_in_turn(Hold::Builds, repo, Durability::Relaxed).await?;
        let query = sqlx::query_as(lock_and_select!("pg_try_advisory_xact_lock($1),")).bind(repo);
        let (is_whole, now): (_, Option<_>) = query.bind(Hold::Builds.keys(repo)).fetch_one(&mut *transaction).await?;
        let hold = if is_whole { Hold::Whole } else { Hold::Builds };
        Ok(Locked { transaction, hold, repo, now: now.ok_or(StoreError::RepoDeleted)?, priority: Priority::Awaited })
    }

    /// Also fails unless the blobs that the transaction is going to name are there, with their chunks: PostgreSQL
    /// may have restarted without those before the manifest was written.
    pub async fn lock_to_name(
        &self,
        hold: Hold,
        repo: RepoId,
        durability: Durability,
        roots: &[Address],
    ) -> Result<Locked> {
        let (_turn, mut transaction) = self.begin_in_turn(hold, repo, durability).await?;
        // A shorter reference names a text, which need not be stored.
        let sql = lock_and_select!(
            "(select named from (
                  select distinct named from unnest($3::bytea[]) root,
                      unnest(array_prepend(root, (select refs from blobs where repo_id = $1 and address = root))) named
                  where length(named) = length(root) offset 0) each
              where (select true from blobs where repo_id = $1 and address = named) is null limit 1),"
        );
        match sqlx::query_as(sql).bind(repo).bind(hold.keys(repo)).bind(roots).fetch_one(&mut *transaction).await? {
            (_, None) => Err(StoreError::RepoDeleted),
            (Some(missing), _) => Err(StoreError::MissingBlob(missing)),
            (None, Some(now)) => Ok(Locked { transaction, hold, repo, now, priority: Priority::Awaited }),
        }
    }

    async fn begin_in_turn(
        &self,
        hold: Hold,
        repo: RepoId,
        durability: Durability,
    ) -> Result<(OwnedMutexGuard<()>, Transaction<'static, Postgres>)> {
        let line = if hold == Hold::Builds { Line::Computing(repo) } else { Line::Writing(repo) };
        let turn = self.lock_waiters.wait_for_turn(line).await?;
        Ok((turn, self.pool_for(durability).begin_with(BEGIN).await?))
    }
}

async fn take(db: &mut PgConnection, hold: Hold, repo: RepoId) -> Result<Time> {
    let query = sqlx::query_scalar::<_, Option<Time>>(lock_and_select!("")).bind(repo).bind(hold.keys(repo));
    query.fetch_one(db).await?.ok_or(StoreError::RepoDeleted)
}

/// A transaction that holds a repository's lock, or a part of it. Dropping it rolls back.
pub struct Locked {
    transaction: Transaction<'static, Postgres>,
    hold: Hold,
    pub repo: RepoId,
    /// When it last took a part of the lock. By the database's clock, so that servers agree.
    pub now: Time,
    /// That of the work that this transaction does, which the statuses and comments that it asks for inherit.
    pub priority: Priority,
}

impl Locked {
    pub fn hold(&self) -> Hold {
        self.hold
    }

    /// Comes before any change to a build that was there already.
    pub(crate) async fn hold_builds(&mut self) -> Result<()> {
        if self.hold == Hold::Additions {
            self.now = take(&mut self.transaction, Hold::Builds, self.repo).await?;
            self.hold = Hold::Whole;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.transaction.commit().await?)
    }

    pub fn db(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }
}
