//! Waivers. Each is for one head: a pull request's, or else the tested commit.

use coverline_core::faults::Faults;
use coverline_core::figures::Waiver;
use coverline_core::{BuildId, PullNumber, RepoId, Sha, Time};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::{Locked, Result};

/// Whether the row `w` of `waivers` holds for the row `b` of `builds`.
macro_rules! waiver_holds {
    () => {
        "w.repo_id = b.repo_id and w.commit_key = any(array[b.commit_key, b.head_sha, b.summary ->> 'waived_as'])
         and (w.commit_key in (b.commit_key, b.summary ->> 'waived_as') or b.id = any(w.build_ids))"
    };
}
pub(crate) use waiver_holds;

/// Adds to what an earlier waiver of the same head let through. Returns that head.
pub async fn set(tx: &mut Locked, build: BuildId, waiver: &Waiver, faults: &Faults) -> Result<Vec<String>> {
    let sql = "insert into waivers as w (repo_id, commit_key, waiver, build_ids, faults)
               select repo_id, coalesce(head_sha, commit_key), $3, array[id], $4 from builds where repo_id = $1 and id = $2
               on conflict (repo_id, commit_key) do update set waiver = $3,
                   build_ids = array_remove(w.build_ids, $2) || $2, faults = array(select distinct unnest(w.faults || $4))
               returning commit_key";
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(build).bind(Json(waiver));
    Ok(query.bind(Vec::from_iter(faults.0.iter().copied())).fetch_all(tx.db()).await?)
}

/// Deletes the waivers that hold for the build, and returns their heads.
pub async fn withdraw(tx: &mut Locked, build: BuildId) -> Result<Vec<String>> {
    let sql = concat!(
        "delete from waivers w using builds b where b.repo_id = $1 and b.id = $2 and ",
        waiver_holds!(),
        " returning w.commit_key"
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(build).fetch_all(tx.db()).await?)
}

/// Newest first, each with the build that it was last given for, and that build's pull request.
pub async fn since(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    since: Time,
    limit: u32,
) -> Result<Vec<(BuildId, Option<PullNumber>, Waiver)>> {
    let sql = "select b.id, coalesce(b.pull_request, b.judged_as), w.waiver from waivers w,
                   lateral (select id, pull_request, judged_as from builds where id = coalesce(
                       w.build_ids[cardinality(w.build_ids)],
                       (select max(id) from (
                           select id from builds where repo_id = $1 and commit_key = w.commit_key offset 0) own)) offset 0) b
               where w.repo_id = $1 and (w.waiver ->> 'at')::timestamptz >= $2
               order by (w.waiver ->> 'at')::timestamptz desc limit $3";
    let rows: Vec<(BuildId, Option<PullNumber>, Json<Waiver>)> =
        sqlx::query_as(sql).bind(repo).bind(since).bind(i64::from(limit)).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(build, pull, Json(waiver))| (build, pull, waiver)).collect())
}

pub async fn note_merged_pull(tx: &mut Locked, build: BuildId, pull: PullNumber) -> Result<()> {
    let sql = "update builds set merged_pull = $3 where repo_id = $1 and id = $2 and merged_pull is null";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(pull).execute(tx.db()).await?;
    Ok(())
}

/// A waived head that a build may be a merge of.
pub struct MergedHead {
    pub head: Sha,
    pub faults: Faults,
    /// Only the build's subject speaks for it.
    pub is_by_subject: bool,
}

/// The waivers of the heads that the build is a test merge, a merge queue entry or the merge of.
///
/// A squashed or rebased merge does not have the head as a parent. It is known by its pull request's number or, on the
/// target, by having the very files of that pull request's newest build. Within 30 days of that build a subject will do
/// too: the build's own, the pull request's title, or the one that GitLab writes for a merge of its branch.
pub async fn of_merged_heads(db: impl PgExecutor<'_>, build: BuildId) -> Result<Vec<MergedHead>> {
    let sql = "select w.commit_key, w.faults, coalesce(b.pull_request, b.judged_as) is null and b.queued_for is null
                   and (w.commit_key = any(b.parents[2:]) or b.tree = (select tree from builds where id = w.build_ids[1])) is not true
               from builds b join repos r on r.id = b.repo_id
               join waivers w on w.repo_id = b.repo_id and w.faults <> '{}' and w.commit_key ~ '^[0-9a-f]+$'
               where b.id = $1 and case
                   when coalesce(b.pull_request, b.judged_as) is not null then w.commit_key = b.head_sha
                   else w.commit_key = any(b.parents[2:]) or exists (
                       select from builds waived
                       join pull_requests p on (p.repo_id, p.number) = (b.repo_id, coalesce(waived.pull_request, waived.judged_as))
                       join builds newest on newest.id = p.build_id
                       where waived.id = w.build_ids[1] and coalesce(newest.head_sha, newest.commit_key) = w.commit_key
                           and (p.number = b.merged_pull or newest.tree = b.tree or (
                               b.created_at between newest.created_at and newest.updated_at + interval '30 days'
                               and (b.message in (newest.message, p.title)
                                   or starts_with(b.message, 'Merge branch ''' || newest.branch || ''' into '))))
                           and coalesce(b.queued_for, b.branch)
                               = coalesce(newest.target, r.default_branch, r.forge_default_branch, r.seen_default_branch))
               end";
    let rows: Vec<(Sha, Vec<i64>, bool)> = sqlx::query_as(sql).bind(build).fetch_all(db).await?;
    Ok(rows
        .into_iter()
        .map(|(head, faults, is_by_subject)| MergedHead {
            head,
            faults: Faults(faults.into_iter().collect()),
            is_by_subject,
        })
        .collect())
}

/// The builds, other than `waived`, whose verdict may turn on the waivers of these heads.
pub async fn dependent_builds(tx: &mut Locked, heads: &[String], waived: BuildId) -> Result<Vec<BuildId>> {
    let sql = "with own as (select id, pull_request, judged_as from builds where repo_id = $1 and head_sha = any($2)
                   union select id, pull_request, judged_as from builds where repo_id = $1 and commit_key = any($2))
               select id from builds where id <> $3 and id = any(array(
                   select id from own
                   union select b.id from own join builds b on b.repo_id = $1 and b.merged_pull = coalesce(own.pull_request, own.judged_as)
                   union select b.id from ancestry a join builds b on (b.repo_id, b.commit_key) = ($1, a.sha)
                       where a.repo_id = $1 and a.parent = any($2) and a.position > 0))
                   and (state = 'processing' or summary @> '{\"any_check_failed\": true}' or summary @> '{\"any_check_in_error\": true}')";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(heads).bind(waived).fetch_all(tx.db()).await?)
}
