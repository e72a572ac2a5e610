//! Which file of the base each file of a build continues, and whether its text changed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::tree::Tree;
use crate::{FileCoverage, Report, TextDigest, path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Before,
    Now,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathChange {
    Added,
    Removed,
    Modified,
}

impl PathChange {
    /// For a path that was touched, from whether each side has it.
    pub fn between(in_before: bool, in_now: bool) -> Option<Self> {
        match (in_before, in_now) {
            (true, true) => Some(Self::Modified),
            (true, false) => Some(Self::Removed),
            (false, true) => Some(Self::Added),
            (false, false) => None,
        }
    }
}

/// What is known of the two commits besides their reports.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub tree_before: Option<Arc<Tree>>,
    pub tree_now: Option<Arc<Tree>>,
    /// Every path that differs between them, according to the forge. A rename is a removal and an addition.
    pub changed: Option<BTreeMap<String, PathChange>>,
}

impl Evidence {
    fn tree(&self, side: Side) -> Option<&Tree> {
        match side {
            Side::Before => self.tree_before.as_deref(),
            Side::Now => self.tree_now.as_deref(),
        }
    }

    fn tracked(&self, side: Side, path: &str) -> Option<TextDigest> {
        self.tree(side)?.get(path).map(TextDigest::Git)
    }

    /// Whether a file that one side's report lacks is known to have been in that side's commit.
    fn exists(&self, side: Side, path: &str) -> bool {
        let absent_if = if side == Side::Before { PathChange::Added } else { PathChange::Removed };
        match (self.tree(side), &self.changed) {
            (Some(tree), _) => tree.get(path).is_some(),
            (None, Some(changed)) => changed.get(path) != Some(&absent_if),
            (None, None) => false,
        }
    }

    /// Whether the text is the same on both sides, given the digests that the reports have. `None` if nothing tells.
    pub fn same_text(&self, path: &str, before: Option<TextDigest>, now: Option<TextDigest>) -> Option<bool> {
        let equal = |a: Option<TextDigest>, b: Option<TextDigest>| {
            a.zip(b).filter(|(a, b)| discriminant(a) == discriminant(b)).map(|(a, b)| a == b)
        };
        equal(before, now).or_else(|| {
            let (tracked_before, tracked_now) = (self.tracked(Side::Before, path), self.tracked(Side::Now, path));
            equal(tracked_before, tracked_now)
                .or_else(|| equal(before.or(tracked_before), now.or(tracked_now)))
                .or_else(|| self.changed.as_ref().map(|changed| !changed.contains_key(path)))
        })
    }

    /// Whether a file of the base is known to be gone.
    pub fn is_gone(&self, path: &str) -> bool {
        let was_tracked = self.tracked(Side::Before, path).is_some();
        let left_the_tree = was_tracked && self.tree_now.as_ref().is_some_and(|tree| tree.get(path).is_none());
        left_the_tree || self.changed.as_ref().is_some_and(|changed| changed.get(path) == Some(&PathChange::Removed))
    }

    /// Whether a file can be left out of the comparison, as nearly all can.
    pub fn is_settled(&self, path: &str, before: &FileCoverage, now: &FileCoverage) -> bool {
        fn alike<I: ExactSizeIterator, K: PartialEq>(a: I, b: I, state: impl Fn(I::Item) -> K) -> bool {
            a.len() == b.len() && a.zip(b).all(|(a, b)| state(a) == state(b))
        }
        alike(before.lines(), now.lines(), |line| (line.number, line.hits > 0))
            && alike(before.branches(), now.branches(), |branch| (branch.line, branch.hits > 0))
            && alike(before.functions(), now.functions(), |function| function.hits > 0)
            && self.same_text(path, before.text, now.text) == Some(true)
    }

    /// Added and edited files that look like the measured ones, are no tests, and are not in `report`.
    pub fn unreported_paths(&self, report: &Report) -> Vec<String> {
        let touched: Vec<&str> = match (&self.tree_before, &self.tree_now, &self.changed) {
            (Some(before), Some(now), _) => now.changed_since(before).collect(),
            (_, _, Some(changed)) => {
                changed.iter().filter(|(_, how)| **how != PathChange::Removed).map(|f| &**f.0).collect()
            }
            _ => return Vec::new(),
        };
        let unreported = touched.into_iter().filter(|path| !report.files.contains_key(*path));
        let measured =
            LazyCell::new(|| report.files.keys().filter_map(|path| path::extension(path)).collect::<HashSet<_>>());
        let is_source =
            |path: &&str| !is_test(path) && path::extension(path).is_some_and(|kind| measured.contains(kind));
        unreported.filter(is_source).map(str::to_owned).collect()
    }
}

