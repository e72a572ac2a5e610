//! Which file of the base each file of a build continues, and whether its text changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::sources::{InBase, SourceRule};
use crate::tree::Tree;
use crate::{FileCoverage, Report, TextDigest, path};

/// A job that goes missing loses lines in every file, and their text would explain none of it.
const MAX_UNCHANGED_TEXTS: usize = 200;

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
        self.same_text(path, before.text, now.text) == Some(true) && before.is_covered_like(now)
    }

    /// The paths that the change adds or edits, each with what the base had of it. Empty if that is unknown.
    pub fn touched_paths(&self, was_measured: impl Fn(&str) -> bool) -> Vec<(&str, InBase)> {
        let (touched, removed): (Vec<&str>, Vec<&str>) = match (&self.tree_before, &self.tree_now, &self.changed) {
            (Some(before), Some(now), _) => (
                now.changed_since(before).collect(),
                before.changed_since(now).filter(|path| now.get(path).is_none()).collect(),
            ),
            (_, _, Some(changed)) => {
                changed.keys().map(String::as_str).partition(|path| changed[*path] != PathChange::Removed)
            }
            _ => return Vec::new(),
        };
        // No upload brings the text of a file that was never measured, so only its name or digest shows a rename.
        let removed = removed.into_iter().filter(|path| !was_measured(path));
        let names: HashSet<_> = removed.clone().map(path::file_name).collect();
        let digests: HashSet<_> = removed.filter_map(|path| self.tracked(Side::Before, path)).collect();
        let is_renamed = |path: &str| {
            names.contains(path::file_name(path))
                || self.tracked(Side::Now, path).is_some_and(|id| digests.contains(&id))
        };
        let in_base = |path: &str| match path {
            _ if was_measured(path) => InBase::Measured,
            _ if self.exists(Side::Before, path) || is_renamed(path) => InBase::Unmeasured,
            _ => InBase::Absent,
        };
        touched.into_iter().map(|path| (path, in_base(path))).collect()
    }

    /// The report's paths that end like several files of the commit, of which the change touches one that has no
    /// coverage under its own name. Such a path may be that file's.
    pub fn ambiguous_changes<'r>(&self, now: &'r Report) -> HashSet<&'r str> {
        let Some(tree) = &self.tree_now else { return HashSet::new() };
        let unplaced = now.files.iter().filter(|(path, file)| file.text.is_none() && tree.get(path).is_none());
        let mut unplaced: HashSet<_> =
            unplaced.map(|(path, _)| path.as_str()).filter(|path| !path::is_of_dependency(path)).collect();
        if unplaced.is_empty() {
            return unplaced;
        }
        let endings = |path| {
            let (name, longer) = (path::file_name(path), path::folder_and_name(path));
            std::iter::once(name).chain((longer != name).then_some(longer))
        };
        let touched = self.touched_paths(|_| false).into_iter().filter(|(path, _)| !now.files.contains_key(*path));
        let mut namesakes: HashMap<_, _> = touched.flat_map(|(path, _)| endings(path)).map(|it| (it, 0)).collect();
        for ending in tree.iter().flat_map(|(path, _)| endings(path)) {
            namesakes.entry(ending).and_modify(|files| *files += 1);
        }
        let is_shared = |ending| namesakes.get(ending).is_some_and(|&files| files > 1);
        unplaced.retain(|path| is_shared(path::folder_and_name(path::without_section(path))));
        unplaced
    }

    fn is_foreign(&self, side: Side, path: &str) -> bool {
        self.tree(side)
            .map_or_else(|| path.starts_with('/') || path.starts_with("../"), |tree| tree.get(path).is_none())
    }
}

/// How a file stands to one side's report and commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Measured,
    /// In the report, and in no commit of this repository.
    Foreign,
    /// In the commit, and not in the report.
    Unmeasured,
    /// The same, and a source file that the change adds or edits.
    UnreportedSource,
}

/// A file as one side has it.
#[derive(Clone, Debug)]
pub struct Version {
    pub side: Side,
    pub path: String,
    pub presence: Presence,
    pub digest: Option<TextDigest>,
    /// For the caller to fill in, where [`Pairing::wanted_texts`] asks.
    pub text: Option<Arc<[u8]>>,
    /// Empty if the file is in the commit but not in the report.
    pub(crate) coverage: FileCoverage,
}

