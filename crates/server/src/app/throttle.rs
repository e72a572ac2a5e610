//! Rate limits for each client address.
//!
//! A request is charged only once its credentials have turned out to be absent or wrong, so valid ones are never
//! refused, whoever shares their address.

use std::cell::Cell;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use super::proxies::TrustedProxies;
use crate::app::config::Config;
use crate::app::error::{Error, Result};

tokio::task_local! {
    /// Credentials are checked in many places, some of them far from the request's head.
    static CLIENT: Client;
}

struct Client {
    address: IpAddr,
    /// A request pays once, however often its credentials are looked at.
    has_paid: Cell<bool>,
}

/// Charges whatever `answering` spends to `address`.
pub fn charging<F: Future>(address: IpAddr, answering: F) -> impl Future<Output = F::Output> {
    CLIENT.scope(Client { address, has_paid: Cell::new(false) }, answering)
}

pub struct Throttle {
    strangers: Option<Allowance>,
    failed_tokens: Option<Allowance>,
    proxies: TrustedProxies,
}

impl Throttle {
    pub fn new(Config { limits, http, .. }: &Config) -> Self {
        Self {
            strangers: Allowance::new("requests without a token", "strangers_per_minute", limits.strangers_per_minute),
            failed_tokens: Allowance::new("wrong tokens", "failed_tokens_per_minute", limits.failed_tokens_per_minute),
            proxies: http.trusted_proxies.clone(),
        }
    }

    /// A proxy that names no client is exempt, because all its visitors would share one allowance.
    pub fn stranger(&self) -> Result<()> {
        charge(&self.strangers, |address| !self.proxies.include(address))
    }

    pub fn failed_token(&self) -> Result<()> {
        charge(&self.failed_tokens, |_| true)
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
    let unpaid = CLIENT.try_with(|client| (!client.has_paid.replace(true)).then_some(client.address));
    match (allowance, unpaid) {
        (Some(allowance), Ok(Some(address))) if applies(address) => allowance.spend(address),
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
        limiter.check_key(&subscriber(address)).map_err(|refused| {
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

/// One subscriber has a whole IPv6 /64 to choose from.
fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
