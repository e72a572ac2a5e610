//! Taking work from the queue.

use std::time::Duration;

use chrono::Utc;
use coverline_forge::ForgeError;
use coverline_store::notices::{Notice, Notices};
use coverline_store::queue::{self, Claim, LEASE, Task};
use coverline_store::{Durability, StoreError};
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::compute;
use crate::forges::learn;
use crate::notify;

/// For timers, expired leases and lost notices.
const POLL: Duration = Duration::from_millis(500);
/// Errors before giving up.
const MAX_ERRORS: i32 = 4;
/// Claims before giving up, for work that takes the whole process down with it.
const MAX_CLAIMS: i32 = 10;
/// For each kind of work with forges. Few, because GitHub limits the calls that are made at once.
const FORGE_WORKERS: usize = 4;

pub fn start(app: &App, tasks: &TaskTracker) {
    tasks.spawn(crate::run::cleaning::clean_periodically(app.clone()));
    // More workers than cores, so that a small build need not queue behind large ones.
    for _ in 0..=app.cpu.cores {
        tasks.spawn(work(app.clone(), Task::Compute));
    }
    if !app.config.forges.is_empty() {
        for task in [Task::LookUp, Task::Deliver].repeat(FORGE_WORKERS) {
            tasks.spawn(work(app.clone(), task));
        }
    }
}

async fn work(app: App, task: Task) {
    while !app.stopping.is_cancelled() {
        let queued = app.work_queued.notified();
        match queue::claim(app.store.pool_for(Durability::Relaxed), task).await {
            Ok(Some(claim)) => {
                // Even giving up can panic, and that must not cost a worker.
                let attending = tokio::spawn(attend(app.clone(), claim));
                if let Err(error) = attending.await.unwrap_or_else(|panic| Err(Error::Other(panic.into()))) {
                    tracing::warn!(%error, ?claim, "the work will be taken up again when its lease ends");
                }
                continue;
            }
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, "cannot read the queue"),
        }
        tokio::select! {
            () = queued => {}
            () = sleep(POLL) => {}
            () = app.stopping.cancelled() => {}
        }
    }
}

async fn attend(app: App, claim: Claim) -> Result<()> {
    let app = &app;
    let db = app.store.pool_for(Durability::Relaxed);
    if claim.attempts > MAX_CLAIMS {
        return give_up(app, claim, "the server stopped every time that it tried").await;
    }
    let Err(error) = run_under_lease(app, claim).await else { return Ok(()) };
    tracing::error!(%error, ?claim, "work failed");
    metrics::counter!("coverline_work_errors_total").increment(1);
    let delay = Duration::from_millis(250 << claim.attempts.clamp(0, MAX_ERRORS));
    if error.is_outage() {
        // That is no fault of the work, so it is not counted.
        claim.finish(db, Some(Utc::now() + delay)).await?;
    } else if claim.attempts < MAX_ERRORS {
        claim.retry(db, delay, &error.to_string()).await?;
    } else {
        give_up(app, claim, &error.to_string()).await?;
    }
    Ok(())
}

/// In a task of its own, so that a panic is just an error.
async fn run_under_lease(app: &App, claim: Claim) -> Result<()> {
    let owned = app.clone();
    let mut task = tokio::spawn(async move {
        match claim.task {
            Task::Compute => compute::compute(&owned, claim).await,
            Task::LookUp => learn::look_up(&owned, claim).await,
            Task::Deliver => notify::deliver(&owned, claim).await,
        }
    });
    loop {
        tokio::select! {
            outcome = &mut task => return outcome.map_err(|panic| Error::Other(panic.into()))?,
            () = sleep(LEASE / 4) => {
                if let Err(error) = claim.renew(app.store.pool_for(Durability::Relaxed)).await {
                    tracing::warn!(%error, ?claim, "cannot renew a lease");
                }
            }
        }
    }
}

async fn give_up(app: &App, claim: Claim, reason: &str) -> Result<()> {
    match claim.task {
        Task::Compute => compute::fail(app, claim, reason).await,
        Task::LookUp => learn::fail(app, claim, &ForgeError::Permanent(reason.to_owned())).await,
        Task::Deliver => notify::fail(app, claim, 0, &ForgeError::Permanent(reason.to_owned())).await,
    }
}

/// Passes the database's wake-up calls on to this server's workers and waiting clients.
pub async fn relay_notices(app: App) {
    let relay = async {
        loop {
            let Err(error) = relay_until_error(&app).await;
            tracing::warn!(%error, "not listening to the database");
            sleep(POLL).await;
        }
    };
    app.stopping.run_until_cancelled(relay).await;
}

async fn relay_until_error(app: &App) -> Result<std::convert::Infallible, StoreError> {
    let mut notices = Notices::listen(&app.store).await?;
    loop {
        match notices.next().await? {
            Notice::WorkQueued => app.work_queued.notify_waiters(),
            Notice::BuildChanged(build) => drop(app.build_changed.send(build)),
        }
    }
}
