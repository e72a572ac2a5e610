//! Which builds to compare again when there is news of a commit, a branch or a base.

use coverline_core::{BranchName, BuildId, Sha};

use crate::{Locked, Result};

#[derive(Clone, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct Topic(String);

impl Topic {
    /// For a build that needs the default branch when the repository has no branch yet.
    pub fn any_branch() -> Self {
        Self("any branch".to_owned())
    }
}

impl From<&Sha> for Topic {
    /// By its first digits, since a base may be named by a short id. A clash only costs a needless look.
    fn from(sha: &Sha) -> Self {
        Self(sha.short().to_owned())
    }
}

impl From<&BranchName> for Topic {
    fn from(branch: &BranchName) -> Self {
        Self(format!("branch {branch}"))
    }
}

/// A build that is waiting for news.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Watcher {
    pub id: BuildId,
    /// If so, it waits for nobody.
    pub is_complete: bool,
}

/// The builds, other than `source`, that watch one of `topics` or have `source` as their base. A branch's news
/// concerns only later builds, since a `branch` base is an earlier one.
pub async fn watchers(tx: &mut Locked, source: BuildId, topics: &[Topic]) -> Result<Vec<Watcher>> {
    let sql = "select id, (select state = 'complete' from builds b where b.id = watcher.id) as is_complete from (
                   select build_id as id from unnest($3::text[]) wanted, lateral (
                       select build_id from watches where repo_id = $1 and topic = wanted
                       and build_id > case when wanted like 'branch %' then $2 else 0 end offset 0) watching
                   union select id from builds where repo_id = $1 and base_id = $2
               ) watcher where id <> $2";
    Ok(sqlx::query_as(sql).bind(tx.repo).bind(source).bind(topics).fetch_all(tx.db()).await?)
}

/// Queues every build but `source` that watches one of the topics.
pub async fn wake(tx: &mut Locked, source: BuildId, topics: &[Topic]) -> Result<()> {
    tx.hold_builds().await?;
    let watchers: Vec<_> = watchers(tx, source, topics).await?.iter().map(|watcher| watcher.id).collect();
    crate::builds::facts::recompute(tx, &watchers).await
}
