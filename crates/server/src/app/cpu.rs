//! Work that would stall the async threads runs here, on a bounded number of threads.

use std::sync::Arc;

use tokio::sync::Semaphore;

/// Turns are given in order, so long work that comes in pieces lets short work through. Each kind of work has turns of
/// its own, so that no number of readers makes an upload wait.
pub struct Cpu {
    uploads: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    highlighting: Arc<Semaphore>,
    pub cores: usize,
}

impl Cpu {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).max(2);
        let [uploads, readers, highlighting] =
            [cores, cores.div_ceil(2).max(2), cores / 2].map(Semaphore::new).map(Arc::new);
        Self { uploads, readers, highlighting, cores }
    }

    /// For taking uploads in and computing builds.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        in_turn(&self.uploads, work).await
    }

    /// For making a page, an export or a reply of the API.
    pub async fn run_for_reader<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        in_turn(&self.readers, work).await
    }

    /// Highlighting one text can take seconds, which other pages must not wait for either.
    pub async fn run_highlighting<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        in_turn(&self.highlighting, work).await
    }
}

async fn in_turn<T: Send + 'static>(turns: &Arc<Semaphore>, work: impl FnOnce() -> T + Send + 'static) -> T {
    let turn = turns.clone().acquire_owned().await;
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
