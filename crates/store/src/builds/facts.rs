//! What uploads and the forge say about a build, and having it computed again when that changes.

use coverline_core::blob::Address;
use coverline_core::life::{BuildState, Expiry};
use coverline_core::upload::CommitFacts;
use coverline_core::{BranchName, BuildId, Label, Time};
use serde::Serialize;
use sqlx::types::Json;

use super::{Trust, current};
use crate::{Hold, Locked, Result, StoreError, queue};

#[derive(Serialize)]
pub struct BuildFacts<'a> {
    /// The tested commit or, without one, whatever else tells the client's builds apart.
    pub commit_key: &'a str,
    pub trust: Trust,
    pub commit: &'a CommitFacts,
    pub tree: Option<Address>,
    /// The stored form of those in `commit`.
    pub codeowners: Option<&'a [Address]>,
    pub run: Option<&'a Label>,
    pub service: Option<&'a Label>,
}

impl BuildFacts<'_> {
    fn digest(&self) -> sqlx::Result<Address> {
        serde_json::to_vec(self).map(|json| Address::of(&json)).map_err(|error| sqlx::Error::Encode(error.into()))
    }
}

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Recorded {
    pub id: BuildId,
    /// As it was before.
    pub state: BuildState,
    pub expired: Option<Expiry>,
    pub is_new: bool,
    /// Whether anything that computing depends on was added or changed.
    pub has_news: bool,
    /// Whether the repository has a build that is still in a merge queue.
    pub has_queued: bool,
    /// Whether a child of its commit is known and its parent has no build, as when history is sent newest first.
    pub is_backfilled: bool,
    /// Whether any repository inherits settings. If none does, a new build saves asking for them.
    server_has_owners: bool,
}

/// The build, if it is open and these same facts were the last recorded for it.
pub async fn already_recorded(tx: &mut Locked, facts: &BuildFacts<'_>) -> Result<Option<Recorded>> {
    let sql = "select id, expired from (select * from builds where repo_id = $1 and commit_key = $2 offset 0) b
               where state = 'open' and last_said = $3";
    let query = sqlx::query_as(sql).bind(tx.repo).bind(facts.commit_key).bind(facts.digest()?);
    Ok(query.fetch_optional(tx.db()).await?.map(|(id, expired)| Recorded {
        id,
        state: BuildState::Open,
        expired,
        is_new: false,
        has_news: false,
        has_queued: false,
        is_backfilled: false,
        server_has_owners: false,
    }))
}

/// Finds or creates the build. What is said now replaces what was said before, and silence replaces nothing.
pub async fn record(tx: &mut Locked, facts: &BuildFacts<'_>) -> Result<Recorded> {
    let mut recorded = insert_or_update(tx, facts).await?;
    if recorded.is_none() {
        tx.hold_builds().await?;
        recorded = insert_or_update(tx, facts).await?;
    }
    let recorded = recorded.ok_or(StoreError::RepoDeleted)?;
    if recorded.is_new && recorded.server_has_owners {
        current::inherit_settings(tx, recorded.id).await?;
    }
    Ok(recorded)
}

