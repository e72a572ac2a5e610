//! What computing a build reads and writes.

use std::collections::BTreeMap;

use coverline_core::blob::Address;
use coverline_core::figures::{Figures, Summary};
use coverline_core::life::BuildState;
use coverline_core::settings::{Inherited, Layer};
use coverline_core::upload::NamedBase;
use coverline_core::{BranchName, BuildId, GitBlobId, Sha};
use sqlx::types::Json;

use super::{FullBuild, Status, build_columns};
use crate::branches::select_branches_of_build;
use crate::notices::BUILD_CHANNEL;
use crate::queue::Task;
use crate::repos::repo_columns;
use crate::watches::Topic;
use crate::{Locked, Result};

/// How many builds the search for a circle of bases looks at.
const MAX_FOLLOWERS: i64 = 10_000;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Inputs {
    #[sqlx(flatten)]
    pub stored: FullBuild,
    pub parents: Option<Vec<Sha>>,
    pub merge_base: Option<Sha>,
    pub changed_paths: Option<Vec<String>>,
    #[sqlx(json(nullable))]
    pub start_texts: Option<BTreeMap<String, GitBlobId>>,
    pub queued_for: Option<BranchName>,
    #[sqlx(json(nullable))]
    pub named_base: Option<NamedBase>,
    /// The repository's, as they were when they last applied to this build.
    #[sqlx(json)]
    pub settings: Layer,
    /// Its owners', from the same time.
    #[sqlx(json)]
    pub inherited: Inherited,
    pub settings_file: Option<String>,
    /// The blobs of the commit's `CODEOWNERS` files, if they are known.
    pub codeowners: Option<Vec<Address>>,
    #[sqlx(flatten)]
    pub link: BaseLink,
    /// Whether it is any build's [`BaseLink::base_id`].
    pub has_followers: bool,
    /// Of the queue's entry for computing it.
    pub revision: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct BaseLink {
    /// The base, or the build that will be the base once it is computed.
    pub base_id: Option<BuildId>,
    pub base_from_branch: bool,
    /// The base that was chosen from a branch. It is chosen once.
    pub fallback_id: Option<BuildId>,
}

pub async fn inputs(tx: &mut Locked, build: BuildId) -> Result<Option<Inputs>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        ", ",
        build_columns!(),
        ", b.status, b.figures, b.parents, b.merge_base, b.changed_paths, b.start_texts, b.codeowners,
             b.queued_for, b.named_base, b.settings, b.inherited, b.settings_file,
             b.base_id, b.base_from_branch, b.fallback_id,
             exists (select from builds where repo_id = b.repo_id and base_id = b.id offset 0) as has_followers,
             (select revision from queue where (repo_id, task, subject) = (b.repo_id, $2, b.id))
         from builds b join repos r on r.id = b.repo_id where b.id = $1"
    );
    Ok(sqlx::query_as(sql).bind(build).bind(Task::Compute).fetch_optional(tx.db()).await?)
}

/// The verified build, other than `asker`, of a commit that was named as a base: a push's before a pull request's.
pub async fn named(tx: &mut Locked, sha: &Sha, asker: BuildId) -> Result<Option<BuildId>> {
    let sql = "select id from (select * from builds where repo_id = $1 and commit_key >= $2 and commit_key < $2 || 'g' offset 0) b
               where id <> $3 and trust = 'verified' and (completed or state = 'processing')
               order by pull_request is not null, id desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(sha).bind(asker).fetch_optional(tx.db()).await?)
}

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Follower {
    pub id: BuildId,
    #[sqlx(flatten)]
    pub link: BaseLink,
}

/// The builds whose bases lead to one of `builds`.
pub async fn followers(tx: &mut Locked, builds: &[BuildId]) -> Result<Vec<Follower>> {
    let sql = "with recursive followers as (
                   select id, base_id, base_from_branch, fallback_id from builds where repo_id = $1 and base_id = any($2)
                   union select next.* from followers, lateral (
                       select id, base_id, base_from_branch, fallback_id from builds
                       where repo_id = $1 and base_id = followers.id offset 0) next)
               select * from followers limit $3";
    Ok(sqlx::query_as(sql).bind(tx.repo).bind(builds).bind(MAX_FOLLOWERS).fetch_all(tx.db()).await?)
}

/// Records a build's base, and the news that would change it.
pub async fn set_base(tx: &mut Locked, build: BuildId, link: BaseLink, watched: &[Topic]) -> Result<()> {
    let sql = "with dropped as (delete from watches where repo_id = $1 and build_id = $2 and topic <> all($3)),
                    added as (insert into watches (repo_id, build_id, topic) select $1, $2, unnest($3::text[])
                              on conflict do nothing)
               update builds set base_id = $4, base_from_branch = $5, fallback_id = $6
               where repo_id = $1 and id = $2 and (base_id, base_from_branch, fallback_id) is distinct from ($4, $5, $6)";
    let query = sqlx::query(sql).bind(tx.repo).bind(build).bind(watched);
    query.bind(link.base_id).bind(link.base_from_branch).bind(link.fallback_id).execute(tx.db()).await?;
    Ok(())
}

/// What becomes of a build's stored figures.
#[derive(Clone, Debug)]
pub enum NewFigures {
    Keep,
    Clear,
    /// Of the jobs so far, for a build that has never been complete or has lost a job since.
    Provisional(Box<(Summary, Figures)>),
    Complete(Box<(Summary, Figures)>),
}

impl NewFigures {
    pub fn results(&self) -> Option<&(Summary, Figures)> {
        match self {
            Self::Keep | Self::Clear => None,
            Self::Provisional(results) | Self::Complete(results) => Some(results),
        }
    }
}

/// Returns the branches that the build is on. Also tells whoever is waiting on it, once the transaction commits.
pub async fn publish(
    tx: &mut Locked,
    build: BuildId,
    state: BuildState,
    status: &Status,
    figures: &NewFigures,
) -> Result<Vec<BranchName>> {
    let sql = concat!(
        "with published as (
             update builds set state = $3, status = $4,
                 completed = case when $5 then completed else $6 end,
                 summary = case when $5 then summary else $7 end,
                 figures = case when $5 then figures else $8 end,
                 roots = case when $5 then roots else $9 end,
                 computed_at = case when $5 then computed_at else $10 end
             where repo_id = $1 and id = $2) ",
        select_branches_of_build!(),
        " from pg_notify($11, $2::text)"
    );
    let results = figures.results();
    let query = sqlx::query_scalar(sql)
        .bind(tx.repo)
        .bind(build)
        .bind(state)
        .bind(Json(status))
        .bind(matches!(figures, NewFigures::Keep))
        .bind(matches!(figures, NewFigures::Complete(_)))
        .bind(results.map(|(summary, _)| Json(summary)))
        .bind(results.map(|(_, figures)| Json(figures)))
        .bind(results.map(|(_, figures)| figures.roots()).unwrap_or_default())
        .bind(tx.now)
        .bind(BUILD_CHANNEL);
    Ok(query.fetch_one(tx.db()).await?)
}
