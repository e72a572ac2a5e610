//! Which build speaks for a commit or a pull request, and what the forge says of the latter.

use coverline_core::upload::PullFacts;
use coverline_core::{BranchName, BuildId, PullNumber, RepoId, Sha};
use sqlx::PgExecutor;

use crate::{Locked, Result};

/// The build that speaks for a commit, among those of `pull` if that is given: a verified one before an unverified
/// one, a pull request's before a push's, and then the newest.
pub async fn owner(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    head: &Sha,
    pull: Option<PullNumber>,
) -> Result<Option<BuildId>> {
    let sql = "select id from (
                   select id, trust, pull_request, judged_as from builds
                   where repo_id = $1 and commit_key = $2 and head_sha is null
                   union all select id, trust, pull_request, judged_as from builds where repo_id = $1 and head_sha = $2
                   offset 0) b
               where $3::bigint is null or coalesce(pull_request, judged_as) = $3
               order by trust = 'verified' desc, pull_request is not null desc, id desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(head).bind(pull).fetch_optional(db).await?)
}

/// The build of its newest head, as far as is known.
pub async fn current_build(db: impl PgExecutor<'_>, repo: RepoId, number: PullNumber) -> Result<Option<BuildId>> {
    let sql = "select build_id from pull_requests where repo_id = $1 and number = $2";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(number).fetch_optional(db).await?)
}

pub struct Described<'a> {
    pub number: PullNumber,
    pub title: &'a str,
    pub is_open: bool,
    pub head: &'a Sha,
}

/// The forge knows the head, so its word outranks the order of uploads.
pub async fn describe(tx: &mut Locked, now: &Described<'_>) -> Result<()> {
    let repo = tx.repo;
    let of_head = owner(tx.db(), repo, now.head, Some(now.number)).await?;
    let sql = "update pull_requests set title = $3, build_id = coalesce($5, build_id),
                   closed_at = case when not $4 then coalesce(closed_at, $6) end
               where repo_id = $1 and number = $2";
    let query = sqlx::query(sql).bind(repo).bind(now.number).bind(now.title).bind(now.is_open);
    query.bind(of_head).bind(tx.now).execute(tx.db()).await?;
    Ok(())
}

/// Replaces what the build knows of its pull request; a push's build is judged as that from now on. Returns whether
/// anything changed.
pub async fn set_facts(tx: &mut Locked, build: BuildId, pull: &PullFacts) -> Result<bool> {
    let sql = "update builds set judged_as = case when pull_request is null then $3 end,
                   head_sha = $4, target = $5, merge_base = $6, changed_paths = $7,
                   start_texts = case when merge_base is not distinct from $6 then start_texts end
               where repo_id = $1 and id = $2
                   and (coalesce(pull_request, judged_as), head_sha, target, merge_base, changed_paths)
                       is distinct from ($3, $4, $5, $6, $7)";
    let query = sqlx::query(sql).bind(tx.repo).bind(build).bind(pull.number).bind(&pull.head).bind(&pull.target);
    Ok(query.bind(&pull.merge_base).bind(&pull.changed_paths).execute(tx.db()).await?.rows_affected() > 0)
}

/// Whether CI has uploaded for the pull request itself at this head, with credentials.
pub async fn has_own_build(tx: &mut Locked, number: PullNumber, head: &Sha) -> Result<bool> {
    let sql = "select exists (select from builds where repo_id = $1 and pull_request = $2 and trust = 'verified'
                   and coalesce(head_sha, sha) = $3)";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(number).bind(head).fetch_one(tx.db()).await?)
}

/// Why a push's build stops being judged as a pull request's.
#[derive(Clone, Copy, Debug)]
pub enum Release<'a> {
    HasOwnBuild(PullNumber),
    /// The commit was pushed to this branch, which may be the target.
    PushedTo(&'a BranchName),
}

/// Returns the commit's push build if that was judged as a pull request's, and no longer is.
pub async fn release(tx: &mut Locked, commit: &Sha, why: Release<'_>) -> Result<Option<BuildId>> {
    let (number, branch) = match why {
        Release::HasOwnBuild(number) => (Some(number), None),
        Release::PushedTo(branch) => (None, Some(branch)),
    };
    let sql =
        "update builds set judged_as = null, head_sha = null, target = null, merge_base = null, changed_paths = null
               where repo_id = $1 and commit_key = $2 and judged_as is not null and (judged_as = $3 or target = $4)
               returning id";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(commit).bind(number).bind(branch).fetch_optional(tx.db()).await?)
}
