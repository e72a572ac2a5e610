//! Who waits for a repository's lock, and who need not.

use coverline::Role;
use coverline::config::Config;
use coverline_core::upload::Ancestor;
use coverline_core::{BuildId, RepoId};
use coverline_store::builds::results::{self, BaseLink};
use coverline_store::queue::{self, Task};
use coverline_store::testing::fresh_database;
use coverline_store::{Durability, Hold, Locked, Store, ancestry};
use futures_util::future::join_all;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;

use crate::support::workers::{upload_root, without_workers, work_off};
use crate::support::{Api, Job, TestApp, TestRepo, count, encode, eventually, lcov, numbered, sha};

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
    until_one_waits(&app).await;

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

/// As another server would.
async fn holding(hold: Hold, database: &PgConnectOptions, repo: &TestRepo) -> Locked {
    Store::new(database.clone(), 1, None).lock_part(hold, RepoId(repo.id), Durability::Relaxed).await.unwrap()
}

async fn until_one_waits(api: &Api) {
    eventually(async || (api.count(LOCK_WAITERS).await == 1).then_some(())).await;
}

/// Uploads the job, which must wait for `holder`.
async fn upload_behind(holder: Locked, repo: &TestRepo, job: Job) {
    let releasing = async {
        until_one_waits(&repo.api).await;
        holder.commit().await.unwrap();
    };
    tokio::join!(repo.upload(job), releasing);
}

#[tokio::test]
async fn computing_holds_up_a_further_job_but_no_new_build() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    let root = upload_root(&repo, "a").await;
    let mut computing = holding(Hold::Builds, &database, &repo).await;
    sqlx::query("update branches set latest_id = $1").bind(root).execute(computing.db()).await.unwrap();
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
    upload_behind(computing, &repo, Job::of("a", &[0, 1]).flag("more")).await;

    work_off(&app, &database).await;
    repo.expect("a", json!({"lines": count(2, 2)})).await;
    assert_eq!((app.count("builds").await, app.count("jobs").await), (2, 3));
}

#[tokio::test]
async fn computing_holds_up_a_new_build_that_wakes_another() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("child", &[1, 1]).parents(&["late"])).await;
    work_off(&app, &database).await;

    let computing = holding(Hold::Builds, &database, &repo).await;
    upload_behind(computing, &repo, Job::of("late", &[1, 0]).parents(&[])).await;
    assert_eq!(app.count("builds where state = 'processing'").await, 2);
}

#[tokio::test]
async fn a_second_parent_of_a_known_commit_wakes_a_build_that_is_being_planned() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    let watcher = BuildId(upload_root(&repo, "watcher").await);
    repo.upload(Job::of("merge", &[1, 0]).parents(&["first"])).await;
    work_off(&app, &database).await;

    let mut planning = holding(Hold::Builds, &database, &repo).await;
    results::set_base(&mut planning, watcher, BaseLink::default(), &[(&sha("merge")).into()]).await.unwrap();
    let news = Ancestor { sha: sha("merge"), parents: vec![sha("first"), sha("second")] };
    upload_behind(planning, &repo, Job::of("new", &[1, 0]).with(|job| job.commit.ancestry.push(news))).await;
    assert_eq!(app.get(&format!("/api/v2/builds/{watcher}")).await["state"], "processing");
}

#[tokio::test]
async fn computing_holds_up_a_new_build_that_lands_a_merge_queue_entry() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("entry", &[1, 1]).parents(&[]).branch("gh-readonly-queue/main/pr-1-abc")).await;
    assert_eq!(app.count("builds where queued_for = 'main'").await, 1);

    let mut computing = holding(Hold::Builds, &database, &repo).await;
    sqlx::query("select from builds for no key update").execute(computing.db()).await.unwrap();
    upload_behind(computing, &repo, Job::of("next", &[1, 0]).parents(&["entry"])).await;
    assert_eq!(app.count("branch_builds where branch = 'main'").await, 2);
}

