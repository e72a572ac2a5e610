//! What the current schema holds, asked of PostgreSQL so that a new migration needs no change here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::BackupError;

#[derive(Serialize, Deserialize)]
pub(super) struct Table {
    pub name: String,
    /// Without generated columns.
    pub columns: Vec<String>,
}

impl Table {
    pub fn column_list(&self) -> String {
        quoted_list(self.columns.iter())
    }
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn quoted_list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

/// The tables of the current schema, less partitions and those of extensions, each with the others it refers to.
const TABLES: &str = "
    select t.relname::text,
           array(select attname::text from pg_attribute
                 where attrelid = t.oid and attnum > 0 and not attisdropped and attgenerated = '' order by attnum),
           array(select other.relname::text from pg_constraint join pg_class other on other.oid = confrelid
                 where conrelid = t.oid and other.oid <> t.oid)
    from pg_class t join pg_namespace on pg_namespace.oid = t.relnamespace
    where nspname = current_schema() and t.relkind in ('r', 'p') and not t.relispartition
      and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = t.oid and deptype = 'e')
    order by 1";

const MIGRATIONS_TABLE: &str = "_sqlx_migrations";

pub(super) async fn is_empty(connection: &mut PgConnection) -> sqlx::Result<bool> {
    Ok(sqlx::query(TABLES).fetch_all(connection).await?.is_empty())
}

/// Each table comes after those that it refers to.
pub(super) async fn tables(connection: &mut PgConnection) -> Result<Vec<Table>, BackupError> {
    let mut waiting: Vec<(String, Vec<String>, Vec<String>)> = sqlx::query_as(TABLES).fetch_all(connection).await?;
    waiting.retain(|(name, ..)| name != MIGRATIONS_TABLE);
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_free = |referred: &[String]| !waiting.iter().any(|(name, ..)| referred.contains(name));
        let Some(next) = waiting.iter().position(|(.., referred)| is_free(referred)) else {
            return Err(BackupError::Cycle(waiting.into_iter().map(|(name, ..)| name).collect()));
        };
        let (name, columns, _) = waiting.remove(next);
        ordered.push(Table { name, columns });
    }
    Ok(ordered)
}

/// The last value of each sequence that has been used. Sequences ignore snapshots, so none is behind its table.
pub(super) async fn sequences(connection: &mut PgConnection) -> sqlx::Result<BTreeMap<String, i64>> {
    let sql = "select sequencename::text, last_value from pg_sequences
               where schemaname = current_schema() and last_value is not null";
    Ok(sqlx::query_as(sql).fetch_all(connection).await?.into_iter().collect())
}

/// The newest migration that has been applied.
pub(super) async fn schema_version(connection: &mut PgConnection) -> sqlx::Result<Option<i64>> {
    let migrated = sqlx::query_scalar("select to_regclass($1) is not null").bind(MIGRATIONS_TABLE);
    if migrated.fetch_one(&mut *connection).await? {
        sqlx::query_scalar("select max(version) from _sqlx_migrations where success").fetch_one(connection).await
    } else {
        Ok(None)
    }
}
