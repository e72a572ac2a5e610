//! Keeps PostgreSQL running, from a thread of its own so that it outlives any async runtime.

use std::fs::File;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::ClusterError;
use super::postmaster::{Launcher, Postmaster};

const CHECK_EVERY: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Dropping it shuts PostgreSQL down, waits, and only then gives up the claim on the data directory.
pub(super) struct Supervisor {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
    claim: File,
}

impl Supervisor {
    pub fn start(launcher: Launcher, claim: File) -> Result<Self, ClusterError> {
        let postmaster = launcher.launch()?;
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || supervise(&launcher, postmaster, &stopped));
        Ok(Self { stop, thread: Some(thread), claim })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
        // Closing is not enough while a child that is being spawned has a copy.
        self.claim.unlock().ok();
    }
}

fn supervise(launcher: &Launcher, first: Postmaster, stopped: &Receiver<()>) {
    let mut current = Some(first);
    let mut pause = CHECK_EVERY;
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        if current.take_if(|postmaster| postmaster.has_exited()).is_some() {
            tracing::error!("PostgreSQL stopped unexpectedly; restarting it");
        }
        if current.is_none() {
            current = launcher.launch().inspect_err(|error| tracing::error!(%error, "cannot restart PostgreSQL")).ok();
        }
        pause = if current.is_some() { CHECK_EVERY } else { RETRY_AFTER };
    }
}