fn is_test(path: &str) -> bool {
    path.split(['/', '.', '_', '-']).any(|word| matches!(word, "test" | "tests" | "spec" | "specs" | "conftest"))
}

/// A file as one side has it.
#[derive(Clone, Debug)]
pub struct Version {
    pub side: Side,
    pub path: String,
    pub digest: Option<TextDigest>,
    /// For the caller to fill in, where [`Pairing::wanted_texts`] asks.
    pub text: Option<Arc<[u8]>>,
    /// Empty if the file is in the commit but not in the report.
    pub(crate) coverage: FileCoverage,
}

impl Version {
    pub fn last_line(&self) -> u32 {
        self.coverage.last_line()
    }

    /// Whether this version's text is the one that `other`'s digest names.
    pub(super) fn has_text_of(&self, other: &Self) -> bool {
        let known = self.text.as_deref().zip(other.digest);
        known.is_some_and(|(text, digest)| digest.names(text))
    }
}

#[derive(Debug)]
pub(super) struct Pair {
    pub before: Version,
    pub now: Version,
    pub same_text: bool,
}

#[derive(Debug, Default)]
pub struct Pairing {
    pub(super) pairs: Vec<Pair>,
    pub(super) added: Vec<Version>,
    pub(super) deleted: Vec<Version>,
}

impl Pairing {
    /// The reports may leave out the files for which [`Evidence::is_settled`] holds, on both sides.
    pub fn new(mut before: Report, mut now: Report, evidence: &Evidence) -> Self {
        let mut pairing = Self::default();
        for path in before.files.keys().chain(now.files.keys()).cloned().collect::<BTreeSet<_>>() {
            let version = |side, report: &mut Report| {
                let coverage =
                    report.files.remove(&path).or_else(|| evidence.exists(side, &path).then(Default::default))?;
                Some(Version {
                    side,
                    path: path.clone(),
                    digest: coverage.text.or(evidence.tracked(side, &path)),
                    text: None,
                    coverage,
                })
            };
            match (version(Side::Before, &mut before), version(Side::Now, &mut now)) {
                (Some(before), Some(now)) => {
                    let same_text = evidence.same_text(&path, before.coverage.text, now.coverage.text) == Some(true);
                    pairing.pairs.push(Pair { before, now, same_text });
                }
                (before, now) => {
                    pairing.deleted.extend(before);
                    pairing.added.extend(now);
                }
            }
        }
        pairing.pair_exact_renames();
        pairing
    }

    fn pair_exact_renames(&mut self) {
        let mut by_digest: HashMap<Option<TextDigest>, Vec<Version>> = HashMap::new();
        for version in self.deleted.drain(..) {
            by_digest.entry(version.digest).or_default().push(version);
        }
        for now in std::mem::take(&mut self.added) {
            match by_digest.get_mut(&now.digest).filter(|twins| now.digest.is_some() && !twins.is_empty()) {
                Some(twins) => {
                    let namesake =
                        twins.iter().position(|twin| path::file_name(&twin.path) == path::file_name(&now.path));
                    self.pairs.push(Pair { before: twins.remove(namesake.unwrap_or(0)), now, same_text: true });
                }
                None => self.added.push(now),
            }
        }
        self.deleted = by_digest.into_values().flatten().collect();
        self.deleted.sort_by(|a, b| a.path.cmp(&b.path));
    }

    /// The versions whose text would help, most needed first. Their number follows the size of the change.
    pub fn wanted_texts(&mut self) -> Vec<&mut Version> {
        let edited = self.pairs.iter_mut().filter(|pair| !pair.same_text);
        let mut wanted: Vec<_> = edited.flat_map(|pair| [&mut pair.before, &mut pair.now]).collect();
        // Otherwise nothing can have been renamed or moved.
        if !wanted.is_empty() || (!self.added.is_empty() && !self.deleted.is_empty()) {
            wanted.extend(self.added.iter_mut().chain(&mut self.deleted));
        }
        wanted
    }
}
