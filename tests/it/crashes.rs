//! Whatever dies, fills up or goes away, no accepted upload is lost and the service recovers alone.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use coverline_core::blob::Address;
use coverline_core::wire;
use coverline_store::managed::Cluster;
use coverline_store::testing::fresh_database;
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder, StatusCode};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use sqlx::{Postgres, Transaction};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Api, Job, Site, TestRepo, count, encode, eventually, file, output_of, refusal_of};

/// Two of three lines are covered, and no two commits share any content.
fn job(commit: &str) -> Job {
    Job::new(commit, [file("a.py", &format!("{commit}=1 b=0 c=2"))]).parents(&[])
}

/// Whether the job was accepted. A refusal must be one that a client answers by trying again.
async fn try_upload(repo: &TestRepo, job: Job) -> bool {
    let succeeds = async |request: RequestBuilder| match request.send().await {
        Ok(reply) if reply.status().is_success() => true,
        Ok(reply) if matches!(reply.status(), StatusCode::SERVICE_UNAVAILABLE | StatusCode::CONFLICT) => false,
        Ok(reply) => panic!("{}: {:?}", reply.status(), reply.text().await),
        Err(_) => false,
    };
    let (content, job) = encode(job);
    succeeds(repo.post(wire::CONTENT_ROUTE).body(content.encode())).await
        && succeeds(repo.post(wire::JOB_ROUTE).json(&job)).await
}

/// Runs `crash` while four clients are uploading, and returns the commits that were accepted.
async fn uploads_around(repo: &TestRepo, round: &str, crash: impl Future<Output = ()>) -> Vec<String> {
    let (accepted, is_over) = (Mutex::new(Vec::new()), Mutex::new(false));
    let client = async |client: u8| {
        for commit in (0..).map(|index| format!("{round}-{client}-{index}")).take_while(|_| !*is_over.lock().unwrap()) {
            if try_upload(repo, job(&commit)).await {
                accepted.lock().unwrap().push(commit);
            }
        }
    };
    let crash = async {
        eventually(async || (accepted.lock().unwrap().len() >= 8).then_some(())).await;
        crash.await;
        *is_over.lock().unwrap() = true;
    };
    tokio::join!(join_all((0..4).map(client)), crash);
    accepted.into_inner().unwrap()
}

async fn expect_whole(site: &Site, repo: &TestRepo, accepted: &[String]) {
    for commit in accepted {
        let build = repo.expect(commit, json!({"lines": count(2, 3)})).await;
        assert_eq!(repo.file(&build, "a.py").await["source"], format!("{commit}\nb\nc\n"));
    }
    output_of(site.command("verify"), 0).await;
}

/// Has a build computed again without one of its files, and returns once that is stuck behind the transaction.
async fn stall_computing(repo: &TestRepo) -> Transaction<'static, Postgres> {
    repo.upload(Job::new("stalled", [file("a.py", "a=1"), file("b.py", "b=0")])).await;
    repo.api.drain().await;
    let mut blocker = repo.api.database.begin().await.unwrap();
    sqlx::raw_sql("lock blobs").execute(&mut *blocker).await.unwrap();
    repo.configure(json!({"ignore": ["b.py"]})).await;
    let waiting = "select true from pg_locks join pg_database d on d.oid = database
                   where relation = 'blobs'::regclass and not granted and datname = current_database() limit 1";
    let _: bool = eventually(async || sqlx::query_scalar(waiting).fetch_optional(&mut *blocker).await.unwrap()).await;
    blocker
}

async fn health(api: &Api) -> StatusCode {
    api.request(Method::GET, "/healthz").send().await.unwrap().status()
}

/// Also sheds the test's own connections to a PostgreSQL that is gone.
async fn recovery(repo: &TestRepo, commit: &str) {
    eventually(async || (health(&repo.api).await.is_success() && try_upload(repo, job(commit)).await).then_some(()))
        .await;
    eventually(async || sqlx::query("select").execute(&repo.api.database).await.ok()).await;
}

fn pid_file(site: &Site) -> PathBuf {
    site.data_dir().join("postgres/data/postmaster.pid")
}

