//! What is left of a build once retention has been at it.

use coverline_core::figures::CountedJob;
use coverline_core::gates::Check;
use coverline_core::{BuildId, PullNumber, Sha};
use serde::{Deserialize, Serialize};

use super::Trust;
use crate::{Locked, Result};

/// What a build keeps of its figures when its lines expire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub jobs: Vec<CountedJob>,
    pub checks: Vec<Check>,
}

/// The commit's build, if it has expired.
pub async fn of_commit(
    tx: &mut Locked,
    sha: &Sha,
    pull_request: Option<PullNumber>,
    trust: Trust,
) -> Result<Option<BuildId>> {
    let sql = "select id from builds where repo_id = $1 and commit_key = $2
               and pull_request is not distinct from $3 and trust = $4 and expired is not null";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(sha).bind(pull_request).bind(trust).fetch_optional(tx.db()).await?)
}
