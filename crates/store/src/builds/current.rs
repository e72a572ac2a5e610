//! The builds that changed settings apply to. All others are history, and stay as they were judged.

use coverline_core::settings::{Inherited, Layer, Settings};
use coverline_core::{BuildId, RepoId};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::ancestry::descendants_of;
use crate::owners::inherited_settings;
use crate::pulls::is_open;
use crate::{Locked, Result};

/// The default branch's head, builds under way, open pull requests, and the other branches' heads that the default
/// branch does not contain, in that order. A branch's head is the build that its badge shows, and a later one that has
/// never been complete.
pub async fn all(db: impl PgExecutor<'_>, repo: RepoId) -> Result<Vec<BuildId>> {
    let sql = concat!(
        "with default_branch as (
             select coalesce(default_branch, forge_default_branch, seen_default_branch) as name from repos where id = $1
         ), heads as (
             select head.id, name is not distinct from (select name from default_branch) as is_default
             from branches, lateral (values (latest_id), ((select id from builds where not completed and id = (
                 select max(build_id) from branch_builds where repo_id = $1 and branch = name)))) head (id)
             where repo_id = $1 and head.id is not null)
         select id from (
             select id, 0 as rank from heads where is_default
             union all select id, 1 from builds where repo_id = $1 and not completed and state in ('open', 'processing')
             union all select build_id, 2 from pull_requests p where repo_id = $1 and ",
        is_open!(),
        " union all select id, 3 from heads, lateral (select sha from builds where id = heads.id offset 0) b
             where not is_default and not exists (",
        descendants_of!("b.sha"),
        "select from (
                     select heads.id union all
                     select (select id from builds where repo_id = $1 and commit_key = later.sha and pull_request is null
                             and trust = 'verified') from later) onwards (id)
                 where exists (select from branch_builds where repo_id = $1 and build_id = onwards.id
                               and branch = (select name from default_branch) offset 0))
         ) ranked group by id order by min(rank), id desc"
    );
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_all(db).await?)
}

/// Whether the repository has no more than `limit` branches, open pull requests and builds under way in all.
pub async fn are_at_most(tx: &mut Locked, limit: usize) -> Result<bool> {
    let sql = concat!(
        "select not exists (
             select from branches where repo_id = $1
             union all select from builds where repo_id = $1 and not completed and state in ('open', 'processing')
             union all select from pull_requests p where repo_id = $1 and ",
        is_open!(),
        " offset $2)"
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(limit as i64).fetch_one(tx.db()).await?)
}

/// Gives the repository's settings and its owners' to `builds`, for the next time that they are computed.
pub async fn give_settings(tx: &mut Locked, builds: &[BuildId]) -> Result<()> {
    let sql = concat!(
        "update builds b set settings = given.settings, inherited = given.inherited from (select r.settings, ",
        inherited_settings!(),
        " as inherited from repos r where r.id = $1 offset 0) given
          where b.repo_id = $1 and b.id = any($2) and expired is null
              and (b.settings, b.inherited) <> (given.settings, given.inherited)"
    );
    sqlx::query(sql).bind(tx.repo).bind(builds).execute(tx.db()).await?;
    Ok(())
}

/// Replaces the settings in the build's status: it is new, or they would have judged it alike.
pub async fn set_judged_by(tx: &mut Locked, build: BuildId, settings: &Settings) -> Result<()> {
    let sql = "update builds set status = jsonb_set(status, '{settings}', $3) where repo_id = $1 and id = $2";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(Json(settings)).execute(tx.db()).await?;
    Ok(())
}

/// Gives a new build its owners' settings. Until it is planned, its status holds what they resolve to.
pub(super) async fn inherit_settings(tx: &mut Locked, build: BuildId) -> Result<()> {
    give_settings(tx, &[build]).await?;
    let query = sqlx::query_as("select settings, inherited from builds where id = $1").bind(build);
    let (Json(own), Json(inherited)): (Json<Layer>, Json<Inherited>) = query.fetch_one(tx.db()).await?;
    set_judged_by(tx, build, &inherited.resolve([&own])).await
}
