//! Files that were renamed and edited at once: as in git, those that are at least half the same.
//!
//! Comparing every added file with every deleted one is quadratic. But two texts that are half the same share a line
//! in the rarer half of each, so only those lines are looked up, and most lead to one file.

use std::cmp::{Ordering, Reverse};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::pairing::{Pair, Pairing, Version};
use crate::{path, text};

/// The comparisons of one round, shared among the added files. It matters only where many files are mostly boilerplate.
const MAX_PAIRS: usize = 100_000;
/// Each added file gets this many, however many files there are.
const MIN_CANDIDATES: usize = 16;
const MAX_ROUNDS: usize = 3;
const MIN_PER_MILLE: usize = 500;

/// An added or deleted file whose text is known.
struct Fingerprint {
    /// In `added` or `deleted`.
    index: usize,
    /// Its path backwards and without the extension. A move or a change of language keeps the start of this.
    name: Vec<u8>,
    /// Each distinct line as (hash, bytes in all), sorted.
    lines: Vec<(u64, usize)>,
    bytes: usize,
}

impl Fingerprint {
    fn of((index, version): (usize, &Version)) -> Option<Self> {
        let mut all: Vec<_> = text::lines(version.text.as_deref()?).map(|line| (hash(line), line.len() + 1)).collect();
        all.sort_unstable();
        let lines: Vec<_> = all.chunk_by(PartialEq::eq).map(|same| (same[0].0, same[0].1 * same.len())).collect();
        let extension = path::extension(&version.path).map_or(0, |extension| extension.len() + 1);
        let name = version.path.bytes().rev().skip(extension).collect();
        Some(Self { index, name, bytes: lines.iter().map(|line| line.1).sum(), lines })
    }

    /// The bytes in common, per thousand of the larger text.
    fn likeness(&self, other: &Self) -> usize {
        let (smaller, larger) = (self.bytes.min(other.bytes), self.bytes.max(other.bytes));
        if smaller == 0 || smaller * 1000 < larger * MIN_PER_MILLE {
            return 0;
        }
        let (mut ours, mut theirs, mut common) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.lines.get(ours), other.lines.get(theirs)) {
            let order = a.0.cmp(&b.0);
            common += if order == Ordering::Equal { a.1.min(b.1) } else { 0 };
            ours += usize::from(order != Ordering::Greater);
            theirs += usize::from(order != Ordering::Less);
        }
        common * 1000 / larger
    }

    fn name_in_common(&self, other: &Self) -> usize {
        self.name.iter().zip(&other.name).take_while(|(ours, theirs)| ours == theirs).count()
    }
}

pub(super) fn hash(line: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(line)
}

/// For each line, how many deleted and how many added files have it.
struct Frequencies(HashMap<u64, [u32; 2]>);

impl Frequencies {
    fn of(sides: [&[Fingerprint]; 2]) -> Self {
        let mut counts: HashMap<_, [u32; 2]> = HashMap::new();
        for (side, files) in sides.into_iter().enumerate() {
            files.iter().flat_map(|file| &file.lines).for_each(|line| counts.entry(line.0).or_default()[side] += 1);
        }
        Self(counts)
    }

    /// Of the lines that make up the rarer half of the file, those that the other side has too. Rarest first.
    fn rarer_half(&self, file: &Fingerprint) -> Vec<u64> {
        let pairs = |hash| self.0.get(&hash).map_or(0, |&[old, new]| u64::from(old) * u64::from(new));
        let mut lines: Vec<_> = file.lines.iter().map(|&(hash, bytes)| (pairs(hash), hash, bytes)).collect();
        lines.sort_unstable();
        let mut passed = 0;
        let half = lines.into_iter().take_while(|&(.., bytes)| {
            passed += bytes;
            (passed - bytes) * 2 <= file.bytes
        });
        half.filter(|&(pairs, ..)| pairs > 0).map(|(_, hash, _)| hash).collect()
    }
}

#[derive(Default)]
struct Search {
    /// As (index in `deleted`, index in `added`), most alike first.
    matches: Vec<(usize, usize)>,
    /// The added files that were not compared with every file that they might continue.
    cut_short: HashSet<String>,
}

impl Pairing {
    /// An added file that could not be compared with all its possible sources loses its text, and so counts as unknown.
    pub(super) fn pair_similar_files(&mut self) {
        for round in 1..=MAX_ROUNDS {
            if self.added.is_empty() || self.deleted.is_empty() {
                return;
            }
            let Search { matches, cut_short } = self.search();
            self.pair(&matches);
            let mut undecided = self.added.iter_mut().filter(|version| cut_short.contains(&version.path)).peekable();
            if undecided.peek().is_none() || self.deleted.is_empty() {
                return;
            }
            if matches.is_empty() || round == MAX_ROUNDS {
                return undecided.for_each(|version| version.text = None);
            }
        }
    }

