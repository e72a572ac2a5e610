//! Taking work from the queue.

use std::collections::HashMap;
use std::time::Duration;

use chrono::Utc;
use coverline_core::RepoId;
use coverline_forge::ForgeError;
use coverline_store::notices::{Notice, Notices};
use coverline_store::queue::{self, Claim, LEASE, Priority, Task, Turn};
use coverline_store::{Durability, StoreError, webhooks};
use futures_util::future::OptionFuture;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::compute::{self, reconfigure};
use crate::forges::{learn, resume};
use crate::notify;
use crate::run::prospects::{POLL, Prospects};

/// How long a build is computed before another of its repository is taken up. That one is often its child, and would
/// hold the repository's lock only to find that it must wait.
const HEAD_START: Duration = Duration::from_millis(50);
/// Errors before giving up.
const MAX_ERRORS: i32 = 4;
/// Claims before giving up, for work that takes the whole process down with it.
const MAX_CLAIMS: i32 = 10;
/// For each kind of work with forges. Few, because GitHub limits the calls that are made at once.
const FORGE_WORKERS: usize = 4;
/// They mostly wait for receivers.
const WEBHOOK_WORKERS: usize = 8;
/// For all repositories together, so that an owner's changed settings leave connections to others.
const RECONFIGURE_WORKERS: usize = 2;
const RECONFIGURE_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub fn start(app: &App, tasks: &TaskTracker) {
    tasks.spawn(crate::run::cleaning::clean_periodically(app.clone()));
    // More workers than cores, so that a small build need not queue behind large ones.
    tasks.spawn(dispatch(app.clone(), Task::Compute, app.cpu.cores + 1));
    tasks.spawn(dispatch(app.clone(), Task::Reconfigure, RECONFIGURE_WORKERS));
    tasks.spawn(dispatch_webhooks(app.clone()));
    if !app.config.forges.is_empty() {
        tasks.spawn(resume::after_start(app.clone()));
        for task in [Task::LookUp, Task::Deliver] {
            tasks.spawn(dispatch(app.clone(), task, FORGE_WORKERS));
        }
    }
}

/// Webhooks that outlast the last allowed origin still need workers, to give up what was to be sent to them.
async fn dispatch_webhooks(app: App) {
    if !app.config.webhooks.allow.is_empty() || webhooks::any_exist(app.store.pool()).await.unwrap_or(true) {
        dispatch(app, Task::Webhook, WEBHOOK_WORKERS).await;
    }
}

/// This server's workers for one kind of task.
struct Workers {
    capacity: usize,
    running: JoinSet<Result<()>>,
    claims: HashMap<task::Id, Running>,
    last_served: RepoId,
    making_way: MakingWay,
}

/// For the subjects of work that needs its head start no longer.
type MakingWay = UnboundedSender<i64>;

struct Running {
    claim: Claim,
    /// Until then it is its repository's only work of this kind.
    alone_until: Instant,
}

impl Workers {
    fn alone_at(&self, now: Instant) -> impl Iterator<Item = &Running> {
        self.claims.values().filter(move |running| running.alone_until > now)
    }

    /// Returns whether there was both room and work.
    async fn start_next(&mut self, app: &App, task: Task, prospects: &mut Prospects, now: Instant) -> Result<bool> {
        let at_work: Vec<_> = self.claims.values().map(|running| running.claim.repo_id).collect();
        let just_served: Vec<_> = self.alone_at(now).map(|running| running.claim.repo_id).collect();
        let after = self.last_served;
        let turn = match self.capacity - at_work.len() {
            0 => return Ok(false),
            // Neither one repository nor recomputation may take every worker.
            1 => Turn { after, least_urgent: Priority::Awaited, except: &at_work },
            _ => Turn { after, least_urgent: Priority::Recomputation, except: &just_served },
        };
        if !prospects.lie_outside(turn.except) {
            return Ok(false);
        }
        let Some(claim) = queue::claim(app.store.pool_for(Durability::Relaxed), task, turn).await? else {
            if turn.least_urgent == Priority::Recomputation {
                prospects.narrow_to(turn.except);
            }
            return Ok(false);
        };
        prospects.add(claim.repo_id);
        self.last_served = claim.repo_id;
        let alone_until = if task == Task::Compute { Instant::now() + HEAD_START } else { now };
        let worker = self.running.spawn(attend(app.clone(), claim, self.making_way.clone()));
        self.claims.insert(worker.id(), Running { claim, alone_until });
        Ok(true)
    }

