//! Keeping the work in the queue until a test wants it done.

use coverline::Role;
use coverline::config::Config;
use coverline_store::testing::fresh_database;
use sqlx::postgres::PgConnectOptions;

use super::{Job, TestApp, TestRepo};

/// A server that leaves the queue alone.
pub async fn without_workers() -> (TestApp, PgConnectOptions) {
    let database = fresh_database().await;
    (TestApp::on(database.clone(), Config::default(), Role::Web).await, database)
}

pub async fn work_off(app: &TestApp, database: &PgConnectOptions) {
    let worker = TestApp::on(database.clone(), Config::default(), Role::Worker).await;
    app.drain().await;
    worker.server.stop().await;
}

pub async fn upload_root(repo: &TestRepo, commit: &str) -> i64 {
    repo.upload(Job::of(commit, &[1, 0]).parents(&[])).await["build_id"].as_i64().unwrap()
}
