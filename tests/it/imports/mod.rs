//! `coverline import`, from stand-ins on loopback.

mod reading;
mod services;
mod showing;

use serde_json::Value;

use crate::support::{Checkout, Ran, TestRepo};

/// `token` is the other service's. The command runs apart, so that this thread can go on serving.
async fn import(repo: &TestRepo, arguments: &str, token: &str) -> Ran {
    let checkout = Checkout::new().uploading_to(repo).with("COVERLINE_IMPORT_TOKEN", token);
    let arguments = format!("import {arguments} --retries 0");
    tokio::task::spawn_blocking(move || checkout.coverline(&arguments)).await.unwrap()
}

/// One field of each point.
async fn trend(repo: &TestRepo, query: &str, field: &str) -> Value {
    repo.api.drain().await;
    let trend = repo.api.get(&format!("/api/v2/repos/{}/trend?{query}", repo.id)).await;
    trend["points"].as_array().unwrap().iter().map(|point| point[field].clone()).collect()
}
