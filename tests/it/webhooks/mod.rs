//! Outgoing webhooks, to receivers on loopback.

mod delivery;
mod events;
mod managing;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Loopback, TestApp, TestRepo, json_of};

struct Scene {
    app: TestApp,
    repo: TestRepo,
    receiver: Loopback,
    /// Of the repository's webhooks.
    route: String,
}

/// Answers its first calls with `statuses`, and the rest with 204.
async fn receiver(statuses: &'static [u16]) -> Loopback {
    Loopback::start(move |_, earlier| {
        let status = StatusCode::from_u16(statuses.get(earlier).copied().unwrap_or(204)).unwrap();
        Some((status, [("location", "/elsewhere")]).into_response())
    })
    .await
}

fn allowing(receiver: &Loopback) -> String {
    format!("webhooks.allow = ['{}']\n", receiver.url)
}

async fn add(api: &Api, route: &str, receiver: &Loopback, format: &str, events: &[&str]) -> Value {
    let new = json!({"url": format!("{}/private-path", receiver.url), "format": format, "events": events});
    json_of(api.admin(Method::POST, route).json(&new)).await
}

impl Scene {
    async fn new(receiver: Loopback) -> Self {
        let app = TestApp::with_config(&allowing(&receiver)).await;
        let repo = app.repo("acme/shop").await;
        Self { route: format!("/api/v2/repos/{}/webhooks", repo.id), app, repo, receiver }
    }

    async fn add(&self, format: &str, events: &[&str]) -> Value {
        add(&self.app, &self.route, &self.receiver, format, events).await
    }

    /// The newest webhook's, once the queue is drained.
    async fn deliveries(&self) -> Value {
        self.app.drain().await;
        self.app.get(&self.route).await["webhooks"][0]["deliveries"].clone()
    }

    /// The type and the commit's message of each call so far.
    async fn heard(&self) -> Vec<String> {
        self.app.drain().await;
        let line = |body: Value| format!("{} {}", body["type"], body["data"]["commit"]["message"]).replace('"', "");
        self.receiver.calls().iter().map(|call| line(call.json())).collect()
    }
}
