//! Builds whose totals were imported from another service. They are on no branch: only lists and trends show them.

use coverline_core::import::{PastBuild, Service, Source};
use coverline_core::{BranchName, BuildId, RepoId};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};

use crate::builds::{self, Build, Filter, build_columns};
use crate::history::{DateOrder, Step};
use crate::{Locked, Result};

/// Returns how many were not there yet.
pub async fn add(tx: &mut Locked, service: Service, builds: &[PastBuild]) -> Result<u64> {
    let sql = "insert into builds (repo_id, commit_key, trust, sha, branch, message, author, committed_at, created_at,
                   updated_at, computed_at, state, completed, expired, settings, status, summary, imported_from, imported_percent)
               select $1, 'imported ' || (past ->> 'sha') || ' ' || (past ->> 'branch'), 'verified', past ->> 'sha',
                   past ->> 'branch', past ->> 'message', past ->> 'author', case when $5 then date end, date, date, date,
                   'complete', true, 'lines', '{}', '{}', told -> 1, $2, (told ->> 2)::float8
               from jsonb_array_elements($3) told,
                   lateral (select told -> 0 as past, least((told -> 0 ->> 'date')::timestamptz, $4) as date) parts
               on conflict do nothing";
    let told = builds.iter().map(|past| (past, past.coverage.summary(), past.coverage.bare_percent()));
    // Coveralls tells only when it built a commit.
    let dates_are_commits = service == Service::Codecov;
    let query = sqlx::query(sql).bind(tx.repo).bind(service).bind(Json(told.collect::<Vec<_>>())).bind(tx.now);
    Ok(query.bind(dates_are_commits).execute(tx.db()).await?.rows_affected())
}

/// `None` unless an import from there was cut short.
pub async fn next_page(db: impl PgExecutor<'_>, repo: RepoId, source: &Source) -> Result<Option<u32>> {
    let sql = "select next_page from import_progress where repo_id = $1 and source_hash = sha256($2)";
    let page: Option<i64> =
        sqlx::query_scalar(sql).bind(repo).bind(source.address.as_bytes()).fetch_optional(db).await?;
    Ok(page.and_then(|page| page.try_into().ok()))
}

pub async fn set_next_page(tx: &mut Locked, source: &Source, page: Option<u32>) -> Result<()> {
    let sql = "with ended as (
                   delete from import_progress where repo_id = $1 and source_hash = sha256($2) and $3::bigint is null)
               insert into import_progress select $1, sha256($2), $3 where $3 is not null
               on conflict (repo_id, source_hash) do update set next_page = $3";
    sqlx::query(sql).bind(tx.repo).bind(source.address.as_bytes()).bind(page.map(i64::from)).execute(tx.db()).await?;
    Ok(())
}

/// The builds that were imported for the branch, the latest first, less the commits that have a build of their own.
pub async fn steps(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    branch: &BranchName,
    before: Option<DateOrder>,
    limit: u32,
) -> Result<Vec<Step>> {
    let sql = "select id, created_at as dated_at, summary -> 'measure' as measure, summary -> 'totals' as totals,
                   imported_percent, base_id, null::bigint as follower_id, null::timestamptz as follower_dated_at
               from builds b where repo_id = $1 and branch = $2 and imported_from is not null
                   and (created_at, id) < (coalesce($3, 'infinity'::timestamptz), $4)
                   and not exists (
                       select from builds own where repo_id = $1 and commit_key = b.sha and completed and exists (
                           select from branch_builds where repo_id = $1 and branch = $2 and build_id = own.id offset 0)
                       offset 0)
               order by created_at desc, id desc limit $5";
    let (date, id) = before.unzip();
    let query = sqlx::query_as(sql).bind(repo).bind(branch).bind(date).bind(id.unwrap_or(BuildId(i64::MAX)));
    Ok(query.bind(i64::from(limit)).fetch_all(db).await?)
}

/// What stands in for the default branch until an upload shows it: `main`, `master`, or the one with the most builds.
pub async fn likely_default_branch(db: impl PgExecutor<'_>, repo: RepoId) -> Result<Option<BranchName>> {
    let sql = "select branch from builds where repo_id = $1 and imported_from is not null
               group by branch order by branch = 'main' desc, branch = 'master' desc, count(*) desc, branch limit 1";
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_optional(db).await?)
}

/// As [`builds::list`], and after the last upload the imported builds, by date.
pub async fn list_after_uploads(db: &PgPool, repo: RepoId, filter: Filter<'_>, limit: u32) -> Result<Vec<Build>> {
    let before = match filter.before {
        Some(id) => builds::by_id(db, id).await?.map(|full| full.build),
        None => None,
    };
    let before = before.filter(|build| build.repo_id == repo && build.imported_from.is_some());
    let mut listed = if before.is_some() { Vec::new() } else { builds::list(db, repo, filter, limit).await? };
    let room = i64::from(limit) - listed.len() as i64;
    if room > 0 && filter.pull_request.is_none() {
        let sql = concat!(
            "select ",
            build_columns!(),
            " from builds b where repo_id = $1 and imported_from is not null
                 and (created_at, id) < (coalesce($2, 'infinity'::timestamptz), $3)
                 and ($4::text is null or branch = $4) and ($5::text is null or starts_with(sha, $5))
                 and (starts_with(sha, lower($6)) or strpos(lower(message), lower($6)) > 0
                      or strpos(lower(branch), lower($6)) > 0)
             order by created_at desc, id desc limit $7"
        );
        let (date, id) = before.map(|build| (build.created_at, build.id)).unzip();
        let query = sqlx::query_as(sql).bind(repo).bind(date).bind(id.unwrap_or(BuildId(i64::MAX))).bind(filter.branch);
        listed.extend(query.bind(filter.commit).bind(filter.search).bind(room).fetch_all(db).await?);
    }
    Ok(listed)
}
