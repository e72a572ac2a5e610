//! Pull requests, as uploads and the forge tell of them.

use coverline_core::{BuildId, PullNumber};

use crate::ancestry::descendants_of;
use crate::{Locked, Result};

/// The newer head is the descendant or, where ancestry cannot tell, the later first upload. An unverified build never
/// stands in front of a verified one.
pub async fn note_build(tx: &mut Locked, number: PullNumber, build: BuildId) -> Result<()> {
    // A build can be the link that puts two earlier ones in order, so the recent ones are all weighed again.
    let sql = concat!(
        "with recent as materialized (
             select id, trust, coalesce(head_sha, sha) as head from builds where id = any(array(
                 select $3 union select build_id from pull_requests where repo_id = $1 and number = $2
                 union (select id from builds where repo_id = $1 and pull_request = $2 order by id desc limit 50)
                 union (select id from builds where repo_id = $1 and judged_as = $2 order by id desc limit 50)))
         ), rivals as (select * from recent where trust = 'verified' or not exists (select from recent where trust = 'verified'))
         insert into pull_requests (repo_id, number, build_id, updated_at) values ($1, $2, coalesce((
             select id from (select * from rivals order by id desc offset 0) this where not exists (",
        descendants_of!("this.head"),
        "select from later where later.sha in (select head from rivals)) order by id desc limit 1), $3), $4)
         on conflict (repo_id, number) do update set updated_at = $4, build_id = excluded.build_id"
    );
    sqlx::query(sql).bind(tx.repo).bind(number).bind(build).bind(tx.now).execute(tx.db()).await?;
    Ok(())
}

/// Whether the row `p` of `pull_requests` is open. Without a forge nothing says that one has closed, so one that has
/// been quiet for a month is taken to have.
macro_rules! is_open {
    () => {
        "(p.closed_at is null and p.updated_at > now() - interval '30 days')"
    };
}
pub(crate) use is_open;
