//! The work queue: a table with leases, back-off and an attempt cap. Entries for one subject coalesce.
//!
//! Entries go by their priority. Within one priority the repositories take turns, each with its oldest entry.

use std::ops::RangeInclusive;
use std::time::Duration;

use coverline_core::{BuildId, RepoId, Time};
use serde::Deserialize;
use sqlx::PgExecutor;

use crate::notices::WORK_CHANNEL;
use crate::{Locked, Result};

/// A worker that stops renewing for this long is taken to have crashed.
pub const LEASE: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Task {
    /// The subject is a build.
    Compute,
    /// Asking the forge about a build, which is the subject.
    LookUp,
    /// The subject is a row of the outbox.
    Deliver,
    /// Passing changed settings on to the repository's builds. The subject says what has changed.
    Reconfigure,
    /// The subject is a delivery to an outgoing webhook.
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[repr(i16)]
pub enum Priority {
    /// Someone is waiting for it, as for a new upload's verdict.
    Awaited = 0,
    /// It brings a result that has been given already up to date.
    Recomputation = 1,
}

/// An entry that this worker holds the lease on.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Claim {
    pub repo_id: RepoId,
    pub task: Task,
    pub subject: i64,
    /// Changes each time that the work is asked for.
    pub revision: i64,
    /// Tells this claim from a later one of the same entry.
    lease: i64,
    pub priority: Priority,
    /// Its place among its repository's entries.
    pub run_at: Time,
    /// Since the work was last asked for, this one included.
    pub attempts: i32,
}

/// Asks for awaited work to be done at `run_at` or sooner. Work that is under way is then done again.
pub async fn enqueue(db: impl PgExecutor<'_>, repo: RepoId, task: Task, subjects: &[i64], run_at: Time) -> Result<()> {
    enqueue_as(db, repo, task, subjects, run_at, Priority::Awaited).await
}

/// Queues the `(subject, priority)` rows of `$entries` as the task `$2` of the repository `$1`, for the time `$4`, and
/// notifies the channel `$5`. An entry that is there already keeps the more urgent priority. `$entries` may read a
/// query that comes `after` the word `with`.
macro_rules! enqueue_rows {
    ($(after: $earlier:literal,)? entries: $entries:literal) => {
        concat!(
            "with ",
            $($earlier, ", ",)?
            "queued as (
                 insert into queue (repo_id, task, run_at, subject, priority) select distinct $1, $2, $4, * from (",
            $entries,
            ") entry
                 on conflict (repo_id, task, subject) do update set revision = excluded.revision, attempts = 0,
                     priority = least(queue.priority, excluded.priority),
                     run_at = case when queue.leased_until is null then least(queue.run_at, $4) else $4 end)
             select pg_notify($5, json_build_array($2, $1)::text) where $4 <= clock_timestamp()"
        )
    };
}

/// A `with` query that has the settings passed on to the builds of each repository that `$ids` selects, after all
/// awaited work.
macro_rules! reconfigure_repos {
    ($ids:expr) => {
        concat!(
            "reconfigured as (
                 insert into queue (repo_id, task, subject, run_at, priority)
                 select id, 'reconfigure', 0, now(), 1 from (",
            $ids,
            ") changed on conflict (repo_id, task, subject) do update
                 set revision = excluded.revision, attempts = 0, run_at = least(queue.run_at, now()))"
        )
    };
}
pub(crate) use reconfigure_repos;

pub async fn enqueue_as(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    task: Task,
    subjects: &[i64],
    run_at: Time,
    priority: Priority,
) -> Result<()> {
    let query = sqlx::query(enqueue_rows!(entries: "select unnest($3::bigint[]), $6::smallint")).bind(repo).bind(task);
    query.bind(subjects).bind(run_at).bind(WORK_CHANNEL).bind(priority).execute(db).await?;
    Ok(())
}