/// Does nothing if the build is there already and the transaction may only add.
async fn insert_or_update(tx: &mut Locked, facts: &BuildFacts<'_>) -> Result<Option<Recorded>> {
    let sql = "with old as (
                   select id, committed_at,
                       row(parents, head_sha, target, merge_base, changed_paths, named_base, settings_file, tree, codeowners) as inputs
                   from builds where repo_id = $1 and commit_key = $2 and pull_request is not distinct from $3 and trust = $4),
               dated as (update branch_builds set dated_at = $24 where $27 and repo_id = $1 and dated_at > $24
                         and build_id = (select id from old where committed_at is null))
               insert into builds as b (repo_id, commit_key, pull_request, trust, sha, parents, number, service, branch,
                   queued_for, head_sha, target, merge_base, changed_paths, named_base, message, committer, committer_email,
                   settings_file, tree, start_texts, author, committed_at, created_at, updated_at, state, settings, status,
                   codeowners, last_said)
               select $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $22, $23, $24,
                   $21, $21, 'processing', settings, jsonb_build_object('settings', settings), $25, $26
               from repos where id = $1 and ($27 or not exists (select from old))
               on conflict (repo_id, commit_key, pull_request, trust) do update set
                   service = coalesce(b.service, $8), branch = coalesce(b.branch, $9), parents = coalesce($6, b.parents),
                   queued_for = case when $9 is distinct from b.queued_for then b.queued_for end,
                   head_sha = coalesce($11, b.head_sha), target = coalesce($12, b.target),
                   merge_base = coalesce($13, b.merge_base), changed_paths = coalesce($14, b.changed_paths),
                   named_base = coalesce($15, b.named_base), message = coalesce(b.message, $16),
                   committer = coalesce(b.committer, $17), committer_email = coalesce(b.committer_email, $18),
                   settings_file = coalesce($19, b.settings_file), tree = coalesce($20, b.tree),
                   start_texts = coalesce($22, b.start_texts), codeowners = coalesce($25, b.codeowners),
                   author = coalesce(b.author, $23), committed_at = coalesce(b.committed_at, $24), last_said = $26
               returning id, state, expired, not exists (select from old) as is_new, (select inputs::text from old) is distinct from
                   row(parents, head_sha, target, merge_base, changed_paths, named_base, settings_file, tree, codeowners)::text as has_news,
                   queued_for is not null or exists (select from builds where repo_id = $1 and queued_for is not null) as has_queued,
                   cardinality(coalesce(parents, '{}')) > 0 and exists (select from ancestry where repo_id = $1 and parent = $5)
                       and not exists (select from builds where repo_id = $1 and commit_key = b.parents[1]) as is_backfilled,
                   exists (select from owners) as server_has_owners";
    let commit = facts.commit;
    let pull = commit.pull_request.as_ref();
    let queued_for = commit.branch.as_ref().and_then(BranchName::queue_target).filter(|_| pull.is_none());
    let query = sqlx::query_as(sql)
        .bind(tx.repo)
        .bind(facts.commit_key)
        .bind(pull.map(|pull| pull.number))
        .bind(facts.trust)
        .bind(&commit.sha)
        .bind(commit.parents())
        .bind(facts.run)
        .bind(facts.service)
        .bind(commit.branch.as_ref().filter(|_| queued_for.is_none()))
        .bind(&queued_for)
        .bind(pull.and_then(|pull| pull.head.as_ref()))
        .bind(pull.and_then(|pull| pull.target.as_ref()))
        .bind(pull.and_then(|pull| pull.merge_base.as_ref()))
        .bind(pull.and_then(|pull| pull.changed_paths.as_ref()))
        .bind(commit.base.as_ref().map(Json))
        .bind(&commit.message)
        .bind(&commit.committer)
        .bind(&commit.committer_email)
        .bind(&commit.settings_file)
        .bind(facts.tree)
        .bind(tx.now)
        .bind(pull.and_then(|pull| pull.start_texts.as_ref()).map(Json))
        .bind(&commit.author)
        .bind(commit.committed_at)
        .bind(facts.codeowners)
        .bind(facts.digest()?)
        .bind(tx.hold() == Hold::Whole);
    Ok(query.fetch_optional(tx.db()).await?)
}

/// Sets the commit's author and date, where no upload has. Nothing that is computed depends on them.
pub async fn attribute(tx: &mut Locked, build: BuildId, author: Option<&str>, date: Option<Time>) -> Result<()> {
    let sql = "with told as (
                   update builds set author = coalesce(author, $3), committed_at = coalesce(committed_at, $4)
                   where repo_id = $1 and id = $2 returning least(committed_at, created_at) as date)
               update branch_builds set dated_at = date from told where repo_id = $1 and build_id = $2";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(author).bind(date).execute(tx.db()).await?;
    Ok(())
}

/// For builds whose state is as it should be meanwhile.
pub async fn enqueue(tx: &mut Locked, builds: &[BuildId], run_at: Time) -> Result<()> {
    if builds.is_empty() {
        return Ok(());
    }
    queue::enqueue_builds(tx, builds, run_at).await
}

/// Has the builds computed again. Complete ones read `processing` meanwhile, so that nobody takes old results for new.
pub async fn recompute(tx: &mut Locked, builds: &[BuildId]) -> Result<()> {
    if builds.is_empty() {
        return Ok(());
    }
    let sql = "update builds set state = 'processing'
               where repo_id = $1 and id = any($2) and state = 'complete' and expired is null";
    sqlx::query(sql).bind(tx.repo).bind(builds).execute(tx.db()).await?;
    let now = tx.now;
    enqueue(tx, builds, now).await
}
