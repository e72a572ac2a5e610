//! Finding what outsiders name: a repository with no forge, a bare commit or job, a page by its number.

use coverline_core::{BranchName, BuildId, JobId, RepoId, Sha};
use sqlx::PgExecutor;

use crate::Result;

/// The forges that have a repository at `path`, in the order in which those were added.
pub async fn forges_with(db: impl PgExecutor<'_>, path: &str) -> Result<Vec<String>> {
    let sql = "select forge from repos where lower(path) = lower($1) order by id";
    Ok(sqlx::query_scalar(sql).bind(path).fetch_all(db).await?)
}

/// Where a commit was built, in any repository: verified builds only, a push's before a pull request's, and
/// an imported one last.
pub async fn builds_of_commit(db: impl PgExecutor<'_>, sha: &Sha, limit: u32) -> Result<Vec<BuildId>> {
    let sql = "select id from builds where sha = $1 and trust = 'verified'
               order by imported_from is not null, repo_id, pull_request is not null, id desc limit $2";
    Ok(sqlx::query_scalar(sql).bind(sha).bind(i64::from(limit)).fetch_all(db).await?)
}

/// The newest build that can be a base, of the first of `commits` to have one.
pub async fn first_usable_build(db: impl PgExecutor<'_>, repo: RepoId, commits: &[Sha]) -> Result<Option<BuildId>> {
    let sql = "select b.id from unnest($2::text[]) with ordinality as c (sha, place)
               join builds b on b.repo_id = $1 and b.sha = c.sha
               where b.completed and b.trust = 'verified' and b.expired is distinct from 'lines'
               order by c.place, b.pull_request is not null, b.id desc limit 1";
    let commits: Vec<_> = commits.iter().map(Sha::as_str).collect();
    Ok(sqlx::query_scalar(sql).bind(repo).bind(commits).fetch_optional(db).await?)
}

pub async fn build_of_job(db: impl PgExecutor<'_>, job: JobId) -> Result<Option<BuildId>> {
    Ok(sqlx::query_scalar("select build_id from jobs where id = $1").bind(job).fetch_optional(db).await?)
}

/// The `before` that skips the newest `skip` builds, unless that is all of them, and how many builds there are.
pub async fn place_in_list(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: Option<&BranchName>,
    skip: i64,
) -> Result<(Option<BuildId>, i64)> {
    let sql = "with listed as not materialized (
                   select id from builds where repo_id = $1 and imported_from is null and $2::text is null
                   union all select build_id from branch_builds where repo_id = $1 and branch = $2)
               select (select id + 1 from listed order by id desc offset $3 limit 1), (select count(*) from listed)";
    Ok(sqlx::query_as(sql).bind(repo).bind(branch).bind(skip).fetch_one(db).await?)
}
