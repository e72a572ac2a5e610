//! What a client says of a commit ahead of its uploads. Saying it makes no build.

use coverline_core::upload::CommitFacts;
use coverline_core::{Label, RepoId, Sha};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::builds::Trust;
use crate::{Locked, Result};

/// Also forgets what the repository announced too long ago for any CI run to be waiting on it.
pub async fn record(tx: &mut Locked, trust: Trust, sha: &Sha, run: Option<&Label>, facts: &CommitFacts) -> Result<()> {
    let sql = "delete from announced_commits where repo_id = $1 and announced_at < now() - interval '30 days'";
    sqlx::query(sql).bind(tx.repo).execute(tx.db()).await?;
    let sql = "insert into announced_commits values ($1, $2, $3, $4, $5, $6)
               on conflict (repo_id, sha, trust, run) do update set facts = $4, announced_at = $5";
    sqlx::query(sql)
        .bind(tx.repo)
        .bind(sha)
        .bind(run)
        .bind(Json(facts))
        .bind(tx.now)
        .bind(trust)
        .execute(tx.db())
        .await?;
    Ok(())
}

/// What this run said of the commit, or else the latest that was said.
pub async fn find(
    db: impl PgExecutor<'_>,
    repo: RepoId,
    trust: Trust,
    sha: &Sha,
    run: Option<&Label>,
) -> Result<Option<CommitFacts>> {
    let sql = "select facts from announced_commits where repo_id = $1 and sha = $2 and trust = $4
               order by (run = $3) is true desc, announced_at desc limit 1";
    let facts: Option<Json<CommitFacts>> =
        sqlx::query_scalar(sql).bind(repo).bind(sha).bind(run).bind(trust).fetch_optional(db).await?;
    Ok(facts.map(|facts| facts.0))
}
