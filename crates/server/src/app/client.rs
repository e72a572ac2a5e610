//! The client of the request that is being answered. Limits are applied in many places, some far from the request's head.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

tokio::task_local! {
    static CURRENT: Arc<Client>;
}

pub struct Client {
    pub address: IpAddr,
    is_charged: AtomicBool,
    may_upload: AtomicBool,
}

impl Client {
    pub fn at(address: IpAddr) -> Arc<Self> {
        Arc::new(Self { address, is_charged: false.into(), may_upload: false.into() })
    }

    /// `None` in work that no request waits for.
    pub fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// Makes this the current client for all that `answering` does.
    pub fn scope<F: Future>(self: Arc<Self>, answering: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, answering)
    }

    /// What limits are counted by. One subscriber has a whole IPv6 /64 to choose from.
    pub fn subscriber(&self) -> IpAddr {
        match self.address {
            IpAddr::V4(_) => self.address,
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        }
    }

    /// True only the first time: a request pays once, however often its credentials are looked at.
    pub(super) fn take_charge(&self) -> bool {
        !self.is_charged.swap(true, Ordering::Relaxed)
    }

    /// Notes that the current request has shown a token that may upload.
    pub fn note_upload_token() {
        Self::current().inspect(|client| client.may_upload.store(true, Ordering::Relaxed));
    }

    pub(super) fn has_upload_token(&self) -> bool {
        self.may_upload.load(Ordering::Relaxed)
    }
}
