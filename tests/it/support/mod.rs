//! A real server on real PostgreSQL, driven over HTTP.

mod checkout;
mod cleaning;
pub mod forge;
mod job;
mod loopback;
mod owner;
mod page;
mod process;
mod repo;
mod seaweed;
mod visitor;
pub mod workers;

use std::time::Duration;

use coverline::config::Config;
use coverline::{Options, Role, Server};
use coverline_store::{queue, testing};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use sqlx::PgPool;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use tokio::net::TcpListener;

pub use self::checkout::{Checkout, Ran, lcov, run};
pub use self::job::{File, Job, file, numbered, sha};
pub use self::loopback::{Call, Loopback};
pub use self::page::visible;
pub use self::process::{ServerProcess, Site, executable, output_of};
pub use self::repo::{TestRepo, encode};
pub use self::seaweed::{S3_SECRET, TestBucket};
pub use self::visitor::{Visit, Visitor};

pub const ADMIN_TOKEN: &str = "an-administrator's-token-for-tests";
/// Only so that a hang fails a test instead of stalling it.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What is needed to talk to a server, wherever it runs.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub database: PgPool,
    client: Client,
}

pub struct TestApp {
    pub api: Api,
    pub server: Server,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with_config("").await
    }

    pub async fn with_config(toml: &str) -> Self {
        Self::on(testing::fresh_database().await, toml::from_str(toml).unwrap(), Role::All).await
    }

    pub async fn on(database: PgConnectOptions, config: Config, role: Role) -> Self {
        Self::listening(listener().await, database, config, role).await
    }

    async fn listening(listener: TcpListener, database: PgConnectOptions, config: Config, role: Role) -> Self {
        let admin_token = Some(ADMIN_TOKEN.to_owned());
        let options = Options { database: database.clone(), public_url: None, admin_token, role, config };
        let server = Server::start(listener, options).await.unwrap();
        Self { api: Api::new(server.url(), database), server }
    }
}

async fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

impl std::ops::Deref for TestApp {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Api {
    pub fn new(url: &str, database: PgConnectOptions) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        let database = PgPoolOptions::new().max_connections(2).connect_lazy_with(database);
        Self { url: url.to_owned(), database, client: client.build().unwrap() }
    }

    /// As a stranger.
    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{route}", self.url))
    }

    pub fn admin(&self, method: Method, route: &str) -> RequestBuilder {
        self.request(method, route).bearer_auth(ADMIN_TOKEN)
    }

    /// The administrator's view of an API route.
    pub async fn get(&self, route: &str) -> Value {
        json_of(self.admin(Method::GET, route)).await
    }

    /// A public repository on a forge that is not configured.
    pub async fn repo(&self, path: &str) -> TestRepo {
        self.repo_with(json!({"forge": "github", "path": path, "visibility": "public"})).await
    }

    pub async fn repo_with(&self, fields: Value) -> TestRepo {
        TestRepo::new(self.clone(), &json_of(self.admin(Method::POST, "/api/v2/repos").json(&fields)).await)
    }

    /// Waits until the workers have nothing left to do but wait for a timer.
    pub async fn drain(&self) {
        eventually(async || (queue::backlog(&self.database, Duration::from_secs(1)).await.unwrap() == 0).then_some(()))
            .await;
    }
}

/// Sends a request that must succeed. An empty reply is null.
pub async fn json_of(request: RequestBuilder) -> Value {
    let reply = request.send().await.unwrap();
    let (status, text) = (reply.status(), reply.text().await.unwrap());
    assert!(status.is_success(), "{status}: {text}");
    if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() }
}

/// Sends a request that must be refused, and returns the status and the message.
pub async fn refusal_of(request: RequestBuilder) -> (u16, String) {
    let reply = request.send().await.unwrap();
    let (status, body) = (reply.status(), reply.json::<Value>().await.unwrap());
    assert!(!status.is_success() && body["error"] == true, "{status}: {body}");
    (status.as_u16(), body["message"].as_str().unwrap().to_owned())
}

/// Asks until there is an answer.
pub async fn eventually<T>(mut answer: impl AsyncFnMut() -> Option<T>) -> T {
    let asking = async {
        loop {
            if let Some(value) = answer().await {
                return value;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, asking).await.expect("it never happened")
}

/// Every field of `expected` is in `actual`. Arrays match item by item, and numbers to three decimals.
#[track_caller]
pub fn assert_has(actual: &Value, expected: &Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => {
                expected.iter().all(|(key, value)| actual.get(key).is_some_and(|found| has(found, value)))
            }
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
            }
            (Value::Number(a), Value::Number(e)) if e.is_f64() => {
                (a.as_f64().unwrap() - e.as_f64().unwrap()).abs() < 0.001
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, expected), "expected {expected:#}\nin {actual:#}");
}

pub fn count(covered: u64, total: u64) -> Value {
    json!({"covered": covered, "total": total})
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(&mut flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()), &mut packed).unwrap();
    packed
}
