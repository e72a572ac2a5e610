//! The state of the whole installation, for its administrator.

use coverline_core::{BuildId, RepoId, Time};
use sqlx::PgExecutor;

use crate::Result;
use crate::notices::WORK_CHANNEL;

/// Lets a statement read `work`: the queue, with the errors that work with forges and webhooks keeps in its own tables.
macro_rules! with_work {
    ($statement:literal) => {
        concat!(
            "with work as (
                 select q.repo_id, task, q.subject, run_at, leased_until,
                     coalesce(d.build_id, w.build_id, case when task in ('compute', 'look_up') then q.subject end) as build_id,
                     q.attempts + coalesce(d.attempts, l.attempts, w.attempts, 0) as attempts,
                     coalesce(q.last_error, d.last_error, l.last_error, w.last_error) as last_error
                 from queue q left join deliveries d on task = 'deliver' and (d.repo_id, d.id) = (q.repo_id, q.subject)
                     left join webhook_deliveries w on task = 'webhook' and (w.repo_id, w.id) = (q.repo_id, q.subject)
                     left join lookups l on task = 'look_up' and (l.repo_id, l.build_id) = (q.repo_id, q.subject)) ",
            $statement
        )
    };
}

/// Figures that are cheap enough to read at every scrape.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Vitals {
    /// Entries of the queue that are due or under way.
    #[sqlx(try_from = "i64")]
    pub due: u64,
    #[sqlx(try_from = "i64")]
    pub oldest_seconds: u64,
    #[sqlx(try_from = "i64")]
    pub retrying: u64,
    #[sqlx(try_from = "i64")]
    pub failed_builds: u64,
    /// Lookups and deliveries.
    #[sqlx(try_from = "i64")]
    pub given_up: u64,
    #[sqlx(try_from = "i64")]
    pub database_bytes: u64,
}

pub async fn vitals(db: impl PgExecutor<'_>) -> Result<Vitals> {
    let sql = with_work!(
        "select count(*) filter (where run_at <= now() or leased_until is not null) as due,
             greatest(extract(epoch from now() - min(run_at)), 0)::bigint as oldest_seconds,
             count(last_error) as retrying,
             (select count(*) from builds where state = 'failed') as failed_builds,
             (select count(*) from lookups where state = 'abandoned')
                 + (select count(*) from deliveries where state = 'failed') as given_up,
             (select sum(pg_total_relation_size(oid))::bigint from pg_class where relkind = 'r'
              and relnamespace = (select oid from pg_namespace where nspname = current_schema())) as database_bytes
         from work"
    );
    Ok(sqlx::query_as(sql).fetch_one(db).await?)
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct QueueEntry {
    /// `github/acme/shop`
    pub repo: String,
    pub task: String,
    pub build_id: Option<BuildId>,
    pub run_at: Time,
    pub running: bool,
    pub attempts: i32,
    pub last_error: Option<String>,
}

/// Those that have failed come first. Timers that have not run out are left out.
pub async fn queue_entries(db: impl PgExecutor<'_>, limit: u32) -> Result<Vec<QueueEntry>> {
    let sql = with_work!(
        "select forge || '/' || path as repo, task, build_id, run_at, attempts, last_error,
             coalesce(leased_until > now(), false) as running
         from work join repos on id = repo_id
         where run_at <= now() or leased_until is not null or last_error is not null
         order by last_error is null, run_at limit $1"
    );
    Ok(sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(db).await?)
}

/// Ends the pause of every entry that is waiting after an error.
pub async fn retry_queue(db: impl PgExecutor<'_>) -> Result<()> {
    let sql = with_work!(
        ", hastened as (
             update queue set run_at = now() where (repo_id, task, subject) in (
                 select repo_id, task, subject from queue q join work using (repo_id, task, subject)
                 where work.last_error is not null and q.leased_until is null and q.run_at > now()
                 for update of q skip locked))
         select pg_notify($1, '')"
    );
    sqlx::query(sql).bind(WORK_CHANNEL).execute(db).await?;
    Ok(())
}

/// Something that has been given up.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Failure {
    pub repo: String,
    pub build_id: BuildId,
    pub error: Option<String>,
    pub at: Time,
}

/// Newest first, each with the time of its last upload.
pub async fn failed_builds(db: impl PgExecutor<'_>, limit: u32) -> Result<Vec<Failure>> {
    let sql = "select forge || '/' || path as repo, b.id as build_id, status ->> 'failure' as error, b.updated_at as at
               from builds b join repos r on r.id = repo_id where state = 'failed' order by b.id desc limit $1";
    Ok(sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(db).await?)
}

/// Lookups and deliveries, newest first, each with the time of its last attempt.
pub async fn failed_deliveries(db: impl PgExecutor<'_>, limit: u32) -> Result<Vec<Failure>> {
    let sql = "select forge || '/' || path as repo, build_id, last_error as error, at from (
                   select repo_id, build_id, last_error, updated_at as at from deliveries where state = 'failed'
                   union all select repo_id, build_id, last_error, hold_until from lookups where state = 'abandoned') given_up
               join repos r on r.id = repo_id order by at desc limit $1";
    Ok(sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(db).await?)
}

pub async fn all_failed_builds(db: impl PgExecutor<'_>) -> Result<Vec<(RepoId, Vec<BuildId>)>> {
    let sql = "select repo_id, array_agg(id) from builds where state = 'failed' group by repo_id";
    Ok(sqlx::query_as(sql).fetch_all(db).await?)
}

/// Sizes are compressed, and leave out the database's own overhead.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RepoStorage {
    pub id: RepoId,
    pub repo: String,
    #[sqlx(try_from = "i64")]
    pub builds: u64,
    #[sqlx(try_from = "i64")]
    pub coverage_bytes: u64,
    #[sqlx(try_from = "i64")]
    pub source_bytes: u64,
}

/// The largest first. It looks at every blob's row, so it is not for frequent use.
pub async fn storage_by_repo(db: impl PgExecutor<'_>, limit: u32) -> Result<Vec<RepoStorage>> {
    let sql = "select * from (
                   select id, forge || '/' || path as repo, (select count(*) from builds where repo_id = r.id) as builds,
                       (select coalesce(sum(coalesce(length(data), object_bytes)), 0)::bigint from blobs where repo_id = r.id) as coverage_bytes,
                       (select coalesce(sum(coalesce(length(data), object_bytes)), 0)::bigint from texts where repo_id = r.id) as source_bytes
                   from repos r offset 0) sized
               order by coverage_bytes + source_bytes desc, repo limit $1";
    Ok(sqlx::query_as(sql).bind(i64::from(limit)).fetch_all(db).await?)
}
