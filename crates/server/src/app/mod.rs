//! What every handler and worker shares. All of it can be lost without harm: the state is in the database.

pub mod caches;
pub mod capacity;
pub mod client;
pub mod config;
pub mod cpu;
pub mod error;
pub mod known_texts;
pub mod links;
pub mod paging;
pub mod proxies;
pub mod query;
pub mod repo_names;
pub mod sealing;
pub mod secrets;
pub mod spool;
pub mod temp_space;
pub mod throttle;
pub mod webhooks;

use std::ops::Deref;
use std::sync::Arc;

use aws_lc_rs::hmac;
use coverline_core::BuildId;
use coverline_forge::Forges;
use coverline_store::Store;
use coverline_store::notices::Queued;
use coverline_store::repos::TokenHash;
use tokio::sync::{OnceCell, broadcast};
use tokio_util::sync::CancellationToken;
use url::Url;

use self::caches::Caches;
use self::capacity::Capacity;
use self::config::Config;
use self::cpu::Cpu;
use self::throttle::Throttle;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub config: Config,
    pub forges: Forges,
    /// Without a final slash.
    pub public_url: String,
    pub admin_token: TokenHash,
    pub throttle: Throttle,
    /// Signs the addresses that Codecov's uploaders send reports to. It is read from the database when first needed.
    pub ticket_key: OnceCell<hmac::Key>,
    /// Made when the first event is sent, since loading the system's certificates takes a while.
    pub webhook_client: OnceCell<reqwest::Client>,
    pub cpu: Cpu,
    pub capacity: Capacity,
    pub caches: Caches,
    pub work_queued: broadcast::Sender<Queued>,
    pub build_changed: broadcast::Sender<BuildId>,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(store: Store, config: Config, forges: Forges, public_url: &Url, admin_token: TokenHash) -> Self {
        let cpu = Cpu::new();
        Self(Arc::new(Shared {
            throttle: Throttle::new(&config),
            capacity: Capacity::new(cpu.cores, config.limits.spooled_bytes),
            store,
            config,
            forges,
            public_url: public_url.as_str().trim_end_matches('/').to_owned(),
            admin_token,
            ticket_key: OnceCell::new(),
            webhook_client: OnceCell::new(),
            cpu,
            caches: Caches::default(),
            work_queued: broadcast::channel(1024).0,
            build_changed: broadcast::channel(1024).0,
            stopping: CancellationToken::new(),
        }))
    }

    pub fn build_url(&self, build: BuildId) -> String {
        format!("{}/builds/{build}", self.public_url)
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
