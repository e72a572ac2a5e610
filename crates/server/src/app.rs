//! What every handler and worker shares. All of it can be lost without harm: the state is in the database.

use std::ops::Deref;
use std::sync::Arc;

use aws_lc_rs::hmac;
use coverline_core::{BuildId, RepoId};
use coverline_forge::Forges;
use coverline_store::Store;
use coverline_store::cleaning::GRACE;
use coverline_store::repos::TokenHash;
use tokio::sync::{Notify, OnceCell, broadcast};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::accounts::Accounts;
use crate::changes::Turns;
use crate::compute::RecentParts;
use crate::config::Config;
use crate::content::{Content, DecodedCache};
use crate::cpu::Cpu;
use crate::forges::learn::ViewBudget;
use crate::http::Throttle;
use crate::lanes::Lanes;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub config: Config,
    pub forges: Forges,
    pub forge_views: ViewBudget,
    /// Without a final slash.
    pub public_url: String,
    pub admin_token: TokenHash,
    pub accounts: Accounts,
    pub throttle: Throttle,
    /// Signs the addresses that Codecov's uploaders send reports to. It is read from the database when first needed.
    pub ticket_key: OnceCell<hmac::Key>,
    pub cpu: Cpu,
    pub lanes: Lanes,
    pub comparing: Turns,
    pub decoded: DecodedCache,
    pub recent_parts: RecentParts,
    pub work_queued: Notify,
    pub build_changed: broadcast::Sender<BuildId>,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(store: Store, config: Config, forges: Forges, public_url: &Url, admin_token: TokenHash) -> Self {
        let cpu = Cpu::new();
        Self(Arc::new(Shared {
            throttle: Throttle::new(&config),
            store,
            config,
            forges,
            forge_views: ViewBudget::default(),
            public_url: public_url.as_str().trim_end_matches('/').to_owned(),
            admin_token,
            ticket_key: OnceCell::new(),
            lanes: Lanes::new(cpu.cores),
            cpu,
            accounts: Accounts::default(),
            comparing: Turns::default(),
            decoded: DecodedCache::new(),
            recent_parts: RecentParts::builder().max_capacity(1000).time_to_live(GRACE / 2).build(),
            work_queued: Notify::new(),
            build_changed: broadcast::channel(1024).0,
            stopping: CancellationToken::new(),
        }))
    }

    pub fn content(&self, repo: RepoId) -> Content<'_> {
        Content::new(self, repo)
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
