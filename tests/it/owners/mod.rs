//! Many repositories as one organisation.

mod forms;
mod read_tokens;
mod settings;
mod teams;
mod totals;
mod uploads;

use serde_json::{Value, json};

use crate::support::{Api, TestRepo};

async fn private_repo(api: &Api, path: &str) -> TestRepo {
    api.repo_with(json!({"forge": "github", "path": path, "visibility": "private"})).await
}

/// Of an owner's repositories, in the order given.
fn paths(owner: &Value) -> Vec<&str> {
    owner["repos"].as_array().unwrap().iter().map(|repo| repo["path"].as_str().unwrap()).collect()
}