fn postmaster(site: &Site) -> Option<i32> {
    fs::read_to_string(pid_file(site)).ok()?.lines().next()?.parse().ok()
}

async fn kill_postmaster(site: &Site) {
    let killed = postmaster(site).unwrap();
    kill_process(Pid::from_raw(killed).unwrap(), Signal::KILL).unwrap();
    eventually(async || postmaster(site).filter(|&pid| pid != killed)).await;
}

#[tokio::test]
async fn killing_the_server_during_uploads_loses_none_and_leaves_no_orphan() {
    let site = Site::managed();
    let server = site.serve().await;
    assert!(output_of(site.command("serve"), 2).await.contains("another Coverline process is using"));
    let repo = server.repo("acme/shop").await;
    let mut accepted = uploads_around(&repo, "first", server.kill()).await;

    // This start comes while the last PostgreSQL may still be shutting down.
    let server = site.serve().await;
    accepted.extend(uploads_around(&server.adopt(&repo), "second", server.kill()).await);
    // Every PostgreSQL process holds this lock for as long as it lives.
    let running = File::open(site.data_dir().join("postgres/running.lock")).unwrap();
    eventually(async || running.try_lock().ok()).await;
    drop(running);

    let server = site.serve().await;
    expect_whole(&site, &server.adopt(&repo), &accepted).await;
}

#[tokio::test]
async fn merged_shards_that_the_database_lost_and_the_server_remembers_are_stored_again() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    for words in ["a=1 b=0", "a=2 b=3"] {
        repo.upload(Job::new("a", (0..100).map(|number| file(&format!("{number}.py"), words)))).await;
    }
    server.drain().await;
    // Uploads are flushed, and computing is not.
    let undo_computing = "update builds set completed = false, summary = null, figures = null, roots = '{}';
        delete from blobs where address not in (
            select unnest(refs || address) from blobs join jobs on report = address)";
    sqlx::raw_sql(undo_computing).execute(&server.database).await.unwrap();

    repo.upload(Job::new("a", [file("z.py", "a=1")])).await;
    repo.expect("a", json!({"lines": count(201, 201)})).await;
    output_of(site.command("verify"), 0).await;
}

#[tokio::test]
async fn a_job_whose_chunks_the_database_lost_before_its_manifest_is_refused_and_can_be_sent_again() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    // As if PostgreSQL restarted without the unflushed chunks just after they were looked for.
    let lose_chunks = "create function lose_chunks() returns trigger language plpgsql
            as 'begin delete from blobs where address = any(new.refs); return null; end';
        create trigger lose_chunks after insert on blobs for each row execute function lose_chunks()";
    sqlx::raw_sql(lose_chunks).execute(&server.database).await.unwrap();
    assert!(!try_upload(&repo, job("a")).await);

    sqlx::raw_sql("drop function lose_chunks cascade").execute(&server.database).await.unwrap();
    repo.upload(job("a")).await;
    repo.expect("a", json!({"lines": count(2, 3)})).await;
    output_of(site.command("verify"), 0).await;
}

#[tokio::test]
async fn a_computation_that_a_killed_server_left_is_taken_up_again() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let blocker = stall_computing(&repo).await;
    server.kill().await;
    blocker.rollback().await.unwrap();

    let server = site.serve().await;
    server.adopt(&repo).expect("stalled", json!({"lines": count(1, 1)})).await;
}

#[tokio::test]
async fn killing_postgresql_during_uploads_or_computing_loses_nothing() {
    let site = Site::managed();
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let accepted = uploads_around(&repo, "first", kill_postmaster(&site)).await;
    recovery(&repo, "after-the-first").await;
    expect_whole(&site, &repo, &accepted).await;

    let other = server.repo("acme/other").await;
    let blocker = stall_computing(&other).await;
    kill_postmaster(&site).await;
    drop(blocker);
    recovery(&repo, "after-the-second").await;
    other.expect("stalled", json!({"lines": count(1, 1)})).await;
}

