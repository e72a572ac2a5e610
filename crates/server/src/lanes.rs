//! Where large work waits its turn, so that it holds little memory and leaves room for small work.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// For all the bodies that are whole in memory together.
const HELD_BYTES: u32 = 128 << 20;

pub struct Lanes {
    /// For looking through a large body whose sender is not known yet.
    pub scanning: Lane,
    /// For holding a large report that is being uploaded.
    pub reading: Lane,
    /// For holding a large report that is being exported.
    pub exporting: Lane,
    /// For holding bodies, by the byte.
    pub holding: Lane,
    /// The bytes in the temporary directory. Nothing waits for these: two half-arrived bodies could wait for ever.
    pub spooled: Arc<AtomicU64>,
}

impl Lanes {
    pub fn new(cores: usize) -> Self {
        let half_the_cores = u32::try_from(cores.div_ceil(2)).unwrap_or(u32::MAX);
        Self {
            scanning: Lane::new(half_the_cores),
            reading: Lane::new(half_the_cores),
            exporting: Lane::new(1),
            holding: Lane::new(HELD_BYTES),
            spooled: Arc::default(),
        }
    }
}

pub struct Lane {
    free: Arc<Semaphore>,
    width: u32,
}

/// Given back when it is dropped. The default takes up no room.
#[derive(Default)]
pub struct Room {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Lane {
    fn new(width: u32) -> Self {
        Self { free: Arc::new(Semaphore::new(width as usize)), width }
    }

    /// What is wider than the lane waits for all of it.
    pub async fn enter(&self, width: u64) -> Room {
        let width = u32::try_from(width).unwrap_or(u32::MAX).min(self.width);
        Room { _permit: self.free.clone().acquire_many_owned(width).await.ok() }
    }
}
