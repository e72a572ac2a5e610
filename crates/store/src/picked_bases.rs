//! The bases that Codecov's CLI has picked for pull requests, which may be before any upload.

use coverline_core::upload::NamedBase;
use coverline_core::{BuildId, PullNumber, RepoId, Sha};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::{Locked, Result};

/// Returns the pull request's present build if this changes its base. Also forgets the repository's picks of a year ago.
pub async fn set(tx: &mut Locked, pull: PullNumber, base: &Sha) -> Result<Option<BuildId>> {
    let sql = "with forgotten as (delete from picked_bases
                                  where repo_id = $1 and pull_request <> $2 and picked_at < now() - interval '1 year'),
                    picked as (insert into picked_bases values ($1, $2, $3, now())
                               on conflict (repo_id, pull_request) do update set sha = $3, picked_at = now())
               update builds set named_base = $4
               where id = (select build_id from pull_requests where repo_id = $1 and number = $2)
                   and named_base is distinct from $4
               returning id";
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(pull).bind(base);
    Ok(query.bind(Json(NamedBase::Commit(base.clone()))).fetch_optional(tx.db()).await?)
}

pub async fn get(db: impl PgExecutor<'_>, repo: RepoId, pull: PullNumber) -> Result<Option<Sha>> {
    let sql = "select sha from picked_bases where repo_id = $1 and pull_request = $2";
    Ok(sqlx::query_scalar(sql).bind(repo).bind(pull).fetch_optional(db).await?)
}
