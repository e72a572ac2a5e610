//! Which builds are on a branch, and which of them is the newest.

use coverline_core::figures::Summary;
use coverline_core::{BranchName, BuildId, RepoId, Sha};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::ancestry::descendants_of;
use crate::{Locked, Result, default_branch, force_pushes, repos};

/// Returns false if the build was on the branch already.
pub async fn join(tx: &mut Locked, build: BuildId, branch: &BranchName) -> Result<bool> {
    // `on conflict` would wait for whoever is moving the branch's badge.
    let sql = concat!(
        "with created as (
             insert into branches select $1, $2 where not exists (select from branches where repo_id = $1 and name = $2)
         ), joined as (
             insert into branch_builds (repo_id, branch, build_id, dated_at)
             values ($1, $2, $3, (select least(committed_at, created_at) from builds where id = $3))
             on conflict do nothing returning build_id), ",
        default_branch::guess_again!(),
        " select exists (select from joined)"
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(build).fetch_one(tx.db()).await?)
}

/// Its builds stay. Returns false if there is no such branch.
pub async fn remove(tx: &mut Locked, branch: &BranchName) -> Result<bool> {
    // The next shard of an open build must put it on the branch again.
    let sql = "with emptied as (delete from branch_builds where repo_id = $1 and branch = $2 returning build_id),
                    forgotten as (update builds set last_said = null
                                  where id = any(array(select build_id from emptied)) and state in ('open', 'processing'))
               delete from branches where repo_id = $1 and name = $2";
    Ok(sqlx::query(sql).bind(tx.repo).bind(branch).execute(tx.db()).await?.rows_affected() > 0)
}

/// Selects the branches of the build `$2` in the repository `$1`, as one array.
macro_rules! select_branches_of_build {
    () => {
        "select array(select branch from branch_builds where repo_id = $1 and build_id = $2 offset 0)"
    };
}
pub(crate) use select_branches_of_build;

pub async fn of_build(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId) -> Result<Vec<BranchName>> {
    let query = sqlx::query_scalar(select_branches_of_build!()).bind(repo).bind(build);
    let mut branches: Vec<BranchName> = query.fetch_one(db).await?;
    branches.sort();
    Ok(branches)
}

/// The commit's build, if it has one on the branch.
pub async fn build_of_commit(tx: &mut Locked, branch: &BranchName, sha: &Sha) -> Result<Option<BuildId>> {
    let sql = "select build_id from branch_builds where repo_id = $1 and branch = $2
               and build_id = any(array(select id from builds where repo_id = $1 and commit_key = $3))";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(sha).fetch_optional(tx.db()).await?)
}

/// Selects the newest build on the branch `$2` for which `$eligible` holds, a condition on `builds b`: the newest by
/// ancestry and, where that cannot tell, the later first upload. `$bound` is the index range of `build_id` to search,
/// and `$is_tip` spares a build the search for eligible descendants.
macro_rules! select_newest {
    (bound: $bound:literal, eligible: $eligible:literal, is_tip: $is_tip:literal) => {
        concat!(
            "select build_id from branch_builds on_branch where repo_id = $1 and branch = $2 and ",
            $bound,
            " and (select ",
            $eligible,
            " and (",
            $is_tip,
            " or not exists (",
            descendants_of!("b.sha"),
            "select from later where (select ",
            $eligible,
            " and exists (select from branch_builds where repo_id = $1 and branch = $2 and build_id = b.id offset 0)
                     from builds b where b.repo_id = $1 and b.commit_key = later.sha and b.pull_request is null)))
                 from builds b where b.id = on_branch.build_id)
             order by build_id desc limit 1"
        )
    };
}

/// The branch's newest build, in whatever state.
pub async fn head(tx: &mut Locked, branch: &BranchName) -> Result<Option<BuildId>> {
    let sql = select_newest!(bound: "true", eligible: "true", is_tip: "false");
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).fetch_optional(tx.db()).await?)
}

/// The newest of `builds` that is on the branch.
pub async fn newest_of(tx: &mut Locked, branch: &BranchName, builds: &[BuildId]) -> Result<Option<BuildId>> {
    let sql = select_newest!(bound: "build_id = any($3)", eligible: "b.id = any($3)", is_tip: "false");
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(builds).fetch_optional(tx.db()).await?)
}

/// The newest build that can be the `branch` base of `build`: earlier, completed or about to be, and not in `except`.
pub async fn base_for(
    tx: &mut Locked,
    branch: &BranchName,
    build: BuildId,
    except: &[BuildId],
) -> Result<Option<BuildId>> {
    let sql = select_newest!(
        bound: "build_id < $3",
        eligible: "(b.completed or b.state = 'processing') and b.id < $3 and b.id <> all($4)",
        is_tip: "false"
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(build).bind(except).fetch_optional(tx.db()).await?)
}

/// The builds among which the branch's newest completed one must be.
#[derive(Clone, Copy)]
struct Contenders {
    /// The latest upload among them.
    last: BuildId,
    /// A build that is taken to have no completed descendant.
    tip: Option<BuildId>,
}

