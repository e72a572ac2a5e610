//! Removing the blobs and texts that no build needs. It takes no repository's lock.
//!
//! One pass condemns them, and from then on uploads are told that they are missing; sending one again saves it. A pass
//! at least [`GRACE`] later removes those that are still condemned and still not needed. Whoever was told "I have
//! that" just before has by then either made a build need it, or gone.

use coverline_core::{RepoId, Time};
use sqlx::AssertSqlSafe;

use super::{Cleaner, GRACE};
use crate::Result;

/// Rows to a statement, which is how many are locked at a time.
const BATCH: i64 = 1000;

/// The recursive query `needed (key)`: the address of every blob and the digest of every text that the builds of the
/// repository `$1` lead to. `$builds` stands in for their table.
macro_rules! with_needed {
    () => {
        with_needed!("builds")
    };
    ($builds:literal) => {
        concat!("with recursive needed (key) as (
             select root from ", $builds, " b, unnest(b.roots || b.tree || b.codeowners || array(
                 select unnest(array[report] || array(select decode(entry ->> 'manifest', 'hex') from jsonb_array_elements(attachments) entry))
                 from jobs where repo_id = $1 and build_id = b.id and coalesce(b.expired, 'base') = 'base'
                 union all select git_id from forge_files
                 where repo_id = $1 and build_id = b.id and b.expired is distinct from 'lines')) root
             where repo_id = $1 and root is not null
             union select unnest((select refs from blobs where repo_id = $1 and address = needed.key)) from needed) ")
    };
}
pub(crate) use with_needed;

/// Every blob and text of the repository that is condemned or not needed, as of one snapshot.
const SURVEY: &str = concat!(
    "insert into survey (kind, key, scope, is_needed) ",
    with_needed!(),
    ", stored as (
        select 'blobs' as kind, address as key, 0 as scope, condemned_at, needed.key is not null as is_needed
        from blobs left join needed on needed.key = address where repo_id = $1
        union all
        select 'texts', git_id, scope, condemned_at, coalesce(by_id.key, by_md5.key) is not null
        from texts left join needed by_id on by_id.key = git_id left join needed by_md5 on by_md5.key = md5
        where repo_id = $1)
    select kind, key, scope, is_needed from stored where condemned_at is not null or not is_needed"
);

/// Each table, and what joins its rows to the survey's.
const TABLES: [(&str, &str); 2] = [("blobs", "t.address = s.key"), ("texts", "t.git_id = s.key and t.scope = s.scope")];

impl Cleaner<'_> {
    pub(super) async fn collect_garbage(&mut self, repo: RepoId) -> Result<()> {
        let prepare = "drop table if exists pg_temp.survey;
                       create temporary table survey (
                           place bigint generated always as identity primary key,
                           kind text, key bytea, scope bigint, is_needed boolean)";
        sqlx::raw_sql(prepare).execute(&mut self.session).await?;
        // Counted back from before the survey, however long that takes.
        let cutoff: Time = sqlx::query_scalar("select now() - $1").bind(GRACE).fetch_one(&mut self.session).await?;
        let rows = sqlx::query(SURVEY).bind(repo).persistent(false).execute(&mut self.session).await?.rows_affected();
        for first in (1..=rows.cast_signed()).step_by(BATCH as usize) {
            for (table, is_same) in TABLES {
                let sql = AssertSqlSafe(act_on_survey(table, is_same));
                let query = sqlx::query_as(sql).bind(repo).bind(cutoff).bind(first).bind(first + BATCH);
                let (condemned, removed, bytes): (i64, i64, i64) = query.fetch_one(&mut self.session).await?;
                self.cleaned.condemned += condemned.unsigned_abs();
                self.cleaned.removed += removed.unsigned_abs();
                self.cleaned.removed_bytes += bytes.unsigned_abs();
            }
        }
        Ok(())
    }
}

/// Each row is judged as it is once it is locked, so one that an upload has just saved stays. One that an upload holds
/// is left for the next pass.
fn act_on_survey(table: &str, is_same: &str) -> String {
    format!(
        "with held as materialized (
             select s.key, s.scope, case
                 when is_needed then 'save'
                 when latest.condemned_at < $2 then 'remove'
                 when latest.condemned_at is null and latest.stored_at < $2 then 'condemn' end as fate
             from survey s, lateral (
                 select condemned_at, stored_at from {table} t where repo_id = $1 and {is_same} for update skip locked) latest
             where place >= $3 and place < $4 and kind = '{table}'
         ), marked as (
             update {table} t set condemned_at = case when fate = 'condemn' then clock_timestamp() end
             from held s where repo_id = $1 and {is_same} and fate in ('save', 'condemn') returning fate
         ), removed as (
             delete from {table} t using held s where repo_id = $1 and {is_same} and fate = 'remove'
             returning coalesce(object_bytes, octet_length(data)) as bytes)
         select (select count(*) from marked where fate = 'condemn'), count(*), coalesce(sum(bytes), 0)::bigint from removed"
    )
}
