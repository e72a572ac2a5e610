//! Lists of repositories, branches and pull requests, each read from where the last page ended.

use coverline_core::{BranchName, BuildId, PullNumber, RepoId};
use sqlx::PgExecutor;

use crate::Result;
use crate::builds::{Build, build_columns};
use crate::pulls::is_open;
use crate::repos::{Repo, repo_columns};

#[derive(Clone, Copy, Debug)]
pub struct RepoFilter<'a> {
    /// Any part of `forge/path`.
    pub search: &'a str,
    /// The `forge/path` after which to go on.
    pub after: &'a str,
    pub with_private: bool,
}

/// In order of path.
pub async fn repos(db: impl PgExecutor<'_>, filter: RepoFilter<'_>, limit: u32) -> Result<Vec<Repo>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        " from repos r where (lower(path), forge) > (lower($2), $1) and ($3 or visibility = 'public')
          and strpos(lower(forge || '/' || path), lower($4)) > 0 order by lower(path), forge limit $5"
    );
    let (forge, path) = filter.after.split_once('/').unwrap_or_default();
    let query = sqlx::query_as(sql).bind(forge).bind(path).bind(filter.with_private).bind(filter.search);
    Ok(query.bind(i64::from(limit)).fetch_all(db).await?)
}

/// The newest complete build of each repository's default branch, for those that have one.
pub async fn latest_builds(db: impl PgExecutor<'_>, repos: &[RepoId]) -> Result<Vec<Build>> {
    let sql = concat!(
        "select ",
        build_columns!(),
        " from repos r, lateral (select * from branches where repo_id = r.id
             and name = coalesce(r.default_branch, r.forge_default_branch, r.seen_default_branch) offset 0) head,
         lateral (select * from builds where id = head.latest_id offset 0) b where r.id = any($1)"
    );
    Ok(sqlx::query_as(sql).bind(repos).fetch_all(db).await?)
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Branch {
    pub name: BranchName,
    /// Orders the branches. Zero until one of its builds has been complete.
    pub activity: i64,
    /// The newest that has been complete, or else the last uploaded.
    #[sqlx(flatten)]
    pub build: Build,
}

/// Those whose name holds `search`, the most recently built first. `before` is the `activity` and the name of the last one on the page before.
pub async fn branches(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    search: &str,
    before: Option<(i64, &str)>,
    limit: u32,
) -> Result<Vec<Branch>> {
    let sql = concat!(
        "select name, coalesce(latest_id, 0) as activity, ",
        build_columns!(),
        " from branches, lateral (select * from builds where id = coalesce(latest_id, (
              select max(build_id) from branch_builds where repo_id = $1 and branch = branches.name)) offset 0) b
          where branches.repo_id = $1 and (coalesce(latest_id, 0), name) < ($2, $3) and strpos(lower(name), lower($5)) > 0
          order by coalesce(latest_id, 0) desc, name desc limit $4"
    );
    let (activity, name) = before.unwrap_or((i64::MAX, ""));
    Ok(sqlx::query_as(sql)
        .bind(repo)
        .bind(activity)
        .bind(name)
        .bind(i64::from(limit))
        .bind(search)
        .fetch_all(db)
        .await?)
}

/// The most recently built first.
pub async fn branch_names(db: impl PgExecutor<'_>, repo: RepoId, limit: u32) -> Result<Vec<BranchName>> {
    let sql = "select name from branches where repo_id = $1 order by coalesce(latest_id, 0) desc, name desc limit $2";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(i64::from(limit)).fetch_all(db).await?)
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Pull {
    #[sqlx(rename = "pull_number")]
    pub number: PullNumber,
    /// Known only from the forge.
    pub title: Option<String>,
    pub is_open: bool,
    /// Of its newest head.
    #[sqlx(flatten)]
    pub build: Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pulls {
    Open,
    All,
}

/// Selects a [`Pull`] for each row of `pull_requests` that a subquery gives.
macro_rules! select_pulls {
    ($($rows:expr),+) => {
        concat!(
            "select p.number as pull_number, p.title, ", is_open!(), " as is_open, ", build_columns!(),
            " from (", $($rows),+, ") p, lateral (select * from builds where id = p.build_id offset 0) b
              order by p.number desc"
        )
    };
}

/// The highest number first.
pub async fn pulls(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    which: Pulls,
    before: Option<PullNumber>,
    limit: u32,
) -> Result<Vec<Pull>> {
    let sql = match which {
        // The few open ones are found first, so that the many closed ones are not walked through.
        Pulls::Open => select_pulls!(
            "select * from (select * from pull_requests p where repo_id = $1 and ",
            is_open!(),
            " offset 0) p where number < $2 order by number desc limit $3"
        ),
        Pulls::All => {
            select_pulls!(
                "select * from pull_requests where repo_id = $1 and number < $2 order by number desc limit $3"
            )
        }
    };
    let before = before.map_or(i64::MAX, PullNumber::get);
    Ok(sqlx::query_as(sql).bind(repo).bind(before).bind(i64::from(limit)).fetch_all(db).await?)
}

pub async fn pull(db: impl PgExecutor<'_>, repo: RepoId, number: PullNumber) -> Result<Option<Pull>> {
    let sql = select_pulls!("select * from pull_requests where repo_id = $1 and number = $2");
    Ok(sqlx::query_as(sql).bind(repo).bind(number).fetch_optional(db).await?)
}

/// The newest build with a run of this number: some CI systems reuse numbers.
pub async fn build_of_run(db: impl PgExecutor<'_>, repo: RepoId, number: &str) -> Result<Option<BuildId>> {
    let sql = "select b.id from runs, lateral (select * from builds where id = runs.build_id offset 0) b
               where runs.repo_id = $1 and runs.number = $2
               order by b.trust = 'verified' desc, b.number is not distinct from $2 desc, b.id desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(number).fetch_optional(db).await?)
}

/// The newest build of the newest pull request that comes from the branch.
pub async fn build_of_pull_from(db: impl PgExecutor<'_>, repo: RepoId, branch: &BranchName) -> Result<Option<BuildId>> {
    let sql = "select build_id from pull_requests p where repo_id = $1
               and (select branch from builds where id = p.build_id) = $2 order by number desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(branch).fetch_optional(db).await?)
}
