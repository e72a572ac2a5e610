//! Files that were renamed and edited at once: as in git, those that are at least half the same.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::pairing::{Pair, Pairing, Version};
use crate::{path, text};

/// With more pairs than this, only files that kept their name are tried.
const MAX_PAIRS: usize = 250_000;
const MIN_PER_MILLE: usize = 500;

/// A text's lines as sorted (hash, bytes), and its size.
struct Fingerprint {
    lines: Vec<(u64, usize)>,
    bytes: usize,
}

impl Fingerprint {
    fn of(version: &Version) -> Option<Self> {
        let mut lines: Vec<_> =
            text::lines(version.text.as_deref()?).map(|line| (hash(line), line.len() + 1)).collect();
        lines.sort_unstable();
        Some(Self { bytes: lines.iter().map(|line| line.1).sum(), lines })
    }

    /// The bytes in common, per thousand of the larger text.
    fn likeness(&self, other: &Self) -> usize {
        let (smaller, larger) = (self.bytes.min(other.bytes), self.bytes.max(other.bytes));
        if smaller == 0 || smaller * 1000 < larger * MIN_PER_MILLE {
            return 0;
        }
        let (mut ours, mut theirs, mut common) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.lines.get(ours), other.lines.get(theirs)) {
            let order = a.cmp(b);
            common += if order == Ordering::Equal { a.1 } else { 0 };
            ours += usize::from(order != Ordering::Greater);
            theirs += usize::from(order != Ordering::Less);
        }
        common * 1000 / larger
    }
}

pub(super) fn hash(line: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(line)
}

impl Pairing {
    pub(super) fn pair_similar_files(&mut self) {
        if self.added.is_empty() || self.deleted.is_empty() {
            return;
        }
        let mut matches = self.likely_renames();
        matches.sort_by_key(|&(likeness, old, new)| (Reverse(likeness), old, new));
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for (_, old, new) in matches {
            if added[new].is_some()
                && let Some(before) = deleted[old].take()
                && let Some(now) = added[new].take()
            {
                self.pairs.push(Pair { before, now, same_text: false });
            }
        }
        self.deleted.extend(deleted.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }

    /// As (likeness, index in `deleted`, index in `added`).
    fn likely_renames(&self) -> Vec<(usize, usize, usize)> {
        let by_name = self.added.len().saturating_mul(self.deleted.len()) > MAX_PAIRS;
        let group = |version: &Version| if by_name { path::file_name(&version.path).to_owned() } else { String::new() };
        let mut sources: HashMap<String, Vec<_>> = HashMap::new();
        for (old, version) in self.deleted.iter().enumerate() {
            sources.entry(group(version)).or_default().extend(Fingerprint::of(version).map(|print| (old, print)));
        }
        let mut matches = Vec::new();
        let mut budget = MAX_PAIRS;
        for (new, version) in self.added.iter().enumerate() {
            let (Some(print), Some(sources)) = (Fingerprint::of(version), sources.get(&group(version))) else {
                continue;
            };
            let scored = sources.iter().take(budget).map(|(old, source)| (print.likeness(source), *old, new));
            matches.extend(scored.filter(|&(likeness, ..)| likeness >= MIN_PER_MILLE));
            budget = budget.saturating_sub(sources.len());
        }
        matches
    }
}
