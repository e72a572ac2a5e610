//! A branch's complete builds over time. No query here reads more rows when the history is longer.

use coverline_core::blob::Address;
use coverline_core::count::Measure;
use coverline_core::gates::Scope;
use coverline_core::{BranchName, BuildId, Label, RepoId, Time, Totals};
use sqlx::PgExecutor;

use crate::Result;
use crate::builds::{Build, build_columns};

/// Where a build stands in a branch's history until ancestry says otherwise: by date, and then in order of upload.
pub type DateOrder = (Time, BuildId);

/// The little of a build that it takes to put it in order and to chart it.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Step {
    pub id: BuildId,
    /// Unset for a base that was only taken from a branch, which may be the newer commit.
    pub base_id: Option<BuildId>,
    /// The first by date among the branch's builds that are based on this one.
    follower_id: Option<BuildId>,
    follower_dated_at: Option<Time>,
    /// See [`Build::dated_at`].
    pub dated_at: Time,
    #[sqlx(json)]
    pub measure: Measure,
    /// Of the scope that was asked for, if the build has it.
    #[sqlx(json(nullable))]
    pub totals: Option<Totals>,
    /// See [`Build::imported_percent`].
    #[sqlx(default)]
    pub imported_percent: Option<f64>,
}

impl Step {
    pub fn order(&self) -> DateOrder {
        (self.dated_at, self.id)
    }

    pub fn first_follower(&self) -> Option<DateOrder> {
        self.follower_dated_at.zip(self.follower_id)
    }
}

/// A build with the blobs that say what each file was, and how it changed.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Snapshot {
    #[sqlx(flatten)]
    pub build: Build,
    pub base_id: Option<BuildId>,
    #[sqlx(json(nullable))]
    pub listing: Option<Address>,
    #[sqlx(json(nullable))]
    pub details: Option<Address>,
    /// Of the flag that was asked for.
    #[sqlx(json(nullable))]
    pub flag_report: Option<Address>,
}

/// The complete builds `b` on branch `$2` of repository `$1` that come before the date `$3` and the id `$4`: the last `$5`.
macro_rules! complete_builds {
    () => {
        " from branch_builds on_branch, lateral (select * from builds where id = on_branch.build_id offset 0) b
          where on_branch.repo_id = $1 and on_branch.branch = $2 and b.completed and not on_branch.dropped
              and (on_branch.dated_at, on_branch.build_id) < (coalesce($3, 'infinity'::timestamptz), $4)
          order by on_branch.dated_at desc, on_branch.build_id desc limit $5"
    };
}

/// The latest first.
pub async fn steps(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    scope: &Scope,
    before: Option<DateOrder>,
    limit: u32,
) -> Result<Vec<Step>> {
    let sql = concat!(
        "select step.*, follower.build_id as follower_id, follower.dated_at as follower_dated_at from (
             select b.id, case when not b.base_from_branch then b.base_id end as base_id, on_branch.dated_at,
                 b.summary -> 'measure' as measure, b.summary #> $6 as totals",
        complete_builds!(),
        ") step left join lateral (
             select joined.* from (
                 select id from builds where repo_id = $1 and base_id = step.id and not base_from_branch offset 0) based,
             lateral (select dated_at, build_id from branch_builds
                      where repo_id = $1 and branch = $2 and build_id = based.id offset 0) joined
             order by dated_at, build_id limit 1) follower on true
         order by step.dated_at desc, step.id desc"
    );
    let totals = scope.path_in_summary();
    let (date, id) = before.unzip();
    let query = sqlx::query_as(sql).bind(repo).bind(branch).bind(date).bind(id.unwrap_or(BuildId(i64::MAX)));
    Ok(query.bind(i64::from(limit)).bind(totals).fetch_all(db).await?)
}

/// The flags of the branch's last `builds` builds, by name.
pub async fn recent_flags(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    builds: u32,
) -> Result<Vec<Label>> {
    let sql = concat!(
        "select distinct jsonb_object_keys(flags) collate \"C\" as flag from (select b.summary -> 'flags' as flags",
        complete_builds!(),
        ") recent order by flag"
    );
    let query = sqlx::query_scalar(sql).bind(repo).bind(branch).bind(None::<Time>).bind(i64::MAX);
    Ok(query.bind(i64::from(builds)).fetch_all(db).await?)
}

/// The build's base and the branch that it was uploaded for, if that base is a known ancestor.
pub async fn ancestor_base(db: impl PgExecutor<'_>, build: BuildId) -> Result<Option<(BuildId, BranchName)>> {
    let sql = "select id, branch from builds where pull_request is null and branch is not null
               and id = (select base_id from builds where id = $1 and not base_from_branch)";
    Ok(sqlx::query_as(sql).bind(build).fetch_optional(db).await?)
}

/// The builds `b` whose ids are in `$1`, in that order.
macro_rules! listed_builds {
    () => {
        " from unnest($1::bigint[]) with ordinality listed (id, place),
          lateral (select * from builds where id = listed.id offset 0) b order by place"
    };
}

pub async fn builds(db: impl PgExecutor<'_>, ids: &[BuildId]) -> Result<Vec<Build>> {
    Ok(sqlx::query_as(concat!("select ", build_columns!(), listed_builds!())).bind(ids).fetch_all(db).await?)
}

/// The last of `ids` that still has its lines, and whether its commit is a root.
pub async fn last_with_figures(db: impl PgExecutor<'_>, ids: &[BuildId]) -> Result<Option<(BuildId, bool)>> {
    let sql =
        "select b.id, b.parents is not distinct from '{}' from unnest($1::bigint[]) with ordinality listed (id, place),
                   lateral (select id, parents from builds where id = listed.id and figures is not null offset 0) b
               order by place desc limit 1";
    Ok(sqlx::query_as(sql).bind(ids).fetch_optional(db).await?)
}

pub async fn snapshots(db: impl PgExecutor<'_>, ids: &[BuildId], flag: Option<&Label>) -> Result<Vec<Snapshot>> {
    let sql = concat!(
        "select b.base_id, b.figures -> 'listing' as listing, b.figures #> '{comparison,details}' as details,
             (select part -> 'report' from jsonb_array_elements(b.figures -> 'parts') part
              where $2::text is not null and part ->> 'flag' = $2 limit 1) as flag_report, ",
        build_columns!(),
        listed_builds!()
    );
    Ok(sqlx::query_as(sql).bind(ids).bind(flag).fetch_all(db).await?)
}
