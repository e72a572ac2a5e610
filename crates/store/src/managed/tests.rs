use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use sqlx::{Connection, PgConnection};

use super::*;

const CHILD_DATA_DIR: &str = "COVERLINE_TEST_CHILD_DATA_DIR";

async fn answer(cluster: &Cluster, sql: &'static str) -> sqlx::Result<String> {
    sqlx::query_scalar(sql).fetch_one(&mut PgConnection::connect_with(&cluster.connect_options()).await?).await
}

async fn write_note(cluster: &Cluster) {
    let mut connection = PgConnection::connect_with(&cluster.connect_options()).await.unwrap();
    sqlx::raw_sql("create table notes as select 'kept' as note").execute(&mut connection).await.unwrap();
}

async fn eventually(mut check: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !check().await {
        assert!(Instant::now() < deadline, "waited in vain");
        tokio::time::sleep(POLL).await;
    }
}

fn kill_postmaster(home: &Home) {
    let pid = Pid::from_raw(home.status().unwrap().pid.try_into().unwrap()).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
}

/// Runs the test below in another process, where it only holds the cluster.
fn start_in_another_process(data_dir: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["postgres_ends_with_a_killed_parent", "--nocapture"]).env(CHILD_DATA_DIR, data_dir);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("started")));
    child
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[tokio::test]
async fn postgres_ends_with_a_killed_parent_and_starts_again_at_once() {
    if let Some(data_dir) = std::env::var_os(CHILD_DATA_DIR) {
        let _cluster = Cluster::start(data_dir.as_ref()).await.unwrap();
        println!("started");
        std::io::stdin().lines().next();
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let home = Home::at(dir.path()).unwrap();
    let parent = start_in_another_process(dir.path());
    write_note(&Cluster::join_or_start(dir.path()).await.unwrap()).await;
    kill(parent);
    eventually(async || home.status().is_none()).await;

    kill(start_in_another_process(dir.path()));
    let parent = start_in_another_process(dir.path());
    kill_postmaster(&home);
    kill(parent);

    let cluster = Cluster::start(dir.path()).await.unwrap();
    assert_eq!(answer(&cluster, "select note from notes").await.unwrap(), "kept");
}

#[tokio::test]
async fn a_cluster_is_durable_private_and_restarted_when_it_dies() {
    let dir = tempfile::tempdir().unwrap();
    let data_dir =
        dir.path().join("a name with spaces, a comma, and more bytes than a socket's path can hold".repeat(2));
    fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o711)).unwrap();
    let home = Home::at(&data_dir).unwrap();
    let interrupted = home.path.join("unfinished-0");
    fs::create_dir_all(interrupted.join("base")).unwrap();
    assert!(!Cluster::exists(&data_dir).unwrap());

    let cluster = Cluster::start(&data_dir).await.unwrap();
    assert!(Cluster::exists(&data_dir).unwrap() && !interrupted.exists());
    let settings = "select concat_ws('|', current_setting('fsync'), current_setting('listen_addresses'),
        current_setting('jit'), current_setting('server_encoding'), datcollate) from pg_database limit 1";
    assert_eq!(answer(&cluster, settings).await.unwrap(), "on||off|UTF8|C");
    assert!(PgConnection::connect_with(&cluster.connect_options().password("guess")).await.is_err());
    assert!(matches!(Cluster::start(&data_dir).await, Err(ClusterError::InUse(_))));

    Cluster::join_or_start(&data_dir).await.unwrap().stop().await;
    write_note(&cluster).await;
    kill_postmaster(&home);
    eventually(async || answer(&cluster, "select note from notes").await.is_ok_and(|note| note == "kept")).await;

    cluster.stop().await;
    assert!(home.status().is_none());

    fs::write(home.data().join("postgresql.conf"), "shared_bufers = 1GB").unwrap();
    let error = Cluster::start(&data_dir).await.err().unwrap();
    assert!(error.to_string().contains("shared_bufers"), "{error}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_worker_that_outlives_its_postmaster_does_not_block_the_restart() {
    let dir = tempfile::tempdir().unwrap();
    let cluster = Cluster::start(dir.path()).await.unwrap();
    write_note(&cluster).await;
    let mut stuck = PgConnection::connect_with(&cluster.connect_options()).await.unwrap();
    let worker = sqlx::query_scalar("select pg_backend_pid()").fetch_one(&mut stuck).await.unwrap();
    kill_process(Pid::from_raw(worker).unwrap(), Signal::STOP).unwrap();
    kill_postmaster(&Home::at(dir.path()).unwrap());
    eventually(async || answer(&cluster, "select note from notes").await.is_ok_and(|note| note == "kept")).await;
    assert!(stuck.ping().await.is_err());
}

#[test]
fn only_root_is_refused_a_directory_that_other_accounts_cannot_reach() {
    let dir = tempfile::tempdir().unwrap();
    fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o700)).unwrap();
    let prepared = Home::at(&dir.path().join("data")).unwrap().prepare();
    assert_eq!(matches!(prepared, Err(ClusterError::Unreachable { .. })), account::is_root());
}
