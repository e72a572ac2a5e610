//! Letting the detail of old builds expire. Their totals, checks and verdicts stay.

use std::fmt;

use coverline_core::{BuildId, RepoId};
use serde::Deserialize;
use sqlx::postgres::PgArguments;
use sqlx::query::QueryAs;
use sqlx::{Connection, Postgres};

use super::{Cleaner, with_needed};
use crate::database::connect_for_long_work;
use crate::{Durability, Result, Store};

/// Builds to a transaction, which holds the repository's lock.
const BATCH: usize = 50;
const MAX_DAYS: i32 = 36_500;

/// The `[retention]` table of the configuration. Whatever it does not name is kept for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// Each job's own report, from the build's last upload.
    pub job_days: Days,
    /// The lines of a pull request's builds, from its closing or its last upload, whichever is later.
    pub pull_request_days: Days,
    /// The lines of builds that are on neither a pull request nor the default branch.
    pub branch_days: Days,
    pub default_branch_days: Days,
}

impl Retention {
    /// What the storage page proposes while nothing is set to expire.
    pub const SUGGESTED: Self = Self {
        job_days: Days(Some(90)),
        pull_request_days: Days(Some(180)),
        branch_days: Days(Some(365)),
        default_branch_days: Days(None),
    };

    pub fn keeps_everything(&self) -> bool {
        *self == Self::default()
    }

    fn bind<Row>(&self, query: Query<Row>, repo: RepoId) -> Query<Row> {
        let query = query.bind(repo).bind(self.job_days.0).bind(self.pull_request_days.0);
        query.bind(self.branch_days.0).bind(self.default_branch_days.0)
    }
}

type Query<Row> = QueryAs<'static, Postgres, Row, PgArguments>;

/// `None` is for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Days(pub Option<i32>);

/// As the configuration has it.
impl fmt::Display for Days {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(days) => days.fmt(out),
            None => out.write_str("\"forever\""),
        }
    }
}

impl TryFrom<serde_json::Value> for Days {
    type Error = String;

    fn try_from(value: serde_json::Value) -> std::result::Result<Self, String> {
        match value.as_i64().and_then(|days| i32::try_from(days).ok()) {
            Some(days @ 1..=MAX_DAYS) => Ok(Self(Some(days))),
            _ if value == "forever" => Ok(Self(None)),
            _ => Err(format!("{value} is neither a number of days from 1 to {MAX_DAYS} nor \"forever\"")),
        }
    }
}

/// What the build `$b` is old enough to lose, or null if it is current. `$2` to `$5` are the fields of [`Retention`].
#[rustfmt::skip]
macro_rules! due {
    ($b:literal) => {
        concat!(
            "(select case
                 when this.state in ('open', 'processing')
                     or exists (select from queue where repo_id = $1 and task = 'compute' and subject = this.id offset 0)
                     then null
                 -- An open pull request.
                 when p.number is not null and p.closed_at is null
                     and coalesce(p.updated_at > now() - $3 * interval '1 day', true) then null
                 -- A branch's head: its newest build, or the one that its badge shows.
                 when exists (
                     select from branch_builds on_branch where repo_id = $1 and build_id = this.id and this.id in (
                         (select latest_id from branches where repo_id = $1 and name = on_branch.branch),
                         (select max(build_id) from branch_builds where repo_id = $1 and branch = on_branch.branch)) offset 0)
                     then null
                 -- Flags that a build yet to come could carry forward.
                 when this.pull_request is null and this.summary -> 'flags' <> '{}' and extract(epoch from now() - this.updated_at)
                     < 86400 * (this.status #>> '{settings,carryforward_max_days}')::numeric then null
                 when greatest(this.updated_at, p.updated_at, p.closed_at) < now() - interval '1 day' * case
                     when this.pull_request is not null then $3
                     when exists (select from branch_builds where repo_id = $1 and build_id = this.id and branch = (
                         select coalesce(default_branch, forge_default_branch, seen_default_branch) from repos where id = $1)
                         offset 0) then $5
                     else $4 end then 'lines'
                 when this.updated_at < now() - $2 * interval '1 day' then 'jobs' end
              from (select ", $b, ".*) this
              left join lateral (select * from pull_requests
                  where repo_id = $1 and number = coalesce(this.pull_request, this.judged_as) offset 0) p on true)"
        )
    };
}

