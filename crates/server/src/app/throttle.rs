//! Rate limits for each client address.
//!
//! A request is charged only once its credentials have turned out to be absent or wrong, so valid ones are never
//! refused, whoever shares their address.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use moka::sync::Cache;

use super::client::Client;
use super::proxies::TrustedProxies;
use crate::app::config::Config;
use crate::app::error::{Error, Result};

/// How long an address counts as guessing after it was last past the limit of wrong tokens.
const SUSPICION: Duration = Duration::from_mins(1);

pub struct Throttle {
    strangers: Option<Allowance>,
    failed_tokens: Option<Allowance>,
    guessing: Cache<IpAddr, ()>,
    proxies: TrustedProxies,
}

impl Throttle {
    pub fn new(Config { limits, http, .. }: &Config) -> Self {
        Self {
            strangers: Allowance::new("requests without a token", "strangers_per_minute", limits.strangers_per_minute),
            failed_tokens: Allowance::new("wrong tokens", "failed_tokens_per_minute", limits.failed_tokens_per_minute),
            guessing: Cache::builder().time_to_live(SUSPICION).build(),
            proxies: http.trusted_proxies.clone(),
        }
    }

    /// A proxy that names no client is exempt, because all its visitors would share one allowance.
    pub fn stranger(&self) -> Result<()> {
        charge(&self.strangers, |address| !self.proxies.include(address))
    }

    pub fn failed_token(&self) -> Result<()> {
        let charged = charge(&self.failed_tokens, |_| true);
        if let (Err(_), Some(client)) = (&charged, Client::current()) {
            self.guessing.insert(client.subscriber(), ());
        }
        charged
    }

    /// Whether the client has just been past the limit of wrong tokens.
    pub fn is_guessing(&self) -> bool {
        Client::current().is_some_and(|client| self.guessing.contains_key(&client.subscriber()))
    }

    /// Frees the memory of addresses whose allowance is whole again.
    pub fn forget_idle(&self) {
        for allowance in self.strangers.iter().chain(&self.failed_tokens) {
            allowance.limiter.retain_recent();
            allowance.limiter.shrink_to_fit();
        }
    }
}

fn charge(allowance: &Option<Allowance>, applies: impl FnOnce(IpAddr) -> bool) -> Result<()> {
    match (allowance, Client::current().filter(|client| client.take_charge())) {
        (Some(allowance), Some(client)) if applies(client.address) => allowance.spend(client.subscriber()),
        _ => Ok(()),
    }
}

struct Allowance {
    what: &'static str,
    setting: &'static str,
    per_minute: NonZeroU32,
    limiter: DefaultKeyedRateLimiter<IpAddr>,
}

impl Allowance {
    /// A minute's worth can be spent at once. Zero is no limit.
    fn new(what: &'static str, setting: &'static str, per_minute: u32) -> Option<Self> {
        let per_minute = NonZeroU32::new(per_minute)?;
        Some(Self { what, setting, per_minute, limiter: RateLimiter::keyed(Quota::per_minute(per_minute)) })
    }

    fn spend(&self, address: IpAddr) -> Result<()> {
        let Self { what, setting, per_minute, limiter } = self;
        limiter.check_key(&address).map_err(|refused| {
            metrics::counter!("coverline_throttled_total", "limit" => *setting).increment(1);
            Error::TooOften {
                message: format!(
                    "Refused: this address is past the limit of {per_minute} {what} a minute (the setting is \
                     `limits.{setting}`). Wait a little, or use a valid token."
                ),
                retry_after_seconds: refused.wait_time_from(limiter.clock().now()).as_secs() + 1,
            }
        })
    }
}