impl Version {
    fn new(side: Side, path: &str, measured: Option<FileCoverage>, evidence: &Evidence) -> Self {
        let presence = if measured.is_some() { Presence::Measured } else { Presence::Unmeasured };
        let coverage = measured.unwrap_or_default();
        let digest = coverage.text.or(evidence.tracked(side, path));
        Self { side, path: path.to_owned(), presence, digest, text: None, coverage }
    }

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

impl Pair {
    /// For two versions with the same text.
    fn has_loss(&self) -> bool {
        let (before, now) = (&self.before.coverage, &self.now.coverage);
        now.lines().any(|line| line.hits == 0 && before.hits(line.number).is_some_and(|hits| hits > 0))
            || now.branching_lines().any(|line| now.branches_on(line).covered < before.branches_on(line).covered)
    }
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
                let measured = report.files.remove(&path);
                (measured.is_some() || evidence.exists(side, &path))
                    .then(|| Version::new(side, &path, measured, evidence))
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

    /// Marks the files that are in no commit. `now` is the whole report, with its settled files.
    pub fn mark_foreign_files(&mut self, now: &Report, evidence: &Evidence) {
        // If none of a report's paths is the repository's, they are misspelt, and excusing them would pass anything.
        if now.files.keys().all(|path| evidence.is_foreign(Side::Now, path)) {
            return;
        }
        let ambiguous = evidence.ambiguous_changes(now);
        let paired = self.pairs.iter_mut().flat_map(|pair| [&mut pair.before, &mut pair.now]);
        let versions = paired.chain(&mut self.added).chain(&mut self.deleted);
        for version in versions.filter(|version| !ambiguous.contains(version.path.as_str())) {
            if version.presence == Presence::Measured && evidence.is_foreign(version.side, &version.path) {
                version.presence = Presence::Foreign;
            }
        }
    }

    /// Adds the changed source files that `now`, the whole build's report, does not mention.
    pub fn add_unreported_sources(&mut self, now: &Report, evidence: &Evidence, settings: &Settings) {
        let measured_before =
            self.pairs.iter().enumerate().filter(|(_, pair)| pair.now.presence == Presence::Unmeasured);
        let dropped: HashMap<_, _> = measured_before.map(|(at, pair)| (pair.now.path.clone(), at)).collect();
        let deleted: HashSet<_> = self.deleted.iter().map(|version| version.path.clone()).collect();
        let mut touched = evidence.touched_paths(|path| dropped.contains_key(path) || deleted.contains(path));
        touched.retain(|(path, _)| !now.files.contains_key(*path) && settings.may_be_source(path));
        if touched.is_empty() {
            return;
        }
        let rule =
            SourceRule::new(settings, now.files.keys().chain(dropped.keys()).chain(&deleted).map(String::as_str));
        touched.retain(|(path, in_base)| rule.is_source(path, *in_base));
        for (path, _) in touched {
            let now = Version { presence: Presence::UnreportedSource, ..Version::new(Side::Now, path, None, evidence) };
            match dropped.get(path) {
                Some(&at) => self.pairs[at].now = now,
                None if evidence.exists(Side::Before, path) => {
                    let before = Version::new(Side::Before, path, None, evidence);
                    self.pairs.push(Pair { before, now, same_text: false });
                }
                None => self.added.push(now),
            }
        }
        self.pair_exact_renames();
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
        let (unchanged, edited): (Vec<_>, Vec<_>) = self.pairs.iter_mut().partition(|pair| pair.same_text);
        let mut wanted: Vec<_> = edited.into_iter().flat_map(|pair| [&mut pair.before, &mut pair.now]).collect();
        wanted.extend(&mut self.added);
        // Otherwise nothing can have been renamed or moved.
        if !wanted.is_empty() {
            wanted.extend(&mut self.deleted);
        }
        let with_losses = unchanged.into_iter().filter(|pair| pair.has_loss()).map(|pair| &mut pair.now);
        wanted.extend(with_losses.take(MAX_UNCHANGED_TEXTS));
        wanted
    }
}