    fn pair(&mut self, matches: &[(usize, usize)]) {
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for &(old, new) in matches {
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

    fn search(&self) -> Search {
        let [mut deleted, added] = [&self.deleted, &self.added]
            .map(|versions| versions.iter().enumerate().filter_map(Fingerprint::of).collect::<Vec<_>>());
        deleted.sort_by(|a, b| a.name.cmp(&b.name));
        let frequencies = Frequencies::of([&deleted, &added]);
        let mut by_line: HashMap<u64, Vec<&Fingerprint>> = HashMap::new();
        for old in &deleted {
            frequencies.rarer_half(old).into_iter().for_each(|line| by_line.entry(line).or_default().push(old));
        }
        let allowance = MIN_CANDIDATES.max(MAX_PAIRS / added.len().max(1));
        let (mut search, mut ranked) = (Search::default(), Vec::new());
        for new in &added {
            let place = deleted.partition_point(|old| old.name < new.name);
            let closest_names = deleted.iter().skip(place.saturating_sub(1)).take(2);
            let by_content = frequencies.rarer_half(new).into_iter().filter_map(|line| by_line.get(&line)).flatten();
            let mut seen = HashSet::new();
            let mut candidates = closest_names.chain(by_content.copied()).filter(|old| seen.insert(old.index));
            let scored = candidates.by_ref().take(allowance).map(|old| (new.likeness(old), old));
            let alike = scored.filter(|&(likeness, _)| likeness >= MIN_PER_MILLE);
            ranked.extend(
                alike.map(|(likeness, old)| (Reverse((likeness, new.name_in_common(old))), old.index, new.index)),
            );
            if candidates.next().is_some() {
                search.cut_short.insert(self.added[new.index].path.clone());
            }
        }
        ranked.sort_unstable();
        search.matches = ranked.into_iter().map(|(_, old, new)| (old, new)).collect();
        search
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::Evidence;
    use crate::{FileCoverage, Report};

    /// Pairs files that are given as (path, text), with each word of the text on a line of its own.
    fn paired(before: Vec<(String, String)>, now: Vec<(String, String)>) -> Pairing {
        let report = |files: &[(String, String)]| -> Report {
            files.iter().map(|(path, _)| (path.clone(), FileCoverage::from_hits([Some(0)]))).collect()
        };
        let mut pairing = Pairing::new(report(&before), report(&now), &Evidence::default());
        let texts: HashMap<_, _> = before.into_iter().chain(now).collect();
        for version in pairing.added.iter_mut().chain(&mut pairing.deleted) {
            version.text = Some(texts[&version.path].replace(' ', "\n").into_bytes().into());
        }
        pairing.pair_similar_files();
        pairing
    }

    fn files(path: &str, text: &str) -> Vec<(String, String)> {
        let numbered = |template: &str, number: usize| template.replace('#', &format!("{number:04}"));
        (0..1000).map(|number| (numbered(path, number), numbered(text, number))).collect()
    }

    #[test]
    fn a_thousand_renamed_files_are_paired_by_content_or_else_by_name() {
        let digits = |version: &Version| version.path.replace(|c: char| !c.is_ascii_digit(), "");
        for (old, new, text) in [
            ("old#a.js", "new#b.ts", "{ one(#) two(#) }"),
            ("src/#/index.js", "lib/#/index.js", "the same boilerplate in all"),
            ("src/f#.js", "src/f#.ts", "the same boilerplate in all"),
        ] {
            let pairing = paired(files(old, &format!("require {text}")), files(new, &format!("import {text}")));
            assert_eq!(pairing.pairs.len(), 1000, "{old}");
            assert!(pairing.pairs.iter().all(|pair| digits(&pair.before) == digits(&pair.now)), "{old}");
        }
    }

    #[test]
    fn unrelated_files_are_new_unless_there_were_too_many_to_compare() {
        let unknown = |pairing: Pairing| pairing.added.iter().filter(|version| version.text.is_none()).count();
        assert_eq!(unknown(paired(files("old#", "{ a(#) b(#) }"), files("new#", "{ c(#) d(#) }"))), 0);
        // The header is over half of each new file, and in the rarer half of each old one, which is too long to match.
        let before = files("old#", &format!("header{}", " }".repeat(9)));
        let now = [files("new#", "header"), files("more#", "} x(#) y(#)"), files("most#", "} z(#) w(#)")].concat();
        assert_eq!(unknown(paired(before, now)), 1000);
    }
}