/// The builds, among those that meet `$condition`, that have something to lose and are no current build's base.
macro_rules! expiring {
    ($condition:literal) => {
        concat!(
            "select id, due from (select id, expired, ",
            due!("b"),
            " as due from builds b where repo_id = $1 and ",
            $condition,
            " and expired is distinct from 'lines' offset 0) judged
             where due is not null and due is distinct from expired and not exists (
                 select from builds follower where repo_id = $1 and base_id = judged.id and expired is null and ",
            due!("follower"),
            " is null offset 0)"
        )
    };
}

/// A build that outlasts its base is settled for good too, since computing it again could only make it worse.
const EXPIRE: &str = concat!(
    "with expiring as materialized (",
    expiring!("id = any($6)"),
    "), lost_jobs as (
         update builds set expired = 'jobs', figures = figures || '{\"jobs_expired\": true}'
         where repo_id = $1 and id = any(array(select id from expiring where due = 'jobs'))
     ), lost_lines as (
         update builds set expired = 'lines', figures = null, roots = '{}', tree = null, changed_paths = null, start_texts = null,
             status = status || jsonb_build_object('kept', case when figures is not null
                 then jsonb_build_object('jobs', figures -> 'jobs', 'checks', figures -> 'checks') end)
         where repo_id = $1 and id = any(array(select id from expiring where due = 'lines'))
     ), lost_base as (
         update builds set expired = 'base' where repo_id = $1 and base_id = any(array(select id from expiring))
         and expired is null and id not in (select id from expiring) returning id
     ), unwatched as (
         delete from watches where repo_id = $1
         and build_id = any(array(select id from expiring union all select id from lost_base)))
     select id from expiring"
);

/// How many builds are due, and the bytes of the blobs and texts that no build would need without their detail.
const ESTIMATE: &str = concat!(
    with_needed!(
        "(select repo_id, id, codeowners, coalesce(due, expired) as expired,
              case when due = 'lines' then '{}' else roots end as roots, case when due = 'lines' then null else tree end as tree
          from builds left join expiring using (id) where repo_id = $1)"
    ),
    ", expiring as materialized (",
    expiring!("true"),
    ") select count(*) as builds, case when count(*) = 0 then 0 else (
         select coalesce(sum(coalesce(object_bytes, octet_length(data))), 0)::bigint from (
             select object_bytes, data from blobs where repo_id = $1 and not exists (select from needed where key = address)
             union all select object_bytes, data from texts where repo_id = $1
                 and not exists (select from needed where key = git_id) and not exists (select from needed where key = md5)
         ) unneeded) end as bytes
     from expiring"
);

/// What retention would take from a repository if it were applied now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Savings {
    /// Those that would lose detail.
    #[sqlx(try_from = "i64")]
    pub builds: u64,
    /// Compressed, without the database's own overhead.
    #[sqlx(try_from = "i64")]
    pub bytes: u64,
}

impl Store {
    /// In the order of `repos`. It changes nothing, and costs about as much as collecting their garbage.
    pub async fn estimate_savings(&self, repos: &[RepoId], retention: &Retention) -> Result<Vec<Savings>> {
        let mut session = connect_for_long_work(&self.pool().connect_options()).await?;
        let mut savings = Vec::new();
        for &repo in repos {
            savings
                .push(retention.bind(sqlx::query_as(ESTIMATE), repo).persistent(false).fetch_one(&mut session).await?);
        }
        session.close().await?;
        Ok(savings)
    }
}

impl Cleaner<'_> {
    pub(super) async fn expire_builds(&mut self, repo: RepoId, retention: &Retention) -> Result<()> {
        if retention.keeps_everything() {
            return Ok(());
        }
        // The search holds no lock, so each batch is judged again under it.
        let found: Vec<(BuildId,)> =
            retention.bind(sqlx::query_as(expiring!("true")), repo).fetch_all(&mut self.session).await?;
        for batch in found.chunks(BATCH) {
            let batch: Vec<_> = batch.iter().map(|(build,)| *build).collect();
            let mut tx = self.store.lock(repo, Durability::Flushed).await?;
            let expired: Vec<(BuildId,)> =
                retention.bind(sqlx::query_as(EXPIRE), repo).bind(batch).fetch_all(tx.db()).await?;
            tx.commit().await?;
            self.cleaned.expired_builds += expired.len() as u64;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn zero_is_not_taken_to_mean_either_now_or_never() {
        let read = |days| serde_json::from_value::<Days>(days).map(|days| days.0).map_err(|error| error.to_string());
        assert_eq!((read(json!(7)), read(json!("forever"))), (Ok(Some(7)), Ok(None)));
        for wrong in [json!(0), json!(-1), json!(0.5), json!("7"), json!(1_i64 << 40)] {
            assert!(read(wrong).unwrap_err().contains("nor \"forever\""));
        }
    }
}
