//! People and CI jobs: who they are, and what their forge lets them do.

pub mod ci_jobs;
pub mod forks;
mod heads;
pub mod own_repos;
mod permissions;
mod person;
pub mod personal_tokens;
pub mod sessions;
pub mod sign_in;
mod vault;

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::Semaphore;

pub use self::person::Person;

/// A refresh holds a database connection while the forge answers, so a slow forge must not get them all.
const REFRESHES_AT_ONCE: usize = 2;

/// The `[accounts]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccountsConfig {
    /// Encrypts people's forge tokens. Without it, each forge's OAuth client secret does.
    pub secret_key: Option<coverline_forge::Secret>,
    /// Owners, such as `github/acme`, under which people may add repositories. Without it, anywhere.
    pub add_under: Option<Vec<String>>,
}

impl AccountsConfig {
    fn lets_people_add(&self, forge: &str, path: &str) -> bool {
        let slug = format!("{forge}/{path}/").to_lowercase();
        let is_above = |owner: &String| slug.starts_with(&format!("{}/", owner.trim_matches('/').to_lowercase()));
        self.add_under.as_ref().is_none_or(|owners| owners.iter().any(is_above))
    }
}

/// What spares the forges from being asked the same thing again and again.
pub struct Accounts {
    permissions: permissions::Remembered,
    refreshes: Arc<Semaphore>,
    heads: heads::Confirmed,
}

impl Default for Accounts {
    fn default() -> Self {
        Self {
            permissions: permissions::Remembered::default(),
            refreshes: Arc::new(Semaphore::new(REFRESHES_AT_ONCE)),
            heads: heads::Confirmed::default(),
        }
    }
}
