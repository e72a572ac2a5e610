//! A PostgreSQL that someone else has set up: behind a pooler, or tuned for speed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Stdio;

use coverline::Role;
use coverline::config::Config;
use coverline_forge::testing::spare_address;
use coverline_store::testing::fresh_database;
use futures_util::future::join_all;
use serde_json::json;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::support::{Api, Job, Site, TestApp, count, eventually};

/// PgBouncer on loopback, with nothing set but where things are. Dropping it stops it.
struct Pooler {
    database: PgConnectOptions,
    _process: Child,
    _home: TempDir,
}

impl Pooler {
    async fn before(database: &PgConnectOptions) -> Self {
        let program = std::env::var_os("COVERLINE_TEST_PGBOUNCER").expect("COVERLINE_TEST_PGBOUNCER names PgBouncer");
        let (home, address, url) = (TempDir::new().unwrap(), spare_address(), database.to_url_lossy());
        let (user, password, name) = (url.username(), url.password().unwrap(), database.get_database().unwrap());
        let socket = database.get_socket().unwrap();
        let settings = format!(
            "[databases]\n{name} = host={} port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n",
            socket.display(),
            database.get_port(),
            address.port()
        );
        fs::write(home.path().join("pgbouncer.ini"), settings).unwrap();
        fs::write(home.path().join("users"), format!("\"{user}\" \"{password}\"\n")).unwrap();
        fs::set_permissions(&home, Permissions::from_mode(0o755)).unwrap();
        // It refuses to run as root, and only PostgreSQL's account can reach the socket.
        let owner = fs::metadata(socket).unwrap();
        let mut command = Command::new(program);
        command.arg("pgbouncer.ini").current_dir(&home).uid(owner.uid());
        let _process = command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        eventually(async || TcpStream::connect(address).await.ok()).await;
        let database = PgConnectOptions::new_without_pgpass().host("127.0.0.1").port(address.port());
        let database = database.username(user).password(password).database(name).ssl_mode(PgSslMode::Disable);
        Self { database, _process, _home: home }
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn every_command_works_behind_a_default_pgbouncer() {
    let database = fresh_database().await;
    let pooler = Pooler::before(&database).await;
    let site = Site::external(pooler.database.clone());
    let server = site.serve().await;
    // The test's own connections go round the pooler.
    let api = Api::new(&server.url, database);
    let repos = join_all((0..24).map(async |number| {
        let repo = api.repo(&format!("acme/shop{number}")).await;
        repo.upload(Job::of("a", &[1, 0]).parents(&[])).await;
        repo.upload(Job::of("b", &[1, 1]).parents(&["a"])).await;
        repo
    }))
    .await;
    for repo in repos {
        repo.expect("b", json!({"lines": count(2, 2), "comparison": {"delta": 50.0}})).await;
    }
    for command in ["backup saved", "verify", "gc"] {
        site.run(command).await;
    }
    // A lost wake-up call would only slow the builds down, so the log must show it.
    assert!(!server.log().contains("not listening") && !server.log().contains("ERROR"), "{}", server.log());
}

#[tokio::test]
async fn a_job_is_flushed_whatever_the_database_prefers_and_no_less_strictly() {
    for (preferred, used) in [("off", "on"), ("remote_apply", "remote_apply")] {
        let database = fresh_database().await;
        let sql = format!("alter database {} set synchronous_commit = {preferred}", database.get_database().unwrap());
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut database.connect().await.unwrap()).await.unwrap();
        let app = TestApp::on(database, Config::default(), Role::All).await;
        let witness = "alter table jobs add committed_with text default current_setting('synchronous_commit')";
        sqlx::raw_sql(witness).execute(&app.database).await.unwrap();
        app.repo("acme/shop").await.upload(Job::of("a", &[1])).await;
        assert_eq!(app.count(&format!("jobs where committed_with = '{used}'")).await, 1);
    }
}
