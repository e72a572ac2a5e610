//! Doing two things at once, since an upload mostly waits for git or the server.

use std::sync::Mutex;
use std::thread;

pub fn together<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let beside = scope.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Has two threads work through `items`, each taking the next when it is free. One takes all if they are fewer than
/// `least`.
pub fn share_out<'i, T: Sync, R: Send, E: Send>(
    items: &'i [T],
    least: usize,
    work: impl Fn(&mut dyn Iterator<Item = &'i T>) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let rest = Mutex::new(items.iter());
    let take_turns = || work(&mut std::iter::from_fn(|| rest.lock().ok()?.next()));
    if items.len() < least {
        return Ok(vec![take_turns()?]);
    }
    let (first, second) = together(take_turns, take_turns);
    Ok(vec![first?, second?])
}
