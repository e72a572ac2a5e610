use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType};
use tempfile::TempDir;

use super::*;
use crate::testing::fresh_database;

/// Alphabetical order would load these tables the wrong way round.
const MIGRATIONS: [&str; 2] = [
    r#"create table zones (id bigint generated always as identity primary key, "odd ""name""" text, data bytea);
       insert into zones default values;
       create table areas (id bigserial primary key, zone bigint references zones deferrable initially deferred,
                           parent bigint references areas, doubled bigint generated always as (id * 2) stored);"#,
    "alter table areas add column note text not null default 'added later'",
];

const ROWS: &str = r#"
    insert into zones ("odd ""name""", data) values (E'tab\t, line\n\\.\n and é', decode(repeat('00ff', 200000), 'hex'));
    insert into areas (zone, parent) values (2, 2), (1, null)"#;

const CONTENTS: &str = "select md5((select json_agg(zones order by id)::text from zones)
    || (select json_agg((id, zone, parent, doubled) order by id)::text from areas))";

fn migrator(versions: usize) -> Migrator {
    let migration = |(version, sql): (i64, &'static str)| {
        Migration::new(version, "step".into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations((1..).zip(MIGRATIONS).take(versions).map(migration).collect())
}

async fn answer(database: &PgConnectOptions, sql: &'static str) -> String {
    sqlx::query_scalar(sql).fetch_one(&mut connect(database).await.unwrap()).await.unwrap()
}

async fn restore(file: &Path, versions: usize, database: &PgConnectOptions) -> Result<Summary, BackupError> {
    Backup::check(file, &migrator(versions))?.restore(database).await
}

struct Saved {
    source: PgConnectOptions,
    file: PathBuf,
    folder: TempDir,
}

async fn saved(versions: usize) -> Saved {
    let source = fresh_database().await;
    let mut connection = connect(&source).await.unwrap();
    migrator(versions).run(&mut connection).await.unwrap();
    sqlx::raw_sql(ROWS).execute(&mut connection).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved");
    assert_eq!(create(&source, None, &file).await.unwrap(), Summary { tables: 2, rows: 4 });
    Saved { source, file, folder }
}

#[tokio::test]
async fn an_older_backup_is_restored_whole_and_then_migrated() {
    let saved = saved(1).await;
    assert_eq!(fs::metadata(&saved.file).unwrap().permissions().mode() & 0o777, 0o600);

    let target = fresh_database().await;
    assert_eq!(restore(&saved.file, 2, &target).await.unwrap(), Summary { tables: 2, rows: 4 });
    assert_eq!(answer(&target, CONTENTS).await, answer(&saved.source, CONTENTS).await);
    assert_eq!(answer(&target, "insert into areas default values returning id || ' ' || note").await, "3 added later");
    assert_eq!(answer(&target, "insert into zones default values returning id::text").await, "3");
    assert!(matches!(restore(&saved.file, 2, &target).await, Err(BackupError::NotEmpty)));
}

#[tokio::test]
async fn rows_written_during_a_backup_are_left_out_of_every_table() {
    let saved = saved(1).await;
    let mut writer = connect(&saved.source).await.unwrap();
    sqlx::raw_sql("begin; lock areas").execute(&mut writer).await.unwrap();
    let write_once_the_backup_waits = async {
        let waiting = "select count(*)::text from pg_locks join pg_database d on d.oid = database
                       where not granted and datname = current_database()";
        while answer(&saved.source, waiting).await == "0" {}
        let late = "insert into zones default values; insert into areas (zone) values (3); commit";
        sqlx::raw_sql(late).execute(&mut writer).await.unwrap();
    };
    let (summary, ()) = tokio::join!(create(&saved.source, None, &saved.file), write_once_the_backup_waits);
    assert_eq!(summary.unwrap().rows, 4);
}

#[tokio::test]
async fn newer_foreign_and_damaged_files_are_refused() {
    let saved = saved(2).await;
    assert!(matches!(Backup::check(&saved.file, &migrator(1)), Err(BackupError::Newer)));

    let whole = fs::read(&saved.file).unwrap();
    let refusal = |bytes: &[u8]| {
        fs::write(&saved.file, bytes).unwrap();
        Backup::check(&saved.file, &migrator(2)).err()
    };
    assert!(matches!(refusal(b"coverline backup\n\x02"), Some(BackupError::Newer)));
    assert!(matches!(refusal(b"-- PostgreSQL database dump"), Some(BackupError::NotABackup)));
    for length in 0..whole.len() {
        assert!(refusal(&whole[..length]).is_some(), "cut to {length} bytes");
    }
    for at in [whole.len() / 2, whole.len() - 1] {
        let mut changed = whole.clone();
        changed[at] ^= 0xff;
        assert!(matches!(refusal(&changed), Some(BackupError::Damaged(_))), "byte {at} changed");
    }
}

#[tokio::test]
async fn a_restore_that_fails_part_way_leaves_the_target_empty() {
    let (saved, migrator, target) = (saved(1).await, migrator(1), fresh_database().await);
    let backup = Backup::check(&saved.file, &migrator).unwrap();
    let whole = fs::read(&saved.file).unwrap();
    fs::write(&saved.file, &whole[..whole.len() - 2]).unwrap();

    assert!(matches!(backup.restore(&target).await, Err(BackupError::Damaged(_))));
    assert!(catalogue::is_empty(&mut connect(&target).await.unwrap()).await.unwrap());
}

#[tokio::test]
async fn a_failed_backup_keeps_the_previous_file() {
    let saved = saved(1).await;
    let before = fs::read(&saved.file).unwrap();
    assert!(matches!(create(&fresh_database().await, None, &saved.file).await, Err(BackupError::NoData)));
    assert!(matches!(create(&saved.source, None, saved.folder.path()).await, Err(BackupError::Write(_))));
    assert_eq!(fs::read(&saved.file).unwrap(), before);
    assert_eq!(fs::read_dir(saved.folder.path()).unwrap().count(), 1);

    fs::write(&saved.file, "[limits]").unwrap();
    assert!(matches!(create(&saved.source, None, &saved.file).await, Err(BackupError::Write(_))));
    assert_eq!(fs::read(&saved.file).unwrap(), b"[limits]");
}