#[tokio::test]
async fn planning_holds_the_whole_lock_unless_an_upload_is_under_way() {
    let (app, database) = without_workers().await;
    let repo = app.repo("acme/shop").await;
    let store = Store::new(database.clone(), 1, None);
    let planning = store.lock_to_plan(RepoId(repo.id)).await.unwrap();
    assert_eq!(planning.hold(), Hold::Whole);
    upload_behind(planning, &repo, Job::of("a", &[1, 0])).await;

    let _adding = holding(Hold::Additions, &database, &repo).await;
    assert_eq!(store.lock_to_plan(RepoId(repo.id)).await.unwrap().hold(), Hold::Builds);
}

#[tokio::test]
async fn a_build_whose_history_is_known_is_computed_while_uploads_wait() {
    let database = fresh_database().await;
    let app = TestApp::on(database.clone(), Config::default(), Role::All).await;
    let repo = app.repo("acme/shop").await;
    upload_root(&repo, "a").await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
    repo.upload(Job::of("c", &[1, 1]).parents(&["b"])).await;
    let build = repo.build("c").await["id"].as_i64().unwrap();
    sqlx::query("update builds set computed_at = null where id = $1").bind(build).execute(&app.database).await.unwrap();

    let adding = holding(Hold::Additions, &database, &repo).await;
    let meanwhile = async {
        until_one_waits(&app).await;
        queue::enqueue(&app.database, RepoId(repo.id), Task::Compute, &[build], chrono::Utc::now()).await.unwrap();
        app.drain().await;
        assert_eq!((app.count("builds").await, app.count("builds where computed_at is not null").await), (3, 3));
        adding.commit().await.unwrap();
    };
    tokio::join!(repo.upload(Job::of("d", &[1, 1]).parents(&["c"])), meanwhile);
}

#[tokio::test]
async fn a_search_that_meets_an_unknown_commit_waits_for_the_upload_that_may_bring_it() {
    let learned = [("c", "unbuilt"), ("unbuilt", "b")]
        .map(|(commit, parent)| Ancestor { sha: sha(commit), parents: vec![sha(parent)] });
    let child = Job::of("c", &[1, 1]);
    let (after_gap, merge) = (child.clone().parents(&["unbuilt"]), child.clone().parents(&["b", "unbuilt"]));
    for job in [child, after_gap.clone(), after_gap.pull(1), merge] {
        let (app, database) = without_workers().await;
        let repo = app.repo("acme/shop").await;
        upload_root(&repo, "a").await;
        repo.upload(Job::of("b", &[1, 0]).parents(&["a"])).await;
        repo.upload(Job::of("newer", &[1, 0]).parents(&["b"])).await;
        work_off(&app, &database).await;
        repo.upload(job).await;

        let mut adding = holding(Hold::Additions, &database, &repo).await;
        assert!(ancestry::record(&mut adding, &learned).await.unwrap().watched.is_empty());
        let _worker = TestApp::on(database, Config::default(), Role::Worker).await;
        until_one_waits(&app).await;
        adding.commit().await.unwrap();
        repo.expect("c", json!({"comparison": {"base": {"sha": sha("b")}}})).await;
    }
}

#[tokio::test]
async fn jobs_that_race_with_the_computing_of_their_branch_all_count() {
    const COMMITS: u64 = 60;
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    upload_root(&repo, "0").await;
    let send = async |commits: Vec<u64>, hits: [u64; 2]| {
        for commit in commits {
            repo.upload(Job::of(&commit.to_string(), &hits).parents(&[&(commit - 1).to_string()])).await;
        }
    };
    let (odd, even): (Vec<_>, Vec<_>) = (1..=COMMITS).partition(|commit| commit % 2 == 1);
    tokio::join!(send(odd, [1, 0]), send(even, [1, 0]), send((1..=COMMITS).rev().collect(), [0, 1]));

    for commit in 1..=COMMITS {
        let base = json!({"sha": sha(&(commit - 1).to_string()), "reason": "parent"});
        let delta = if commit == 1 { 50.0 } else { 0.0 };
        repo.expect(&commit.to_string(), json!({"lines": count(2, 2), "comparison": {"base": base, "delta": delta}}))
            .await;
    }
    let last = repo.build(&COMMITS.to_string()).await;
    assert_eq!(app.count(&format!("branches where latest_id = {}", last["id"])).await, 1);
}
