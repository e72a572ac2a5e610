//! A branch's complete builds over time. No query here reads more rows when the history is longer.

use coverline_core::blob::Address;
use coverline_core::{BranchName, BuildId, RepoId, Time};
use sqlx::PgExecutor;

use crate::Result;
use crate::builds::{Build, build_columns};

/// A build with what it was compared with.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Step {
    #[sqlx(flatten)]
    pub build: Build,
    pub base_id: Option<BuildId>,
}

/// A build with the blobs that say what each file was, and how it changed.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Snapshot {
    #[sqlx(flatten)]
    pub build: Build,
    #[sqlx(json(nullable))]
    pub listing: Option<Address>,
    #[sqlx(json(nullable))]
    pub details: Option<Address>,
}

/// The complete builds `b` on branch `$2` of repository `$1` whose id `on_branch.build_id` meets a condition, newest first.
macro_rules! complete_builds {
    ($condition:literal) => {
        concat!(
            " from branch_builds on_branch, lateral (select * from builds where id = on_branch.build_id offset 0) b
              where on_branch.repo_id = $1 and on_branch.branch = $2 and b.completed and not on_branch.dropped and ",
            $condition,
            " order by on_branch.build_id desc"
        )
    };
}

/// The repository's first build at or after `time`.
pub async fn first_since(db: impl PgExecutor<'_>, repo: RepoId, time: Time) -> Result<Option<BuildId>> {
    let sql = "select id from builds where repo_id = $1 and created_at >= $2 order by created_at limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(time).fetch_optional(db).await?)
}

/// The newest builds from `first` on, newest first.
pub async fn newest(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    first: BuildId,
    limit: u32,
) -> Result<Vec<Step>> {
    let sql =
        concat!("select b.base_id, ", build_columns!(), complete_builds!("on_branch.build_id >= $3"), " limit $4");
    Ok(sqlx::query_as(sql).bind(repo).bind(branch).bind(first).bind(i64::from(limit)).fetch_all(db).await?)
}

/// Cuts the ids from `first` on into `parts` equal stretches, and takes the last build of each. Newest first.
pub async fn sample(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    first: BuildId,
    parts: u32,
) -> Result<Vec<Step>> {
    let sql = concat!(
        "select picked.* from (
             select min(build_id) as low, max(build_id) + 1 - min(build_id) as span from branch_builds
             where repo_id = $1 and branch = $2 and build_id >= $3 offset 0) ids,
         generate_series(1, $4) part, lateral (select b.base_id, ",
        build_columns!(),
        complete_builds!(
            "on_branch.build_id >= low + span * (part - 1) / $4 and on_branch.build_id < low + span * part / $4"
        ),
        " limit 1) picked order by part desc"
    );
    Ok(sqlx::query_as(sql).bind(repo).bind(branch).bind(first).bind(i64::from(parts)).fetch_all(db).await?)
}

/// Newest first.
pub async fn snapshots(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    before: Option<BuildId>,
    limit: u32,
) -> Result<Vec<Snapshot>> {
    let sql = concat!(
        "select b.figures -> 'listing' as listing, b.figures #> '{comparison,details}' as details, ",
        build_columns!(),
        complete_builds!("on_branch.build_id < $3"),
        " limit $4"
    );
    let before = before.unwrap_or(BuildId(i64::MAX));
    Ok(sqlx::query_as(sql).bind(repo).bind(branch).bind(before).bind(i64::from(limit)).fetch_all(db).await?)
}
