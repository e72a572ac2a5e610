//! Moving data between the database and the bucket while it is in use.
//!
//! The data is written to its new place before its row changes, and an object outlives the last row that names it, so
//! a reader finds it at every moment.

use coverline_core::RepoId;
use sqlx::AssertSqlSafe;

use super::{Destination, ObjectLocation, read};
use crate::{Result, Store};

const BATCH_ROWS: i64 = 512;
const BATCH_BYTES: i64 = 16 << 20;

/// Each table, with the two parts of its key after the repository.
const TABLES: [(&str, &str, &str); 2] = [("blobs", "address", "0::bigint"), ("texts", "git_id", "scope")];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moved {
    /// Blobs and texts.
    pub items: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    NotYetThere,
    InObjects(&'a [String]),
}

#[derive(sqlx::FromRow)]
struct Row {
    key: Vec<u8>,
    scope: i64,
    #[sqlx(flatten)]
    place: ObjectLocation,
}

impl Store {
    /// Moves every repository's content. It can be stopped at any point and run again.
    pub async fn move_content(&self, to: Destination) -> Result<Moved> {
        let repos: Vec<RepoId> = sqlx::query_scalar("select id from repos order by id").fetch_all(self.pool()).await?;
        let mut moved = Moved::default();
        for repo in repos {
            self.relocate(repo, Selection::NotYetThere, to, &mut moved).await?;
        }
        Ok(moved)
    }

    pub(crate) async fn relocate(
        &self,
        repo: RepoId,
        selection: Selection<'_>,
        to: Destination,
        moved: &mut Moved,
    ) -> Result<()> {
        let (condition, objects) = match (selection, to) {
            (Selection::NotYetThere, Destination::S3) => ("object is null", &[][..]),
            (Selection::NotYetThere, Destination::Database) => ("object is not null", &[][..]),
            (Selection::InObjects(objects), _) => ("object = any($6)", objects),
        };
        for (table, key, scope) in TABLES {
            // `key >= $2` is for the index, and the row comparison for texts that differ only in scope.
            let select = format!(
                "select * from (
                     select *, sum(bytes) over (order by key, scope) - bytes as bytes_before from (
                         select {key} as key, {scope} as scope, data, object, object_start, object_bytes,
                             coalesce(object_bytes, octet_length(data)) as bytes
                         from {table} where repo_id = $1 and {key} >= $2 and ({key}, {scope}) > ($2, $3) and {condition}
                         order by 1, 2 limit $4) next
                 ) counted where bytes_before < $5 order by key, scope"
            );
            // Waiting for a row that an upload holds could deadlock with it.
            let update = format!(
                "with held as materialized (
                     select new.* from unnest($2::bytea[], $3::bigint[], $4::bytea[], $6::bigint[], $7::bigint[])
                         as new (key, key_scope, data, start, bytes),
                     lateral (select from {table} where repo_id = $1 and {key} = new.key and {scope} = new.key_scope
                              for update skip locked) free)
                 update {table} set data = held.data, object = $5, object_start = held.start, object_bytes = held.bytes
                 from held where repo_id = $1 and {key} = any($2) and {key} = held.key and {scope} = held.key_scope"
            );
            let mut after = (Vec::new(), 0);
            loop {
                let query = sqlx::query_as(AssertSqlSafe(select.as_str())).bind(repo).bind(&after.0).bind(after.1);
                let rows: Vec<Row> =
                    query.bind(BATCH_ROWS).bind(BATCH_BYTES).bind(objects).fetch_all(self.pool()).await?;
                let Some(last) = rows.last().map(|last| (last.key.clone(), last.scope)) else { break };
                let (keys, scopes, places): (Vec<_>, Vec<_>, Vec<_>) =
                    rows.into_iter().map(|row| (row.key, row.scope, row.place)).collect();
                let data = read(self.bucket.as_ref(), places).await?;
                let new = self.place(repo, data.iter().map(Vec::as_slice).collect(), to).await?;
                let query = sqlx::query(AssertSqlSafe(update.as_str())).bind(repo).bind(keys).bind(scopes);
                let query = query.bind(new.data).bind(new.object).bind(new.starts).bind(new.lengths);
                let updated = query.execute(self.pool()).await?.rows_affected();
                if updated == data.len() as u64 {
                    after = last;
                }
                moved.items += updated;
                moved.bytes += data.iter().map(|data| data.len() as u64).sum::<u64>();
            }
        }
        Ok(())
    }
}