/// A build is awaited until its figures include its latest upload.
pub(crate) async fn enqueue_builds(tx: &mut Locked, builds: &[BuildId], run_at: Time) -> Result<()> {
    let sql = enqueue_rows!(
        entries: "select wanted, case when (select completed and computed_at >= updated_at from builds where id = wanted)
             then $6 else $7 end from unnest($3::bigint[]) wanted"
    );
    let query = sqlx::query(sql).bind(tx.repo).bind(Task::Compute).bind(builds).bind(run_at).bind(WORK_CHANNEL);
    query.bind(Priority::Recomputation).bind(Priority::Awaited).execute(tx.db()).await?;
    Ok(())
}

/// After an upload or a finish call: the build is `open` if a run is, else `processing`, and is computed at `run_at`.
pub async fn reopen_build(tx: &mut Locked, build: BuildId, run_at: Time) -> Result<()> {
    let sql = enqueue_rows!(
        after: "reopened as (
            update builds set updated_at = $6, state = case when exists (
                select from runs where repo_id = $1 and build_id = $3 and parallel and finished_attempt is null offset 0)
            then 'open' else 'processing' end where repo_id = $1 and id = $3 and expired is null returning id)",
        entries: "select id, $7::smallint from reopened"
    );
    let query = sqlx::query(sql).bind(tx.repo).bind(Task::Compute).bind(build).bind(run_at).bind(WORK_CHANNEL);
    query.bind(tx.now).bind(Priority::Awaited).execute(tx.db()).await?;
    Ok(())
}

/// Has `base` computed as urgently as the build that is waiting for it.
pub async fn hasten(tx: &mut Locked, base: BuildId, priority: Priority) -> Result<()> {
    let sql = "update queue set priority = $4 where (repo_id, task, subject) = ($1, $2, $3) and priority > $4";
    sqlx::query(sql).bind(tx.repo).bind(Task::Compute).bind(base).bind(priority).execute(tx.db()).await?;
    Ok(())
}

/// Which entries a worker may take next.
#[derive(Clone, Copy, Debug)]
pub struct Turn<'a> {
    /// The repository that had the last turn. The search begins with the next one, and goes round.
    pub after: RepoId,
    pub least_urgent: Priority,
    pub except: &'a [RepoId],
}

impl Turn<'_> {
    /// The ranges of repository ids to search, in order. They leave out the excepted ones, whose entries may be many.
    fn ranges(&self) -> Vec<RangeInclusive<i64>> {
        let mut ranges = vec![self.after.0.saturating_add(1)..=i64::MAX, 0..=self.after.0];
        for &RepoId(repo) in self.except {
            if let Some(at) = ranges.iter().position(|range| range.contains(&repo)) {
                let (first, last) = ranges[at].clone().into_inner();
                ranges.splice(at..=at, [first..=repo - 1, repo + 1..=last]);
            }
        }
        ranges.retain(|range| !range.is_empty());
        ranges
    }
}

pub async fn claim(db: impl PgExecutor<'_>, task: Task, turn: Turn<'_>) -> Result<Option<Claim>> {
    let (mut priorities, mut firsts, mut lasts) = (Vec::new(), Vec::new(), Vec::new());
    for priority in [Priority::Awaited, Priority::Recomputation].into_iter().filter(|it| *it <= turn.least_urgent) {
        for range in turn.ranges() {
            priorities.push(priority);
            firsts.push(*range.start());
            lasts.push(*range.end());
        }
    }
    // The stretches of the index are searched in the order given, and only until one has an entry.
    let sql = "update queue set leased_until = now() + $2, lease = nextval('queue_revisions'), attempts = attempts + 1
               where (repo_id, task, subject) = (
                   select found.* from unnest($3::smallint[], $4::bigint[], $5::bigint[]) stretch (priority, first, last),
                   lateral (
                       select repo_id, task, subject from queue
                       where task = $1 and priority = stretch.priority and repo_id between first and last
                           and run_at <= now() and (leased_until is null or leased_until < now())
                       order by repo_id, run_at limit 1 for update skip locked) found
                   limit 1)
               returning repo_id, task, subject, revision, lease, priority, run_at, attempts";
    let query = sqlx::query_as(sql).bind(task).bind(LEASE).bind(priorities).bind(firsts).bind(lasts);
    Ok(query.fetch_optional(db).await?)
}

