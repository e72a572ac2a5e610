//! Pull requests, as uploads and the forge tell of them.

use coverline_core::{BuildId, PullNumber};

use crate::ancestry::descendants_of;
use crate::{Locked, Result};

/// The newer head is the descendant or, where ancestry cannot tell, the later first upload. An unverified build never
/// stands in front of a verified one.
pub async fn note_build(tx: &mut Locked, number: PullNumber, build: BuildId) -> Result<()> {
    let sql = concat!(
        "insert into pull_requests as p (repo_id, number, build_id, updated_at) values ($1, $2, $3, $4)
         on conflict (repo_id, number) do update set updated_at = $4, build_id = coalesce((
             select this.id from builds this join builds other on other.id in (p.build_id, $3) and other.id <> this.id
             where this.id in (p.build_id, $3) order by this.trust = 'verified' desc, exists (",
        descendants_of!("coalesce(this.head_sha, this.sha)"),
        "select from later where later.sha = coalesce(other.head_sha, other.sha)), this.id desc limit 1), $3)"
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
