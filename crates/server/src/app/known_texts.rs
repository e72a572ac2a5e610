//! The texts that the database has lately been seen to have. Each job of a build asks about nearly the same ones, and
//! so does the next commit.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use coverline_core::{GitBlobId, Time};
use coverline_store::cleaning::GRACE;
use coverline_store::texts::TextScope;

/// A text that was seen is safe from collection for [`GRACE`]. The other half is left to the upload that is told of it.
const LIFETIME: Duration = Duration::from_secs(GRACE.as_secs() / 2);
const MAX_TEXTS: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeSinceCleaning {
    pub scope: TextScope,
    /// A pass over the repository may condemn any text, so what was seen before it no longer counts.
    pub cleaned_at: Time,
}

#[derive(Default)]
pub struct KnownTexts(Mutex<Option<Generation>>);

/// All its texts are forgotten together.
struct Generation {
    begun: Instant,
    texts: HashMap<ScopeSinceCleaning, HashSet<GitBlobId>>,
    room: usize,
}

impl KnownTexts {
    /// In the same order.
    pub fn unknown(&self, scope: ScopeSinceCleaning, ids: &[GitBlobId], now: Instant) -> Vec<GitBlobId> {
        let current = self.current(now);
        let known = current.as_ref().and_then(|current| current.texts.get(&scope));
        ids.iter().copied().filter(|id| known.is_none_or(|known| !known.contains(id))).collect()
    }

    /// `seen` is a time from before the database was asked.
    pub fn add(&self, scope: ScopeSinceCleaning, ids: &[GitBlobId], seen: Instant) {
        if ids.is_empty() {
            return;
        }
        let mut current = self.current(seen);
        let current = current.get_or_insert_with(|| Generation { begun: seen, texts: HashMap::new(), room: MAX_TEXTS });
        current.begun = current.begun.min(seen);
        current.texts.entry(scope).or_default().extend(ids.iter().take(current.room));
        current.room = current.room.saturating_sub(ids.len());
    }

    fn current(&self, now: Instant) -> MutexGuard<'_, Option<Generation>> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|current| now.duration_since(current.begun) > LIFETIME || current.room == 0);
        current
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use coverline_core::{PullNumber, RepoId};

    use super::*;

    #[test]
    fn a_text_is_known_only_in_its_scope_and_only_while_it_cannot_have_been_collected() {
        let (known, start, cleaned_at) = (KnownTexts::default(), Instant::now(), Time::UNIX_EPOCH);
        let [early, late, never] = [b"a", b"b", b"c"].map(|text| GitBlobId::of(text));
        let scope = TextScope { repo: RepoId(1), unverified_in: PullNumber::parse("7") };
        let fork = ScopeSinceCleaning { scope, cleaned_at };
        known.add(fork, &[early], start);
        known.add(fork, &[late], start + LIFETIME);
        assert_eq!(known.unknown(fork, &[early, never, late], start + LIFETIME), [never]);
        for other in [
            ScopeSinceCleaning { scope: TextScope::verified(RepoId(1)), ..fork },
            ScopeSinceCleaning { scope: TextScope { repo: RepoId(2), ..scope }, ..fork },
            ScopeSinceCleaning { cleaned_at: cleaned_at + TimeDelta::seconds(1), ..fork },
        ] {
            assert_eq!(known.unknown(other, &[early], start), [early]);
        }
        assert_eq!(known.unknown(fork, &[early], start + LIFETIME + Duration::from_secs(1)), [early]);
    }
}
