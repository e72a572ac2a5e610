//! Lookups and deliveries that were given up, and queueing them again.

use coverline_core::{RepoId, Time};
use sqlx::PgExecutor;

use crate::queue::{self, Task};
use crate::{Locked, Result};

/// Which of a repository's work to take up again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub last_upload_after: Option<Time>,
    pub given_up_before: Option<Time>,
    /// Of each kind, those that were given up first.
    pub most: Option<i64>,
    /// Keeps the count of failed attempts, so that one more failure ends the work again.
    pub single_attempt: bool,
}

/// The repositories on these forges that have given up something.
pub async fn repos(db: impl PgExecutor<'_>, forges: &[&str]) -> Result<Vec<RepoId>> {
    let sql = "select id from repos where forge = any($1) and id in (
                   select repo_id from lookups where state = 'abandoned'
                   union select repo_id from deliveries where state = 'failed')";
    Ok(sqlx::query_scalar(sql).bind(forges).fetch_all(db).await?)
}

pub async fn resume(tx: &mut Locked, which: Selection) -> Result<()> {
    let lookups = "update lookups set state = 'asking', attempts = case when $5 then attempts else 0 end
                   where repo_id = $1 and build_id in (
                       select build_id from lookups l join builds b on b.id = l.build_id
                       where l.repo_id = $1 and l.state = 'abandoned' and b.expired is null
                           and b.updated_at > coalesce($2, '-infinity') and l.hold_until < coalesce($3, 'infinity')
                       order by l.hold_until limit $4)
                   returning build_id";
    let deliveries = "update deliveries set state = 'pending', attempts = case when $5 then attempts else 0 end
                      where repo_id = $1 and id in (
                          select d.id from deliveries d join builds b on b.id = d.build_id
                          where d.repo_id = $1 and d.state = 'failed'
                              and b.updated_at > coalesce($2, '-infinity') and d.updated_at < coalesce($3, 'infinity')
                          order by d.updated_at limit $4)
                      returning id";
    let (repo, now) = (tx.repo, tx.now);
    for (task, sql) in [(Task::LookUp, lookups), (Task::Deliver, deliveries)] {
        let query = sqlx::query_scalar(sql).bind(repo).bind(which.last_upload_after).bind(which.given_up_before);
        let subjects: Vec<i64> = query.bind(which.most).bind(which.single_attempt).fetch_all(tx.db()).await?;
        if !subjects.is_empty() {
            queue::enqueue(tx.db(), repo, task, &subjects, now).await?;
        }
    }
    Ok(())
}
