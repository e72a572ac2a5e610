//! Real PostgreSQL for tests: one cluster per test process, and a database per test.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::managed::{Cluster, Durability};

/// Statics are never dropped, so a shell removes the files: its input closes when the test process ends, and it then
/// gives PostgreSQL ten seconds to stop.
const REMOVE_AT_EXIT: &str = r#"read -r _
for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e "$0/postgres/data/postmaster.pid" ] && sleep 1; done
rm -rf "$0""#;

struct Shared {
    cluster: Cluster,
    _remover: Child,
}

static SHARED: LazyLock<Result<Shared, String>> = LazyLock::new(|| start().map_err(|error| error.to_string()));

fn start() -> Result<Shared, Box<dyn std::error::Error>> {
    let data_dir = tempfile::Builder::new().prefix("coverline-test-").tempdir()?.keep();
    let mut remover = Command::new("/bin/sh");
    remover.args(["-c", REMOVE_AT_EXIT]).arg(&data_dir).process_group(0);
    let _remover = remover.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(Shared { cluster: Cluster::start_blocking(&data_dir, Durability::Disposable)?, _remover })
}

/// Creates an empty database that lasts until the test process ends.
///
/// # Panics
/// If PostgreSQL cannot be started, with the reason.
pub async fn fresh_database() -> PgConnectOptions {
    static CREATED: AtomicU32 = AtomicU32::new(0);

    let shared = SHARED.as_ref().unwrap_or_else(|reason| panic!("{reason}"));
    let options = shared.cluster.connect_options();
    let name = format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed));
    let mut connection = PgConnection::connect_with(&options).await.expect("the test cluster accepts connections");
    let create = AssertSqlSafe(format!("create database {name} template template0 strategy file_copy"));
    sqlx::raw_sql(create).execute(&mut connection).await.expect("the test cluster creates a database");
    options.database(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn databases_are_separate_and_the_cluster_outlives_each_runtime() {
        for _ in 0..2 {
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                let mut connection = PgConnection::connect_with(&fresh_database().await).await.unwrap();
                let created = sqlx::raw_sql("create table only_once ()").execute(&mut connection).await;
                assert!(created.is_ok(), "{created:?}");
            });
        }
    }
}
