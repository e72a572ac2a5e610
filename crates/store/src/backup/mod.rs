//! Backups that need no `pg_dump` and restore into any supported PostgreSQL version.
//!
//! Files are read and written on the calling thread: these functions are for commands, not for request handlers.

mod archive;
mod catalogue;
mod objects;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use futures_util::TryStreamExt;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use self::archive::{Manifest, Reader, Writer};
use self::catalogue::{Table, quoted};
use crate::bucket::Bucket;
use crate::cleaning::KEEP_OBJECTS;
use crate::database::{SNAPSHOT, connect_for_long_work as connect};

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("the database holds no Coverline data. Check --data-dir or --database-url")]
    NoData,
    #[error("the database is not empty. Restore into a new --data-dir or a new database, before any server uses it")]
    NotEmpty,
    #[error("the file is not a Coverline backup. Name a file that `coverline backup` wrote")]
    NotABackup,
    #[error("the backup was made by a newer Coverline. Restore it with that version or a later one")]
    Newer,
    #[error("the backup is damaged or incomplete ({0}). Copy it again, or use another")]
    Damaged(io::Error),
    #[error("the foreign keys of these tables form a cycle: {0:?}")]
    Cycle(Vec<String>),
    #[error("cannot read the backup: {0}")]
    Read(io::Error),
    #[error("cannot write the backup: {0}")]
    Write(io::Error),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Store(#[from] crate::StoreError),
    #[error(transparent)]
    Migration(#[from] MigrateError),
}

/// What was copied.
#[derive(Debug, PartialEq)]
pub struct Summary {
    pub tables: usize,
    pub rows: u64,
}

/// Writes one snapshot of the database while it stays in use. `file` is replaced only by a complete backup.
pub async fn create(database: &PgConnectOptions, bucket: Option<&Bucket>, file: &Path) -> Result<Summary, BackupError> {
    let mut connection = connect(database).await?;
    sqlx::query(KEEP_OBJECTS).execute(&mut connection).await?;
    let mut snapshot = connection.begin_with(SNAPSHOT).await?;
    let schema_version = catalogue::schema_version(&mut snapshot).await?.ok_or(BackupError::NoData)?;
    let tables = catalogue::tables(&mut snapshot).await?;
    // Keeps a migration from rewriting a table under the snapshot.
    execute(&mut snapshot, format!("lock {} in access share mode", name_list(&tables))).await?;
    let manifest = Manifest { schema_version, tables, sequences: catalogue::sequences(&mut snapshot).await? };

    let mut writer = Writer::create(file, &manifest).map_err(BackupError::Write)?;
    let mut rows = 0;
    for table in &manifest.tables {
        let wanted = match objects::place_columns(table) {
            Some(columns) => {
                rows += objects::write_rows(&mut snapshot, table, columns, bucket, &mut writer).await?;
                "object is null"
            }
            None if table.name == objects::OBJECTS_TABLE => "false",
            None => "true",
        };
        let copy =
            format!("copy (select {} from {} where {wanted}) to stdout", table.column_list(), quoted(&table.name));
        let mut stream = snapshot.copy_out_raw(&copy).await?;
        while let Some(row) = stream.try_next().await? {
            writer.write_data(&row).map_err(BackupError::Write)?;
            rows += 1;
        }
        writer.end_section().map_err(BackupError::Write)?;
    }
    snapshot.commit().await?;
    writer.finish().map_err(BackupError::Write)?;
    Ok(Summary { tables: manifest.tables.len(), rows })
}

/// A backup file that is whole and that this version can restore.
pub struct Backup<'a> {
    file: &'a Path,
    migrator: &'a Migrator,
}

impl<'a> Backup<'a> {
    /// Reads the file to its checksum, so that damage is found before any database is touched.
    pub fn check(file: &'a Path, migrator: &'a Migrator) -> Result<Self, BackupError> {
        let (reader, manifest) = Reader::open(file)?;
        reader.finish()?;
        if !migrator.version_exists(manifest.schema_version) {
            return Err(BackupError::Newer);
        }
        Ok(Self { file, migrator })
    }

    /// Fills an empty database in one transaction, then applies the migrations that are newer than the backup.
    pub async fn restore(&self, database: &PgConnectOptions) -> Result<Summary, BackupError> {
        let (mut reader, manifest) = Reader::open(self.file)?;
        let mut connection = connect(database).await?;
        let mut tx = connection.begin().await?;
        if !catalogue::is_empty(&mut tx).await? {
            return Err(BackupError::NotEmpty);
        }
        self.migrator.run_to(manifest.schema_version, &mut *tx).await?;
        // The backup has its own copy of any rows that a migration inserts.
        let all_tables = name_list(&manifest.tables);
        execute(&mut tx, format!("set constraints all immediate; truncate {all_tables} cascade")).await?;
        let mut rows = 0;
        for table in &manifest.tables {
            rows += load(&mut tx, table, &mut reader).await?;
        }
        for (sequence, value) in &manifest.sequences {
            sqlx::query("select setval($1::regclass, $2)").bind(quoted(sequence)).bind(value).execute(&mut *tx).await?;
        }
        reader.finish()?;
        tx.commit().await?;

        execute(&mut connection, format!("analyze {all_tables}")).await?;
        self.migrator.run(&mut connection).await?;
        Ok(Summary { tables: manifest.tables.len(), rows })
    }
}

/// Triggers are off meanwhile: what they did is already in the backup.
async fn load(tx: &mut PgConnection, table: &Table, reader: &mut Reader) -> Result<u64, BackupError> {
    let name = quoted(&table.name);
    execute(tx, format!("alter table {name} disable trigger user")).await?;
    let mut copy = tx.copy_in_raw(&format!("copy {name} ({}) from stdin", table.column_list())).await?;
    while let Some(data) = reader.next_data()? {
        copy.send(data).await?;
    }
    let rows = copy.finish().await?;
    execute(tx, format!("alter table {name} enable trigger user")).await?;
    Ok(rows)
}

/// The newest migration that the database has had. `None` if Coverline has never used it.
pub async fn schema_version(database: &PgConnectOptions) -> sqlx::Result<Option<i64>> {
    catalogue::schema_version(&mut connect(database).await?).await
}

/// Every name in `sql` has been through `quoted`.
async fn execute(connection: &mut PgConnection, sql: String) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)
}

fn name_list(tables: &[Table]) -> String {
    catalogue::quoted_list(tables.iter().map(|table| &table.name))
}