/// How many entries are due within `horizon`, or under way.
pub async fn backlog(db: impl PgExecutor<'_>, horizon: Duration) -> Result<i64> {
    let sql = "select count(*) from queue where run_at <= now() + $1 or leased_until is not null";
    Ok(sqlx::query_scalar(sql).bind(horizon).fetch_one(db).await?)
}

type Query<'q> = sqlx::query::Query<'q, sqlx::Postgres, sqlx::postgres::PgArguments>;

/// Once another worker has claimed the entry, none of these changes it.
impl Claim {
    /// Binds the entry's key, its lease and its revision as `$1` to `$5`.
    fn query(&self, sql: &'static str) -> Query<'static> {
        sqlx::query(sql).bind(self.repo_id).bind(self.task).bind(self.subject).bind(self.lease).bind(self.revision)
    }

    /// Returns false if the lease is no longer this claim's.
    pub async fn renew(&self, db: impl PgExecutor<'_>) -> Result<bool> {
        let sql = "update queue set leased_until = now() + $6 where (repo_id, task, subject, lease) = ($1, $2, $3, $4)";
        Ok(self.query(sql).bind(LEASE).execute(db).await?.rows_affected() > 0)
    }

    /// Ends the work, to be done again at `again` if that is set. Returns false if its results must be dropped: the
    /// lease was lost, or the work has been asked for anew.
    pub async fn finish(&self, db: impl PgExecutor<'_>, again: Option<Time>) -> Result<bool> {
        let sql = "with done as (
                       delete from queue where (repo_id, task, subject, lease, revision) = ($1, $2, $3, $4, $5)
                           and $6::timestamptz is null
                       returning true as current
                   ), kept as (
                       update queue set leased_until = null, lease = null, attempts = 0, last_error = null,
                           run_at = case when revision = $5 then $6 else run_at end
                       where (repo_id, task, subject, lease) = ($1, $2, $3, $4) and (revision <> $5 or $6 is not null)
                       returning revision = $5 as current)
                   select from (select * from done union all select * from kept) outcome where current";
        Ok(self.query(sql).bind(again).fetch_optional(db).await?.is_some())
    }

    /// As [`Self::retry`], but with a fresh count of attempts.
    pub async fn postpone(&self, db: impl PgExecutor<'_>, delay: Duration, error: &str) -> Result<()> {
        let sql =
            "update queue set leased_until = null, lease = null, attempts = 0, last_error = $7, run_at = now() + $6
                   where (repo_id, task, subject, lease) = ($1, $2, $3, $4)";
        self.query(sql).bind(delay).bind(error).execute(db).await?;
        Ok(())
    }

    /// Gives up the lease, and has the work tried again after `delay`.
    pub async fn retry(&self, db: impl PgExecutor<'_>, delay: Duration, error: &str) -> Result<()> {
        let sql = "update queue set leased_until = null, lease = null, last_error = $7,
                       run_at = case when revision = $5 then now() + $6 else run_at end
                   where (repo_id, task, subject, lease) = ($1, $2, $3, $4)";
        self.query(sql).bind(delay).bind(error).execute(db).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_goes_round_and_passes_over_the_excepted_repositories() {
        let except = [7, 2, 5, 6, 2].map(RepoId);
        let turn = Turn { after: RepoId(5), least_urgent: Priority::Awaited, except: &except };
        assert_eq!(turn.ranges(), [8..=i64::MAX, 0..=1, 3..=4]);
    }
}
