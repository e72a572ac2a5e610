//! A server that is connected to a forge: real Gitea, or a stand-in for GitHub or GitLab.

use coverline::Role;
use coverline::config::Config;
use coverline_forge::testing::{Setup, TestForge};
use coverline_store::testing;

use super::{TestApp, listener};

/// The forge's name on the test server.
pub const FORGE: &str = "work";

impl TestApp {
    /// Sign-in, webhooks and, except on Gitea, CI tokens are all set up. `toml` is the rest of the config file.
    pub async fn with_forge(setup: Setup, toml: &str) -> (Self, TestForge) {
        let (site, listener) = (TestForge::start(setup).await, listener().await);
        let callback = format!("http://{}/-/login/{FORGE}/callback", listener.local_addr().unwrap());
        let mut config: Config = toml::from_str(toml).unwrap();
        config.forges.insert(FORGE.to_owned(), site.config(&callback.parse().unwrap()).await);
        (Self::listening(listener, testing::fresh_database().await, config, Role::All).await, site)
    }
}
