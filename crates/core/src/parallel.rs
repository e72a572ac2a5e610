//! Sharing independent pieces of work among the cores.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Fewer are done in less time than a thread takes to start.
const ITEMS_PER_THREAD: usize = 8;

/// The results are in the order of `items`. The threads are this call's own: in a shared pool, one large change would
/// keep every other waiting.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * ITEMS_PER_THREAD {
        return items.iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(items.len() / ITEMS_PER_THREAD);
    let next = AtomicUsize::new(0);
    let take_turns = || -> Vec<(usize, R)> {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|at| Some((at, work(items.get(at)?)))).collect()
    };
    let mut results = thread::scope(|scope| {
        // The work gets done here if the system gives no more threads.
        let helpers = (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, take_turns).ok());
        let (helpers, mut results) = (Vec::from_iter(helpers), take_turns());
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_unstable_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        let items: Vec<u32> = (0..1000).collect();
        assert!(super::map(&items, |item| item * 2).into_iter().eq((0..2000).step_by(2)));
    }
}
