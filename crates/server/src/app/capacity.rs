//! Where large work waits its turn, so that it holds little memory and leaves room for small work.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::temp_space::TempSpace;

/// For all the bodies that are whole in memory together.
const HELD_BYTES: u32 = 128 << 20;

/// A refresh holds a database connection while the forge answers, so a slow forge must not get them all.
const GRANT_REFRESHES: usize = 2;

/// A comparison on request holds a whole report in memory, so they run one at a time. Strangers queue apart.
#[derive(Default)]
pub struct ComparisonQueues {
    pub strangers: Mutex<()>,
    pub others: Mutex<()>,
}

pub struct Capacity {
    pub comparing: ComparisonQueues,
    /// For renewing people's forge tokens.
    pub grant_refreshes: Arc<Semaphore>,
    /// For looking through a large body whose sender is not known yet.
    pub scanning: Limiter,
    /// For holding a large report that is being uploaded.
    pub reading: Limiter,
    /// For holding a large report that is being exported.
    pub exporting: Limiter,
    /// For holding bodies, by the byte.
    pub holding: Limiter,
    pub temp_space: Arc<TempSpace>,
}

impl Capacity {
    pub fn new(cores: usize, spooled_bytes: u64) -> Self {
        let half_the_cores = u32::try_from(cores.div_ceil(2)).unwrap_or(u32::MAX);
        Self {
            comparing: ComparisonQueues::default(),
            grant_refreshes: Arc::new(Semaphore::new(GRANT_REFRESHES)),
            scanning: Limiter::new(half_the_cores),
            reading: Limiter::new(half_the_cores),
            exporting: Limiter::new(1),
            holding: Limiter::new(HELD_BYTES),
            temp_space: TempSpace::new(spooled_bytes),
        }
    }
}

pub struct Limiter {
    free: Arc<Semaphore>,
    width: u32,
}

/// Given back when it is dropped. The default takes up no room.
#[derive(Default)]
pub struct Room {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Limiter {
    fn new(width: u32) -> Self {
        Self { free: Arc::new(Semaphore::new(width as usize)), width }
    }

    /// What is wider than the limiter waits for all of it.
    pub async fn enter(&self, width: u64) -> Room {
        let width = u32::try_from(width).unwrap_or(u32::MAX).min(self.width);
        Room { _permit: self.free.clone().acquire_many_owned(width).await.ok() }
    }
}
