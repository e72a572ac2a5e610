//! Work that would stall the async threads runs here, on as many threads as there are cores.

use std::sync::Arc;

use tokio::sync::Semaphore;

/// Turns are given in order, so long work that comes in pieces lets short work through.
pub struct Cpu {
    turns: Arc<Semaphore>,
    pub cores: usize,
}

impl Cpu {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).max(2);
        Self { turns: Arc::new(Semaphore::new(cores)), cores }
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let turn = self.turns.clone().acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this future too.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
