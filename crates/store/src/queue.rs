//! The work queue: a table with leases, back-off and an attempt cap. Entries for one subject coalesce.

use std::time::Duration;

use coverline_core::{RepoId, Time};
use sqlx::PgExecutor;

use crate::Result;
use crate::notices::WORK_CHANNEL;

/// A worker that stops renewing for this long is taken to have crashed.
pub const LEASE: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Task {
    /// The subject is a build.
    Compute,
    /// Asking the forge about a build, which is the subject.
    LookUp,
    /// The subject is a row of the outbox.
    Deliver,
}

/// An entry that this worker holds the lease on.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Claim {
    pub repo_id: RepoId,
    pub task: Task,
    pub subject: i64,
    /// Changes each time that the work is asked for.
    pub revision: i64,
    /// Its place in the queue.
    pub run_at: Time,
    /// Since the work was last asked for, this one included.
    pub attempts: i32,
}

/// Asks for work to be done at `run_at` or sooner. Work that is under way is then done again.
pub async fn enqueue(db: impl PgExecutor<'_>, repo: RepoId, task: Task, subjects: &[i64], run_at: Time) -> Result<()> {
    let sql = "with queued as (
                   insert into queue (repo_id, task, subject, run_at) select distinct $1, $2, unnest($3::bigint[]), $4
                   on conflict (repo_id, task, subject) do update set revision = excluded.revision, attempts = 0,
                       run_at = case when queue.leased_until is null then least(queue.run_at, $4) else $4 end)
               select pg_notify($5, '') where $4 <= clock_timestamp()";
    sqlx::query(sql).bind(repo).bind(task).bind(subjects).bind(run_at).bind(WORK_CHANNEL).execute(db).await?;
    Ok(())
}

pub async fn claim(db: impl PgExecutor<'_>, task: Task) -> Result<Option<Claim>> {
    let sql = "update queue set leased_until = now() + $2, attempts = attempts + 1
               where (repo_id, task, subject) = (
                   select repo_id, task, subject from queue
                   where run_at <= now() and task = $1 and (leased_until is null or leased_until < now())
                   order by run_at limit 1 for update skip locked)
               returning repo_id, task, subject, revision, run_at, attempts";
    Ok(sqlx::query_as(sql).bind(task).bind(LEASE).fetch_optional(db).await?)
}

/// How many entries are due within `horizon`, or under way.
pub async fn backlog(db: impl PgExecutor<'_>, horizon: Duration) -> Result<i64> {
    let sql = "select count(*) from queue where run_at <= now() + $1 or leased_until is not null";
    Ok(sqlx::query_scalar(sql).bind(horizon).fetch_one(db).await?)
}

type Query<'q> = sqlx::query::Query<'q, sqlx::Postgres, sqlx::postgres::PgArguments>;

impl Claim {
    /// Binds the entry's key and revision as `$1` to `$4`.
    fn query(&self, sql: &'static str) -> Query<'static> {
        sqlx::query(sql).bind(self.repo_id).bind(self.task).bind(self.subject).bind(self.revision)
    }

    pub async fn renew(&self, db: impl PgExecutor<'_>) -> Result<()> {
        let sql = "update queue set leased_until = now() + $5
                   where (repo_id, task, subject) = ($1, $2, $3) and revision >= $4 and leased_until is not null";
        self.query(sql).bind(LEASE).execute(db).await?;
        Ok(())
    }

    /// Ends the work, to be done again at `again` if that is set. Returns false, and only gives up the lease, if it
    /// has been asked for anew, in which case its results are out of date.
    pub async fn finish(&self, db: impl PgExecutor<'_>, again: Option<Time>) -> Result<bool> {
        let sql = "with done as (
                       delete from queue where (repo_id, task, subject, revision) = ($1, $2, $3, $4) and $5::timestamptz is null
                       returning true as current
                   ), kept as (
                       update queue set leased_until = null, attempts = 0, last_error = null,
                           run_at = case when revision = $4 then $5 else run_at end
                       where (repo_id, task, subject) = ($1, $2, $3) and (revision <> $4 or $5 is not null)
                       returning revision = $4 as current)
                   select from (select * from done union all select * from kept) outcome where current";
        Ok(self.query(sql).bind(again).fetch_optional(db).await?.is_some())
    }

    /// Gives up the lease, and has the work tried again after `delay`.
    pub async fn retry(&self, db: impl PgExecutor<'_>, delay: Duration, error: &str) -> Result<()> {
        let sql = "update queue set leased_until = null, last_error = $6,
                       run_at = case when revision = $4 then now() + $5 else run_at end
                   where (repo_id, task, subject) = ($1, $2, $3)";
        self.query(sql).bind(delay).bind(error).execute(db).await?;
        Ok(())
    }
}
