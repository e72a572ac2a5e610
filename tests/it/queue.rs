//! Leases, notices and the order of the queue.

use coverline_core::RepoId;
use coverline_store::Store;
use coverline_store::notices::{Notice, Notices, Queued};
use coverline_store::queue::{self, Claim, Priority, Task, Turn};
use reqwest::Method;
use serde_json::json;

use crate::support::workers::{upload_root, without_workers, work_off};
use crate::support::{Job, TestApp, json_of};

async fn claim(app: &TestApp, after: i64) -> Option<Claim> {
    let turn = Turn { after: RepoId(after), least_urgent: Priority::Recomputation, except: &[] };
    queue::claim(&app.database, Task::Compute, turn).await.unwrap()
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

#[tokio::test]
async fn a_notice_names_the_task_and_its_repository() {
    let (app, database) = without_workers().await;
    let repo = RepoId(app.repo("acme/shop").await.id);
    let mut notices = Notices::listen(&Store::new(database, 1, None)).await.unwrap();
    for task in [Task::Compute, Task::LookUp, Task::Deliver, Task::Reconfigure, Task::Webhook] {
        queue::enqueue(&app.database, repo, task, &[1], chrono::DateTime::UNIX_EPOCH).await.unwrap();
        assert_eq!(notices.next().await.unwrap(), Notice::WorkQueued(Queued::For(task, repo)));
    }
    json_of(app.admin(Method::POST, "/api/v2/admin/queue/retry")).await;
    assert_eq!(notices.next().await.unwrap(), Notice::WorkQueued(Queued::Unspecified));
}
