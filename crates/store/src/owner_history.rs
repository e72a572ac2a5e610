//! The sum of many repositories' default branches at moments in the past.

use coverline_core::gates::Scope;
use coverline_core::{RepoId, Time};
use sqlx::PgExecutor;

use crate::Result;

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct PastSum {
    pub at: Time,
    /// How many had a build by then.
    #[sqlx(try_from = "i64")]
    pub repos: u64,
    /// Of what each repository's percentage counts.
    #[sqlx(try_from = "i64")]
    pub covered: u64,
    #[sqlx(try_from = "i64")]
    pub total: u64,
}

/// Oldest first, without the moments before the first build. A repository counts with its last complete build by then
/// or, if it had none, its last imported one if that has counts. The work does not grow with the length of the history.
pub async fn sums_at(
    db: impl PgExecutor<'_>,
    repos: &[RepoId],
    scope: &Scope,
    moments: &[Time],
) -> Result<Vec<PastSum>> {
    let sql = "select at, count(*) as repos,
                   sum((lines ->> 'covered')::bigint + coalesce((branches ->> 'covered')::bigint, 0))::bigint as covered,
                   sum((lines ->> 'total')::bigint + coalesce((branches ->> 'total')::bigint, 0))::bigint as total
               from (select id, coalesce(default_branch, forge_default_branch, seen_default_branch) as branch
                     from repos where id = any($1)) r,
                   unnest($2::timestamptz[]) at,
                   lateral (
                       select summary #> $3 -> 'lines' as lines,
                           case when summary ->> 'measure' <> 'lines' then summary #> $3 -> 'branches' end as branches
                       from ((select b.summary from branch_builds on_branch,
                                  lateral (select completed, summary from builds where id = on_branch.build_id offset 0) b
                              where on_branch.repo_id = r.id and on_branch.branch = r.branch and on_branch.dated_at <= at
                                  and not on_branch.dropped and b.completed
                              order by on_branch.dated_at desc, on_branch.build_id desc limit 1)
                             union all
                             (select summary from (
                                  select summary, imported_percent from builds
                                  where repo_id = r.id and branch = r.branch and imported_from is not null and created_at <= at
                                  order by created_at desc, id desc limit 1) imported
                              where imported_percent is null)) found
                       limit 1) last_build
               where lines is not null group by at order by at";
    Ok(sqlx::query_as(sql).bind(repos).bind(moments).bind(scope.path_in_summary()).fetch_all(db).await?)
}