    fn end_head_start(&mut self, subject: i64) {
        if let Some(running) = self.claims.values_mut().find(|running| running.claim.subject == subject) {
            running.alone_until = Instant::now();
        }
    }

    /// Waits for a worker to end, and returns its repository. `None` at once if none is running.
    async fn next_ended(&mut self) -> Option<RepoId> {
        // Even giving up can panic.
        let (id, outcome) = self
            .running
            .join_next_with_id()
            .await?
            .unwrap_or_else(|panic| (panic.id(), Err(Error::Other(panic.into()))));
        let claim = self.claims.remove(&id)?.claim;
        if let Err(error) = outcome {
            tracing::warn!(%error, ?claim, "the work will be taken up again when its lease ends");
        }
        Some(claim.repo_id)
    }
}

async fn dispatch(app: App, task: Task, capacity: usize) {
    let (making_way, mut made_way) = unbounded_channel();
    let mut workers =
        Workers { capacity, running: JoinSet::new(), claims: HashMap::new(), last_served: RepoId(0), making_way };
    let mut prospects = Prospects::new(task, app.work_queued.subscribe());
    while !app.stopping.is_cancelled() {
        let now = Instant::now();
        match workers.start_next(&app, task, &mut prospects, now).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "cannot read the queue"),
        }
        let head_start_end = workers.alone_at(now).map(|running| running.alone_until).min();
        tokio::select! {
            // Its work may have been asked for again while it was under way.
            Some(repo) = workers.next_ended() => prospects.add(repo),
            Some(subject) = made_way.recv() => workers.end_head_start(subject),
            () = prospects.widen() => {}
            Some(()) = OptionFuture::from(head_start_end.map(sleep_until)) => {}
            () = app.stopping.cancelled() => {}
        }
    }
    while workers.next_ended().await.is_some() {}
}

async fn attend(app: App, claim: Claim, making_way: MakingWay) -> Result<()> {
    let app = &app;
    let db = app.store.pool_for(Durability::Relaxed);
    if claim.attempts > MAX_CLAIMS {
        return give_up(app, claim, "the server stopped every time that it tried").await;
    }
    let error = match run_under_lease(app, claim, making_way).await {
        Ok(()) | Err(Error::Store(StoreError::RepoDeleted)) => return Ok(()),
        Err(error) => error,
    };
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

/// In a task of its own, so that a panic is just an error. Work whose lease has passed to another worker is dropped.
async fn run_under_lease(app: &App, claim: Claim, making_way: MakingWay) -> Result<()> {
    let owned = app.clone();
    let mut task = tokio::spawn(async move {
        match claim.task {
            Task::Compute => compute::compute(&owned, claim, || making_way.send(claim.subject).unwrap_or(())).await,
            Task::Reconfigure => reconfigure::run(&owned, claim).await,
            Task::LookUp => learn::look_up(&owned, claim).await,
            Task::Deliver => notify::deliver(&owned, claim).await,
            Task::Webhook => notify::webhooks::send(&owned, claim).await,
        }
    });
    loop {
        tokio::select! {
            outcome = &mut task => return outcome.map_err(|panic| Error::Other(panic.into()))?,
            () = sleep(LEASE / 4) => match claim.renew(app.store.pool_for(Durability::Relaxed)).await {
                Ok(true) => {}
                Ok(false) => {
                    task.abort();
                    return Ok(());
                }
                Err(error) => tracing::warn!(%error, ?claim, "cannot renew a lease"),
            }
        }
    }
}

async fn give_up(app: &App, claim: Claim, reason: &str) -> Result<()> {
    match claim.task {
        Task::Compute => compute::fail(app, claim, reason).await,
        // Giving up would leave builds with the old settings, and nothing to show it.
        Task::Reconfigure => Ok(claim.postpone(app.store.pool(), RECONFIGURE_AGAIN_AFTER, reason).await?),
        Task::LookUp => learn::fail(app, claim, &ForgeError::Permanent(reason.to_owned())).await,
        Task::Webhook => notify::webhooks::fail(app, claim, reason).await,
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
            Notice::WorkQueued(queued) => drop(app.work_queued.send(queued)),
            Notice::BuildChanged(build) => drop(app.build_changed.send(build)),
        }
    }
}
