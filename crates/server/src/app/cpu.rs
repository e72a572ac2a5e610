//! Work that would stall the async threads runs here, on a bounded number of threads.

use std::sync::Arc;

use tokio::sync::Semaphore;

tokio::task_local! {
    static IS_READING: bool;
}

/// Tells [`Cpu::run`] whether all that `answering` does is for a reader.
pub fn scope<F: Future>(is_reading: bool, answering: F) -> impl Future<Output = F::Output> {
    IS_READING.scope(is_reading, answering)
}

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

    /// For taking uploads in and computing builds. Pages decode and compare with the same code, which then takes the
    /// readers' turns.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let is_reading = IS_READING.try_with(|is_reading| *is_reading).unwrap_or(false);
        in_turn(if is_reading { &self.readers } else { &self.uploads }, work).await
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_reading_request_leaves_the_uploads_turns_free() {
        let cpu = Cpu::new();
        let free_turns = || {
            let uploads = cpu.uploads.clone();
            cpu.run(move || uploads.available_permits())
        };
        assert_eq!(scope(true, free_turns()).await, cpu.cores);
        assert_eq!(scope(false, free_turns()).await, cpu.cores - 1);
        assert_eq!(free_turns().await, cpu.cores - 1);
    }
}