impl Contenders {
    const ALL: Self = Self { last: BuildId(i64::MAX), tip: None };
}

async fn newest_completed(tx: &mut Locked, branch: &BranchName, among: Contenders) -> Result<Option<BuildId>> {
    if among.tip == Some(among.last) {
        return Ok(among.tip);
    }
    let sql = select_newest!(
        bound: "build_id <= $3",
        eligible: "b.completed and b.id <= $3",
        is_tip: "b.id is not distinct from $4"
    );
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(among.last).bind(among.tip);
    Ok(query.fetch_optional(tx.db()).await?)
}

/// Which builds can be the newest completed one, now that `newcomer` has completed for the first time. It keeps the
/// search clear of the builds that are still queued behind it.
///
/// No later upload than these two can be: the latest would have lost to it. And a child of the latest is ahead of it,
/// so where a child of its own is queued, the look for an even newer one is left to the end of that queue.
async fn contenders(tx: &mut Locked, branch: &BranchName, newcomer: BuildId) -> Result<Contenders> {
    let sql = "select latest_id, coalesce((
                   select bool_or(coalesce((select sha from builds where id = latest_id) = any(b.parents) and (
                       select state = 'processing' and not completed and branch = $2 from builds
                       where repo_id = $1 and commit_key = child.sha and pull_request is null), false))
                   from (select sha from ancestry where repo_id = $1 and parent = b.sha offset 0) child), true)
               from branches, (select sha, parents from builds where id = $3 offset 0) b
               where repo_id = $1 and name = $2 and latest_id is not null";
    let found: Option<(BuildId, bool)> =
        sqlx::query_as(sql).bind(tx.repo).bind(branch).bind(newcomer).fetch_optional(tx.db()).await?;
    Ok(found.map_or(Contenders::ALL, |(latest, is_ahead)| Contenders {
        last: latest.max(newcomer),
        tip: is_ahead.then_some(newcomer),
    }))
}

/// Points the branch's badge at its newest completed build.
///
/// `newcomer` is given if all that has happened is that this build completed for the first time.
pub async fn refresh_latest(tx: &mut Locked, branch: &BranchName, newcomer: Option<BuildId>) -> Result<()> {
    let among = match newcomer {
        Some(newcomer) => contenders(tx, branch, newcomer).await?,
        None => Contenders::ALL,
    };
    let latest = newest_completed(tx, branch, among).await?;
    // Besides moving the badge, the statement selects each commit that lost to one which is not its child.
    let sql = "with old as (select latest_id from branches where repo_id = $1 and name = $2),
                    moved as (update branches set latest_id = $3
                              where repo_id = $1 and name = $2 and latest_id is distinct from $3)
               select newest.sha, other.sha from unnest(array[(select latest_id from old), $4]) passed_over,
                   lateral (select sha from builds where id = passed_over offset 0) other,
                   (select sha, parents from builds where id = $3 offset 0) newest
               where other.sha <> newest.sha and other.sha <> all(newest.parents)";
    let query = sqlx::query_as(sql).bind(tx.repo).bind(branch).bind(latest).bind(newcomer);
    let apart: Vec<(Sha, Sha)> = query.fetch_all(tx.db()).await?;
    for (newest, other) in apart {
        force_pushes::note(tx, branch, &newest, &other).await?;
    }
    Ok(())
}

/// The newest build of the branch that has been complete.
pub async fn latest(db: impl PgExecutor<'_>, repo: RepoId, branch: &BranchName) -> Result<Option<BuildId>> {
    let sql = "select max(latest_id) from branches where repo_id = $1 and name = $2";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(branch).fetch_one(db).await?)
}

/// A repository with the summary that its badge shows, in one query. With no `branch`, that of the default branch.
pub async fn badge(
    db: impl PgExecutor<'_>,
    forge: &str,
    path: &str,
    branch: Option<&str>,
) -> Result<Option<(repos::Repo, Option<Summary>)>> {
    #[derive(sqlx::FromRow)]
    struct Row {
        #[sqlx(flatten)]
        repo: repos::Repo,
        summary: Option<Json<Summary>>,
    }
    let sql = concat!(
        "select ",
        repos::repo_columns!(),
        ", (select coalesce((select summary from builds base where id = b.base_id and b.summary @> '{\"lacks_flags\": true}'
                 and exists (select from branch_builds where repo_id = r.id and branch = head.name and build_id = base.id)),
                 b.summary)
             from branches head, lateral (select summary, base_id from builds where id = head.latest_id offset 0) b
             where head.repo_id = r.id
             and head.name = coalesce($3, r.default_branch, r.forge_default_branch, r.seen_default_branch)) as summary",
        repos::from_named_repo!()
    );
    let row: Option<Row> = sqlx::query_as(sql).bind(forge).bind(path).bind(branch).fetch_optional(db).await?;
    Ok(row.map(|row| (row.repo, row.summary.map(|json| json.0))))
}
