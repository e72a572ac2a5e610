//! Leases, the order of the queue, and waiting for a repository's lock.

use coverline::Role;
use coverline::config::Config;
use coverline_core::RepoId;
use coverline_store::queue::{self, Claim, Priority, Task, Turn};
use coverline_store::testing::fresh_database;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;

use crate::support::{Job, TestApp, TestRepo, count, encode, eventually, json_of, lcov, numbered};

/// A server that leaves the queue alone.
async fn without_workers() -> (TestApp, PgConnectOptions) {
    let database = fresh_database().await;
    (TestApp::on(database.clone(), Config::default(), Role::Web).await, database)
}

async fn work_off(app: &TestApp, database: &PgConnectOptions) {
    let worker = TestApp::on(database.clone(), Config::default(), Role::Worker).await;
    app.drain().await;
    worker.server.stop().await;
}

async fn claim(app: &TestApp, after: i64) -> Option<Claim> {
    let turn = Turn { after: RepoId(after), least_urgent: Priority::Recomputation, except: &[] };
    queue::claim(&app.database, Task::Compute, turn).await.unwrap()
}

async fn upload_root(repo: &TestRepo, commit: &str) -> i64 {
    repo.upload(Job::of(commit, &[1, 0]).parents(&[])).await["build_id"].as_i64().unwrap()
}

async fn recompute(app: &TestApp, build: i64) {
    json_of(app.admin(Method::POST, &format!("/api/v2/builds/{build}/recompute"))).await;
}

#[tokio::test]
async fn only_a_build_that_is_sent_after_its_child_and_before_its_parent_is_put_off() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    for (commit, parents) in [("d", &["c"][..]), ("c", &["b"]), ("a", &[]), ("b", &["a"])] {
        repo.upload(Job::of(commit, &[1, 0]).parents(parents)).await;
    }
    let sql = "select run_at > created_at from queue join builds on id = subject order by id";
    let put_off: Vec<bool> = sqlx::query_scalar(sql).fetch_all(&app.database).await.unwrap();
    assert_eq!(put_off, [false, true, false, false]);

    work_off(&app, &database).await;
    let base = json!({"id": repo.build("c").await["id"], "reason": "parent"});
    repo.expect("d", json!({"comparison": {"base": base}})).await;
}

#[tokio::test]
async fn a_burst_that_came_slightly_out_of_order_is_judged_parent_by_parent() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    upload_root(&repo, "0").await;
    for commit in [1, 2, 4, 3, 5, 6, 9, 8, 7, 10, 11, 12] {
        repo.upload(Job::of(&commit.to_string(), &[commit, 0]).parents(&[&(commit - 1).to_string()])).await;
    }
    work_off(&app, &database).await;
    let mut parent = repo.build("0").await;
    for commit in 1..=12 {
        let based = json!({"comparison": {"base": {"id": parent["id"], "reason": "parent"}}});
        parent = repo.expect(&commit.to_string(), based).await;
    }
    assert_eq!(app.count(&format!("branches where latest_id = {}", parent["id"])).await, 1);
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_cannot_touch_the_next_ones() {
    let (app, _) = without_workers().await;
    upload_root(&app.repo("acme/shop").await, "a").await;
    let db = &app.database;
    let stalled = claim(&app, 0).await.unwrap();
    sqlx::query("update queue set leased_until = now() - interval '1 second'").execute(db).await.unwrap();
    let successor = claim(&app, 0).await.unwrap();

    assert!(!stalled.renew(db).await.unwrap() && !stalled.finish(db, None).await.unwrap());
    stalled.retry(db, std::time::Duration::ZERO, "too late").await.unwrap();
    assert!(claim(&app, 0).await.is_none());
    assert!(successor.renew(db).await.unwrap() && successor.finish(db, None).await.unwrap());
    assert_eq!(app.count("queue").await, 0);
}

#[tokio::test]
async fn repositories_take_turns_and_uploads_go_before_recomputation() {
    let (app, database) = without_workers().await;
    let (busy, quiet) = (app.repo("acme/busy").await, app.repo("acme/quiet").await);
    let old = [upload_root(&busy, "old").await, upload_root(&busy, "older").await, upload_root(&quiet, "old").await];
    work_off(&app, &database).await;
    for build in old {
        recompute(&app, build).await;
    }
    let many = [upload_root(&busy, "a").await, upload_root(&busy, "b").await, upload_root(&busy, "c").await];
    let one = upload_root(&quiet, "a").await;

    let (mut order, mut after) = (Vec::new(), 0);
    while let Some(next) = claim(&app, after).await {
        order.push(next.subject);
        after = next.repo_id.0;
    }
    assert_eq!(order, [many[0], one, many[1], many[2], old[2], old[0], old[1]]);
}

