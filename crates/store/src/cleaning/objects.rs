//! Deleting the bucket's objects that no row names.

use coverline_core::RepoId;
use sqlx::Connection;

use super::{Cleaner, GRACE, TRY_TO_DELETE_OBJECTS};
use crate::Result;
use crate::bucket::{Moved, Selection};

/// Objects to a transaction.
const BATCH: usize = 1000;

/// How many bytes of the object `o` are in use.
macro_rules! used_bytes {
    () => {
        "((select coalesce(sum(object_bytes), 0) from blobs where repo_id = o.repo_id and object = o.name)
        + (select coalesce(sum(object_bytes), 0) from texts where repo_id = o.repo_id and object = o.name))"
    };
}

impl Cleaner<'_> {
    pub(super) async fn collect_objects(&mut self, repo: RepoId) -> Result<()> {
        if self.store.bucket.is_none() {
            return Ok(());
        }
        // What is left of a mostly unused object is written anew, so that the object can go.
        let sql = concat!(
            "select name from objects o where repo_id = $1 and stored_at < now() - $2 and ",
            used_bytes!(),
            " between 1 and bytes / 2"
        );
        let sparse: Vec<String> = sqlx::query_scalar(sql).bind(repo).bind(GRACE).fetch_all(&mut self.session).await?;
        for objects in sparse.chunks(BATCH) {
            let to = self.store.destination();
            self.store.relocate(repo, Selection::InObjects(objects), to, &mut Moved::default()).await?;
        }

        // An unused object stays a while, for the writer that is yet to add its rows and the reader that has read them.
        let sql = concat!(
            "update objects o set unused_since = case when unused_since is null then now() end
             where repo_id = $1 and (unused_since is null) = (",
            used_bytes!(),
            " = 0)"
        );
        sqlx::query(sql).bind(repo).execute(&mut self.session).await?;
        let sql = "select name from objects where repo_id = $1 and unused_since < now() - $2";
        let unused = sqlx::query_scalar(sql).bind(repo).bind(GRACE).fetch_all(&mut self.session).await?;
        self.delete_objects(unused).await
    }

    pub async fn collect_objects_of_deleted_repos(&mut self) -> Result<()> {
        let sql = "select name from objects where repo_id is null and (unused_since is null or stored_at < now() - $1)";
        let orphans = sqlx::query_scalar(sql).bind(GRACE).fetch_all(&mut self.session).await?;
        self.delete_objects(orphans).await
    }

    async fn delete_objects(&mut self, names: Vec<String>) -> Result<()> {
        let Some(bucket) = &self.store.bucket else { return Ok(()) };
        for batch in names.chunks(BATCH) {
            let mut tx = self.session.begin().await?;
            if !sqlx::query_scalar::<_, bool>(TRY_TO_DELETE_OBJECTS).fetch_one(&mut *tx).await? {
                return Ok(tx.rollback().await?);
            }
            bucket.delete(batch).await?;
            // A young object may still be on its way to the bucket, so its row stays for it to be deleted once more.
            let sql = "with young as (update objects set unused_since = now() where name = any($1) and stored_at >= now() - $2)
                       delete from objects where name = any($1) and stored_at < now() - $2";
            sqlx::query(sql).bind(batch).bind(GRACE).execute(&mut *tx).await?;
            tx.commit().await?;
            self.cleaned.removed_objects += batch.len() as u64;
        }
        Ok(())
    }
}
