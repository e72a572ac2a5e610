//! Where due work of one kind may be, so that the queue is not searched for work that is not there.

use std::collections::HashSet;
use std::time::Duration;

use coverline_core::RepoId;
use coverline_store::notices::Queued;
use coverline_store::queue::Task;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Interval, MissedTickBehavior, interval};

/// For timers, expired leases and lost notices.
pub const POLL: Duration = Duration::from_millis(500);

enum Places {
    Anywhere,
    In(HashSet<RepoId>),
}

pub struct Prospects {
    task: Task,
    places: Places,
    notices: Receiver<Queued>,
    polls: Interval,
}

impl Prospects {
    pub fn new(task: Task, notices: Receiver<Queued>) -> Self {
        let mut polls = interval(POLL);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        polls.reset();
        Self { task, places: Places::Anywhere, notices, polls }
    }

    pub fn add(&mut self, repo: RepoId) {
        if let Places::In(repos) = &mut self.places {
            repos.insert(repo);
        }
    }

    pub fn lie_outside(&self, except: &[RepoId]) -> bool {
        match &self.places {
            Places::Anywhere => true,
            Places::In(repos) => repos.iter().any(|repo| !except.contains(repo)),
        }
    }

    /// After a search of all repositories but these has found nothing.
    pub fn narrow_to(&mut self, unsearched: &[RepoId]) {
        self.places = Places::In(unsearched.iter().copied().collect());
    }

    /// Waits until there may be more work, and takes in every notice that has come by then.
    pub async fn widen(&mut self) {
        let mut has_news = false;
        while !has_news || !self.notices.is_empty() {
            let queued = tokio::select! {
                notice = self.notices.recv() => notice.unwrap_or(Queued::Unspecified),
                _ = self.polls.tick() => Queued::Unspecified,
            };
            match queued {
                Queued::For(task, _) if task != self.task => continue,
                Queued::For(_, repo) => self.add(repo),
                Queued::Unspecified => self.places = Places::Anywhere,
            }
            has_news = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::broadcast::channel;

    use super::*;

    const BUSY: RepoId = RepoId(1);
    const OTHER: RepoId = RepoId(2);

    fn without_polls(notices: Receiver<Queued>) -> Prospects {
        let mut prospects = Prospects::new(Task::Compute, notices);
        prospects.polls.reset_after(Duration::from_secs(3600));
        prospects
    }

    #[tokio::test]
    async fn a_search_is_worth_making_only_where_the_last_did_not_look_or_work_has_come_since() {
        let (relay, notices) = channel(8);
        let mut prospects = without_polls(notices);
        assert!(prospects.lie_outside(&[BUSY]));

        prospects.narrow_to(&[BUSY]);
        assert!(prospects.lie_outside(&[]));
        relay.send(Queued::For(Task::Compute, BUSY)).unwrap();
        relay.send(Queued::For(Task::Deliver, OTHER)).unwrap();
        prospects.widen().await;
        assert!(!prospects.lie_outside(&[BUSY]));

        relay.send(Queued::For(Task::Compute, BUSY)).unwrap();
        relay.send(Queued::For(Task::Compute, OTHER)).unwrap();
        prospects.widen().await;
        assert!(prospects.lie_outside(&[BUSY]));
    }

    #[tokio::test]
    async fn work_may_be_anywhere_after_lost_notices_and_after_a_while() {
        let (relay, notices) = channel(1);
        let mut prospects = without_polls(notices);
        prospects.narrow_to(&[]);
        relay.send(Queued::For(Task::Compute, OTHER)).unwrap();
        relay.send(Queued::For(Task::Compute, BUSY)).unwrap();
        prospects.widen().await;
        assert!(prospects.lie_outside(&[BUSY]));

        prospects.narrow_to(&[]);
        prospects.polls.reset_immediately();
        prospects.widen().await;
        assert!(prospects.lie_outside(&[BUSY, OTHER]));
    }
}