#[tokio::test]
async fn an_upload_hastens_the_recomputation_that_it_waits_for() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    let base = upload_root(&repo, "a").await;
    work_off(&app, &database).await;
    recompute(&app, base).await;
    sqlx::query("update queue set run_at = now() + '1 hour'").execute(&app.database).await.unwrap();
    assert_eq!(app.count("queue where priority = 1").await, 1);

    repo.upload(Job::of("b", &[1, 1]).parents(&["a"])).await;
    work_off(&app, &database).await;
    assert_eq!(app.count(&format!("queue where priority = 0 and subject = {base}")).await, 1);
}

#[tokio::test]
async fn changed_settings_reach_a_build_that_waits_for_its_base() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    upload_root(&repo, "a").await;
    sqlx::query("update queue set run_at = now() + '1 hour'").execute(&app.database).await.unwrap();
    for (commit, parent) in [("b", "a"), ("c", "b")] {
        repo.upload(Job::of(commit, &[1, 0]).parents(&[parent])).await;
    }
    work_off(&app, &database).await;
    repo.configure(json!({"min_total": 90})).await;
    work_off(&app, &database).await;
    repo.expect("b", json!({"verdict": "failed"})).await;
}

/// How many of the database's sessions are waiting for a repository's lock.
const LOCK_WAITERS: &str = "pg_stat_activity where datname = current_database() and wait_event = 'advisory'";

#[tokio::test]
async fn a_job_that_comes_during_the_last_failing_attempt_is_computed() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    let build = upload_root(&repo, "a").await;
    sqlx::query("update queue set attempts = 100").execute(&app.database).await.unwrap();
    let mut holder = app.database.begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock($1)").bind(repo.id).execute(&mut *holder).await.unwrap();
    let _worker = TestApp::on(database, Config::default(), Role::Worker).await;
    eventually(async || (app.count(LOCK_WAITERS).await == 1).then_some(())).await;

    // The worker is about to give up when the build is asked for again, as an upload would.
    queue::enqueue(&mut *holder, RepoId(repo.id), Task::Compute, &[build], chrono::Utc::now()).await.unwrap();
    holder.commit().await.unwrap();
    repo.expect("a", json!({"lines": count(1, 2), "failure": null})).await;
}

#[tokio::test]
async fn those_who_wait_for_one_repositorys_lock_leave_the_connections_to_others() {
    let app = TestApp::start().await;
    let (locked, other) = (app.repo("acme/locked").await, app.repo("acme/other").await);
    let mut holder = app.database.begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock($1)").bind(locked.id).execute(&mut *holder).await.unwrap();
    let waiting = join_all((0..30).map(async |commit| {
        locked.upload(Job::new(&commit.to_string(), [numbered(&format!("{commit}.py"), &[1])])).await
    }));
    let meanwhile = async {
        eventually(async || (app.count("texts").await == 30 && app.count(LOCK_WAITERS).await > 0).then_some(())).await;
        upload_root(&other, "a").await;
        other.expect("a", json!({"lines": count(1, 2)})).await;
        assert_eq!(app.count(LOCK_WAITERS).await, 1);
        holder.commit().await.unwrap();
    };
    tokio::join!(waiting, meanwhile);
    assert_eq!(app.count("jobs").await, 31);
}

#[tokio::test]
async fn an_upload_that_meets_its_repositorys_deletion_is_refused_as_not_found() {
    let app = TestApp::start().await;
    for round in 0..2 {
        let repo = app.repo(&format!("acme/shop{round}")).await;
        upload_root(&repo, "a").await;
        app.drain().await;
        let mut deletion = app.database.begin().await.unwrap();
        let sql = "with locked as (select pg_advisory_xact_lock($1)) delete from repos using locked where id = $1";
        sqlx::query(sql).bind(repo.id).execute(&mut *deletion).await.unwrap();
        // The first round brings only a new commit, and the second new content too.
        let report = lcov("a.py", &[1, 1]);
        let (_, job) = encode(Job::of("b", &[1, 0]));
        let upload = match round {
            0 => repo.post("/api/v2/uploads").json(&job),
            _ => repo.post("/api/v2/uploads/raw?commit=0123456789012345678901234567890123456789").body(report),
        };
        let deleting = async {
            let blocked = "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
            eventually(async || (app.count(blocked).await > 0).then_some(())).await;
            deletion.commit().await.unwrap();
        };
        let (reply, ()) = tokio::join!(upload.send(), deleting);
        assert_eq!(reply.unwrap().status(), 404, "round {round}");
    }
}