#[tokio::test]
async fn while_the_database_is_away_the_server_says_so_and_then_recovers() {
    let elsewhere = Site::managed();
    let cluster = Cluster::start(&elsewhere.data_dir()).await.unwrap();
    let site = Site::external(cluster.connect_options());
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let accepted = uploads_around(&repo, "before", cluster.stop()).await;

    assert_eq!(health(&server).await, StatusCode::SERVICE_UNAVAILABLE);
    let (status, message) = refusal_of(repo.post(wire::JOB_ROUTE).json(&encode(job("during")).1)).await;
    assert!(status == 503 && message.contains("database is unavailable"), "{status}: {message}");
    let metrics = server.admin(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert!(metrics.contains("\ncoverline_database_up 0\n"), "{metrics}");

    let _cluster = Cluster::start(&elsewhere.data_dir()).await.unwrap();
    recovery(&repo, "after").await;
    expect_whole(&site, &repo, &accepted).await;
}

/// A file system in memory, with room for a new cluster and little more.
struct SmallDisk(PathBuf);

impl SmallDisk {
    async fn at(path: PathBuf) -> Self {
        fs::create_dir(&path).unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=128m", "tmpfs"]).arg(&path);
        output_of(mount, 0).await;
        Self(path)
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().ok();
    }
}

#[tokio::test]
#[ignore = "mounts a file system, which needs root"]
async fn on_a_full_disk_uploads_are_refused_until_there_is_room() {
    let site = Site::managed();
    let _disk = SmallDisk::at(site.data_dir()).await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let ballast = site.data_dir().join("ballast");
    let accepted = uploads_around(&repo, "before", async {
        let mut filling = File::create(&ballast).unwrap();
        while filling.write_all(&[1; 1 << 16]).is_ok() {}
        let noise: String = (0..10_000_u32).map(|line| format!("{}=1 ", Address::of(&line.to_le_bytes()))).collect();
        assert!(!try_upload(&repo, Job::new("large", [file("noise.py", &noise)])).await);
    })
    .await;

    fs::remove_file(&ballast).unwrap();
    recovery(&repo, "after").await;
    expect_whole(&site, &repo, &accepted).await;
    assert!(server.log().contains("No space left on device"));
}

#[tokio::test]
async fn sigterm_lets_an_upload_in_flight_end() {
    let site = Site::external(fresh_database().await);
    let mut server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let (content, job) = encode(job("last"));
    repo.post(wire::CONTENT_ROUTE).body(content.encode()).send().await.unwrap();

    let (address, body) = (server.url.trim_start_matches("http://").to_owned(), serde_json::to_vec(&job).unwrap());
    let head = format!(
        "POST {} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\nExpect: 100-continue\r\n\r\n",
        wire::JOB_ROUTE,
        repo.token,
        body.len()
    );
    let mut upload = TcpStream::connect(&address).await.unwrap();
    upload.write_all(head.as_bytes()).await.unwrap();
    let mut go_ahead = *b"HTTP/1.1 100 Continue\r\n\r\n";
    upload.read_exact(&mut go_ahead).await.unwrap();
    server.signal(Signal::TERM);
    eventually(async || TcpStream::connect(&address).await.err()).await;

    upload.write_all(&body).await.unwrap();
    let mut reply = String::new();
    upload.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert!(server.exit().await.success());
    let server = site.serve().await;
    expect_whole(&site, &server.adopt(&repo), &["last".to_owned()]).await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_untouched() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    server.repo("acme/shop").await.upload(job("a")).await;
    server.drain().await;
    let newer = "insert into _sqlx_migrations (version, description, success, checksum, execution_time)
                 values (99999, 'from the future', true, '', 0)";
    sqlx::query(newer).execute(&server.database).await.unwrap();
    drop(server);

    output_of(site.command("backup before"), 0).await;
    assert!(output_of(site.command("serve"), 2).await.contains("upgraded by a newer Coverline"));
    assert!(output_of(site.command("reset-admin-token"), 2).await.contains("another version of Coverline"));
    output_of(site.command("backup after"), 0).await;
    assert_eq!(fs::read(site.path("before")).unwrap(), fs::read(site.path("after")).unwrap());
}
