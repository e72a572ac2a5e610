//! The `--config` file, and the role that a server plays.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::Context;
use coverline_core::ReportLimits;
use coverline_forge::{ForgeConfig, Secret};
use coverline_store::bucket::{Bucket, StorageConfig};
use coverline_store::cleaning::Retention;
use serde::Deserialize;

use crate::app::proxies::TrustedProxies;
use crate::app::webhooks::WebhooksConfig;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub accounts: AccountsConfig,
    /// By the name that starts the addresses of their repositories.
    pub forges: BTreeMap<String, ForgeConfig>,
    pub http: HttpConfig,
    pub limits: Limits,
    pub metrics: MetricsConfig,
    pub retention: Retention,
    /// Without it, all content is in the database.
    pub storage: Option<StorageConfig>,
    pub webhooks: WebhooksConfig,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Role {
    /// Answer requests and compute builds
    #[default]
    All,
    /// Only answer requests
    Web,
    /// Only compute builds; answer just /healthz and /metrics
    Worker,
}

/// The `[accounts]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccountsConfig {
    /// Encrypts people's forge tokens, and webhooks. Without it, each forge's OAuth client secret encrypts its tokens.
    pub secret_key: Option<coverline_forge::Secret>,
    /// Owners, such as `github/acme`, under which people may add repositories. Without it, only the administrator adds.
    pub add_under: Vec<String>,
}

impl AccountsConfig {
    pub fn lets_people_add(&self, forge: &str, path: &str) -> bool {
        let slug = format!("{forge}/{path}/").to_lowercase();
        let is_above = |owner: &String| slug.starts_with(&format!("{}/", owner.trim_matches('/').to_lowercase()));
        self.add_under.iter().any(is_above)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    pub trusted_proxies: TrustedProxies,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsConfig {
    /// Reads `/metrics` and nothing else.
    pub token: Option<Secret>,
}

/// Each is set above what real monorepos bring.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub body_bytes: u64,
    /// For all the bodies and replies in the temporary directory together.
    pub spooled_bytes: u64,
    /// How long a body or the reader of a reply may stall, or fall behind a kilobyte a second.
    pub slow_body_seconds: u32,
    pub expanded_bytes: u64,
    pub files: u64,
    pub records: u64,
    pub line_number: u64,
    pub path_bytes: u64,
    pub nesting: u64,
    pub jobs_per_build: u64,
    /// What one repository takes with no token.
    pub fork_bytes_per_day: u64,
    /// Bounds the time of one diff, by a measure that gives the same result on every machine.
    pub diff_lines: usize,
    /// The most relevant lines in a build that a stranger compares with one other than its base.
    pub compare_lines: u64,
    /// How long a connection may take to send the head of its next request.
    pub slow_head_seconds: NonZeroU32,
    /// For each client address. Zero is no limit.
    pub strangers_per_minute: u32,
    pub failed_tokens_per_minute: u32,
}

impl Default for Limits {
    fn default() -> Self {
        let ReportLimits { expanded_bytes, files, records, line_number, path_bytes, nesting } = ReportLimits::default();
        Self {
            body_bytes: 512 << 20,
            spooled_bytes: 8 << 30,
            slow_body_seconds: 60,
            expanded_bytes,
            files,
            records,
            line_number,
            path_bytes,
            nesting,
            jobs_per_build: 2000,
            fork_bytes_per_day: 256 << 20,
            diff_lines: 200_000,
            compare_lines: 1_000_000,
            slow_head_seconds: const { NonZeroU32::new(30).unwrap() },
            strangers_per_minute: 6000,
            failed_tokens_per_minute: 300,
        }
    }
}

impl Limits {
    pub fn report(&self) -> ReportLimits {
        let Self { expanded_bytes, files, records, line_number, path_bytes, nesting, .. } = *self;
        ReportLimits { expanded_bytes, files, records, line_number, path_bytes, nesting }
    }
}

impl Config {
    pub fn bucket(&self) -> anyhow::Result<Option<Bucket>> {
        Ok(self.storage.as_ref().map(Bucket::new).transpose()?)
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        toml::from_str(&text).map_err(|error| {
            // The error's own form quotes the line, which may hold a token.
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            anyhow::anyhow!("{}, line {}: {}", path.display(), before.matches('\n').count() + 1, error.message())
        })
    }
}
