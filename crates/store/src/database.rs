//! Connections to PostgreSQL.

use std::time::Duration;

use coverline_core::JobId;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgConnection, PgPool};

use crate::bucket::Bucket;
use crate::lock_waiters::LockWaiters;
use crate::{Result, blobs};

/// How long a request waits for the database before it gets a 503.
const PATIENCE: Duration = Duration::from_secs(10);
/// A connection that was in use this recently is not tested first, which would double the cost of a badge.
const TRUSTED_IDLE: Duration = Duration::from_millis(250);
/// With fewer than this, any plan is quick.
const FEW_JOBS: i64 = 64;

pub(crate) const SNAPSHOT: &str = "begin isolation level repeatable read read only";

/// Overrules a database that is set not to wait for the disk, and leaves a stricter setting as it is.
macro_rules! flush_commits {
    () => {
        "select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'"
    };
}

/// Without the timeouts that a shared database server often sets, and that reading everything would run into.
pub(crate) async fn connect_for_long_work(database: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let mut connection = PgConnection::connect_with(database).await?;
    let setup = concat!(
        "set jit = off; set statement_timeout = 0; set idle_in_transaction_session_timeout = 0; ",
        flush_commits!()
    );
    connection.execute(setup).await?;
    Ok(connection)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On disk before the commit returns.
    Flushed,
    /// For work that the queue would redo, or that a later flushed commit depends on and checks.
    Relaxed,
}

#[derive(Clone)]
pub struct Store {
    flushed: PgPool,
    relaxed: PgPool,
    pub(crate) lock_waiters: LockWaiters,
    pub(crate) cache: blobs::Cache,
    pub(crate) bucket: Option<Bucket>,
}

impl Store {
    /// Opens up to `connections` connections of each durability, as they are needed.
    pub fn new(options: PgConnectOptions, connections: u32, bucket: Option<Bucket>) -> Self {
        let pool = |setup: &'static str| {
            PgPoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(PATIENCE)
                .test_before_acquire(false)
                .before_acquire(|connection, use_so_far| {
                    Box::pin(async move { Ok(use_so_far.idle_for < TRUSTED_IDLE || connection.ping().await.is_ok()) })
                })
                .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
                .connect_lazy_with(options.clone())
        };
        // Every query is a few index probes. Compiling one, or keeping a plan made while its table was empty, costs more.
        Self {
            flushed: pool(concat!("set jit = off; set enable_seqscan = off; ", flush_commits!())),
            relaxed: pool(
                "set jit = off; set enable_seqscan = off; set synchronous_commit = off; \
                 set plan_cache_mode = force_generic_plan",
            ),
            lock_waiters: LockWaiters::default(),
            cache: blobs::new_cache(),
            bucket,
        }
    }

    /// For reads, and for writes of one statement.
    pub fn pool(&self) -> &PgPool {
        &self.flushed
    }

    /// For frequent reads by whole keys. No plan for those depends on the keys, and these connections make none anew.
    pub fn pool_for_lookups(&self) -> &PgPool {
        &self.relaxed
    }

    pub fn pool_for(&self, durability: Durability) -> &PgPool {
        match durability {
            Durability::Flushed => &self.flushed,
            Durability::Relaxed => &self.relaxed,
        }
    }

    /// Renews the statistics each time that the number of jobs has doubled. Plans made for empty tables read all of a
    /// repository's rows, and autovacuum takes a minute to notice that the tables have filled.
    pub fn keep_statistics_current(&self, newest: JobId) {
        if newest.0 < FEW_JOBS || !newest.0.unsigned_abs().is_power_of_two() {
            return;
        }
        let pool = self.relaxed.clone();
        tokio::spawn(async move {
            let sql = "analyze (skip_locked) builds, ancestry, branch_builds, runs, jobs, watches, lookups, deliveries";
            if let Err(error) = pool.execute(sql).await {
                tracing::warn!(%error, "cannot renew the database's statistics");
            }
        });
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("select").execute(&self.flushed).await?;
        Ok(())
    }

    pub async fn close(&self) {
        tokio::join!(self.flushed.close(), self.relaxed.close());
    }
}
