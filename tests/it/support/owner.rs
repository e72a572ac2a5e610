//! An owner on the test server.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Api, json_of};

pub struct TestOwner {
    api: Api,
    /// `/api/v2/owners/1`
    pub route: String,
    pub token: String,
}

impl Api {
    /// On a forge that is not configured.
    pub async fn owner(&self, path: &str) -> TestOwner {
        self.owner_on("github", path).await
    }

    pub async fn owner_on(&self, forge: &str, path: &str) -> TestOwner {
        let made =
            json_of(self.admin(Method::POST, "/api/v2/owners").json(&json!({"forge": forge, "path": path}))).await;
        let token = made["upload_token"].as_str().unwrap().to_owned();
        TestOwner { api: self.clone(), route: format!("/api/v2/owners/{}", made["id"]), token }
    }
}

impl TestOwner {
    /// `changes` has `settings`, `locked` or both.
    pub async fn change(&self, changes: Value) -> Value {
        json_of(self.api.admin(Method::PATCH, &self.route).json(&changes)).await
    }
}
