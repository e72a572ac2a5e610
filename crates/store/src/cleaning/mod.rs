//! Retention and garbage collection, by one process at a time.

mod garbage;
mod objects;
mod retention;

use std::time::Duration;

use coverline_core::RepoId;
use sqlx::{Connection, PgConnection};

pub(crate) use self::garbage::with_needed;
pub use self::retention::{Days, Retention, Savings};
use crate::database::connect_for_long_work;
use crate::webhooks::deliveries;
use crate::{Result, Store};

/// How long anything stays after it was last found to be needed, and how long after that it can still be saved. So an
/// upload or a computation may rely for this long on a blob or text that it wrote, was told of, or found in a build.
pub const GRACE: Duration = Duration::from_secs(3600);

/// Advisory locks with two keys are apart from the repositories' locks, which have one.
const TRY_TO_BE_CLEANER: &str = "select pg_try_advisory_lock(4, 1)";
const BE_CLEANER: &str = "select pg_advisory_lock(4, 1)";
/// No object is deleted while a session holds this.
pub(crate) const KEEP_OBJECTS: &str = "select pg_advisory_lock_shared(4, 2)";
const TRY_TO_DELETE_OBJECTS: &str = "select pg_try_advisory_xact_lock(4, 2)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cleaned {
    pub expired_builds: u64,
    /// Blobs and texts that a pass after [`GRACE`] will remove.
    pub condemned: u64,
    /// Blobs and texts.
    pub removed: u64,
    pub removed_bytes: u64,
    pub removed_objects: u64,
}

/// The one process that may clean, for as long as its connection lasts.
pub struct Cleaner<'a> {
    store: &'a Store,
    session: PgConnection,
    cleaned: Cleaned,
}

impl<'a> Cleaner<'a> {
    /// `None` if another process is cleaning.
    pub async fn try_start(store: &'a Store) -> Result<Option<Self>> {
        let mut cleaner = Self::connect(store).await?;
        if sqlx::query_scalar(TRY_TO_BE_CLEANER).fetch_one(&mut cleaner.session).await? {
            return Ok(Some(cleaner));
        }
        cleaner.finish().await?;
        Ok(None)
    }

    /// Waits for any other process to finish.
    pub async fn start(store: &'a Store) -> Result<Self> {
        let mut cleaner = Self::connect(store).await?;
        sqlx::query(BE_CLEANER).execute(&mut cleaner.session).await?;
        Ok(cleaner)
    }

    async fn connect(store: &'a Store) -> Result<Self> {
        let session = connect_for_long_work(&store.pool().connect_options()).await?;
        Ok(Self { store, session, cleaned: Cleaned::default() })
    }

    /// The repositories that have gone for `interval` without cleaning, the longest first.
    pub async fn due(&mut self, interval: Duration) -> Result<Vec<RepoId>> {
        let sql = "select id from repos where cleaned_at <= now() - $1 order by cleaned_at";
        Ok(sqlx::query_scalar(sql).bind(interval).fetch_all(&mut self.session).await?)
    }

    pub async fn clean(&mut self, repo: RepoId, retention: &Retention) -> Result<()> {
        // First, so that a repository that cannot be cleaned holds up no other.
        sqlx::query("update repos set cleaned_at = now() where id = $1").bind(repo).execute(&mut self.session).await?;
        self.expire_builds(repo, retention).await?;
        deliveries::forget_old(&mut self.session, repo).await?;
        self.collect_garbage(repo).await?;
        self.collect_objects(repo).await
    }

    pub async fn finish(self) -> Result<Cleaned> {
        self.session.close().await?;
        Ok(self.cleaned)
    }
}
