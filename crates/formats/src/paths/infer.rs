//! Working out which folders of the machine that wrote a report are which folders of the repository.
//!
//! One path proves little: `/usr/include/x/config.h` ends like the repository's `config.h`. So the paths of a report
//! vote on mappings, the best one takes every path in its folder, and later ones need better evidence.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use coverline_core::path::{file_name, is_of_dependency};

use super::listing::Listing;
use super::place::Place;
use super::text::{cuts, is_absolute, join, within, without_tail};
use super::{copies, narrow};
use crate::Format;

const MAX_VOTERS: usize = 500;
/// Of the files that end like a path, how many it votes for.
const MAX_CANDIDATES: usize = 16;
/// Of the files that end like a path, how many are weighed against each other.
const MAX_RIVALS: usize = 4096;
/// A merged report has one for each machine.
const MAX_MAPPINGS: usize = 32;

/// A tie among more files than this is not worth reading their texts for.
pub const MAX_TIED: usize = 32;

pub enum Outcome<'a> {
    Found(&'a str),
    /// The files that it could be: at least two, and at most one more than [`MAX_TIED`].
    Ambiguous(Vec<&'a str>),
    /// With its path from the root, if that is known.
    Missing(Option<String>),
}

impl<'a> Outcome<'a> {
    /// `None` if there is no file.
    pub fn among(mut files: Vec<&'a str>) -> Option<Self> {
        files.truncate(MAX_TIED + 1);
        files.shrink_to_fit();
        match files[..] {
            [] => None,
            [only] => Some(Self::Found(only)),
            _ => Some(Self::Ambiguous(files)),
        }
    }

    /// The files that the path may be.
    pub fn files(&self) -> &[&'a str] {
        match self {
            Self::Found(file) => std::slice::from_ref(file),
            Self::Ambiguous(files) => files,
            Self::Missing(_) => &[],
        }
    }

    /// Takes in what another spelling of the same path led to.
    pub fn combine(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Found(first), Self::Found(second)) if *first != second => {
                *self = Self::Ambiguous(vec![first, second]);
            }
            (Self::Ambiguous(files), Self::Found(file)) if files.len() <= MAX_TIED && !files.contains(&file) => {
                files.push(file);
            }
            (Self::Missing(None), other) | (Self::Missing(_), other @ (Self::Found(_) | Self::Ambiguous(_))) => {
                *self = other;
            }
            _ => {}
        }
    }
}

/// The report's folder `from` is the repository's folder `to`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mapping<'p> {
    from: &'p str,
    to: &'p str,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Support {
    votes: usize,
    /// The most parts that a path and its file have in common.
    common_parts: usize,
}

pub struct Inference<'r, 'a> {
    pub files: &'r Listing<'a>,
    pub place: &'r Place<'r>,
    pub format: Format,
    pub has_backslashes: bool,
}

impl<'r, 'a> Inference<'r, 'a> {
    /// `known_root` is the checkout's folder, if other paths of the report were found there.
    pub fn locate(&self, paths: &[&str], known_root: Option<&str>) -> Vec<Outcome<'a>> {
        let mut outcomes: Vec<Outcome> = paths.iter().map(|_| Outcome::Missing(None)).collect();
        let mut open: Vec<(usize, &str)> = paths.iter().copied().enumerate().collect();
        let mut accepted: Vec<(&str, Option<Support>)> = known_root.map(|root| (root, None)).into_iter().collect();
        while accepted.len() < MAX_MAPPINGS {
            let voters: Vec<&str> = open.iter().step_by(open.len() / MAX_VOTERS + 1).map(|(_, path)| *path).collect();
            let mut ranked = self.ranked_mappings(&voters).into_iter();
            let best = ranked.find(|(mapping, support)| {
                is_credible(*mapping, *support, &voters, &accepted)
                    || (known_root.is_none() && accepted.first().is_some_and(|(root, _)| self.holds(*mapping, root)))
            });
            let Some((mapping, support)) = best else { break };
            let mut taken = Vec::new();
            open.retain(|&(at, path)| within(path, mapping.from).map(|rest| taken.push((at, rest))).is_none());
            let is_home = self.place.homes().any(|home| home == mapping.to);
            let revealed = (!is_home).then(|| self.revealed_folders(taken.iter().map(|(_, rest)| *rest)));
            for (at, rest) in taken {
                outcomes[at] = match &revealed {
                    None => self.in_home(mapping, rest),
                    Some(revealed) => self.by_ending(rest, revealed),
                };
            }
            accepted.push((mapping.from, Some(support)));
        }
        outcomes
    }

    /// Whether the mapping makes a tracked folder of `root`. A path with a doubled folder suggests a root that deep.
    fn holds(&self, Mapping { from, to }: Mapping, root: &str) -> bool {
        within(root, from).is_some_and(|folder| self.files.has_folder(&join(to, folder)))
    }

    fn ranked_mappings<'p>(&'p self, voters: &[&'p str]) -> Vec<(Mapping<'p>, Support)> {
        let tally = |candidates: &dyn Fn(&'p str) -> BTreeMap<Mapping<'p>, usize>| {
            let mut tally: BTreeMap<Mapping, Support> = BTreeMap::new();
            for (mapping, parts) in voters.iter().flat_map(|path| candidates(path)) {
                let support = tally.entry(mapping).or_default();
                *support = Support { votes: support.votes + 1, common_parts: support.common_parts.max(parts) };
            }
            tally
        };
        let mut votes = tally(&|path| self.mappings_into_homes(path).collect());
        // When the paths are simply relative to a home, as most are, there is no need to index the files.
        if !votes.iter().any(|(mapping, support)| mapping.from.is_empty() && support.votes == voters.len()) {
            votes = tally(&|path| self.mappings_into_homes(path).chain(self.mappings_by_ending(path)).collect());
        }
        let mut ranked: Vec<_> = votes.into_iter().filter(|(mapping, _)| may_be_checkout(mapping.from)).collect();
        ranked.sort_by_cached_key(|(mapping, support)| {
            let home = self.place.homes().position(|home| home == mapping.to);
            // A tool that ran in a package and left its report there most likely names that package's files.
            let weight = if mapping.from.is_empty() && home > Some(0) { 2 } else { 1 };
            Reverse((weight * support.votes, support.common_parts, home))
        });
        ranked
    }

    /// With the number of parts that each has in common with the path.
    fn mappings_into_homes<'p>(&'p self, path: &'p str) -> impl Iterator<Item = (Mapping<'p>, usize)> {
        self.place.homes().filter_map(move |to| {
            let (from, rest) = cuts(path).find(|(_, rest)| self.files.get(&join(to, rest)).is_some())?;
            Some((Mapping { from, to }, rest.split('/').count()))
        })
    }

    fn mappings_by_ending<'p>(&'p self, path: &'p str) -> impl Iterator<Item = (Mapping<'p>, usize)> {
        let longest = self.files.longest_ending(path);
        // `dist/a.js` is not `src/a.js`, but `../a.js` may be in any folder, and so may a Go module.
        let may_move =
            |from: &str| from.is_empty() || is_absolute(from) || from.starts_with("..") || self.format == Format::Go;
        longest.filter(|(from, _)| may_move(from)).into_iter().flat_map(|(from, rest)| {
            let files = self.files.ending_with(rest).take(MAX_CANDIDATES);
            files.map(move |file| (Mapping { from, to: without_tail(file, rest) }, rest.split('/').count()))
        })
    }

    fn in_home(&self, Mapping { from, to }: Mapping, rest: &str) -> Outcome<'a> {
        let path = join(to, rest);
        match self.files.get(&path) {
            Some(file) => Outcome::Found(file),
            // A report at the root may have been joined from those of several packages.
            None if from.is_empty() && to.is_empty() && rest.contains('/') => {
                match self.by_ending(rest, &BTreeSet::new()) {
                    Outcome::Missing(_) => Outcome::Missing(Some(path)),
                    outcome => outcome,
                }
            }
            None => Outcome::Missing(Some(path)),
        }
    }

    /// The folders of the paths that only one file ends with.
    pub fn revealed_folders<'p>(&self, paths: impl Iterator<Item = &'p str>) -> BTreeSet<&'a str> {
        paths.filter_map(|rest| self.only_folder(rest)).collect()
    }

    /// The folder from which `rest` leads to a file, if there is just one.
    pub fn only_folder(&self, rest: &str) -> Option<&'a str> {
        let mut files = self.files.ending_with(rest);
        files.next().filter(|_| files.next().is_none()).map(|only| without_tail(only, rest))
    }

    /// Of several files, those near the report are preferred, then those beside the report's other files.
    fn by_ending(&self, rest: &str, revealed: &BTreeSet<&str>) -> Outcome<'a> {
        let mut files: Vec<&str> = self.files.ending_with(rest).take(MAX_RIVALS + 1).collect();
        if (2..=MAX_RIVALS).contains(&files.len()) {
            self.place.prefer_near(&mut files);
            narrow(&mut files, |file| revealed.contains(without_tail(file, rest)));
            narrow(&mut files, |file| self.place.names(without_tail(file, rest)));
        }
        let from_root = || revealed.first().filter(|_| revealed.len() == 1).map(|only| join(only, rest));
        Outcome::among(files).unwrap_or_else(|| Outcome::Missing(from_root()))
    }
}

fn may_be_checkout(folder: &str) -> bool {
    !is_of_dependency(folder) && !copies::holds_copies(folder)
}

/// Once a report has shown its root, another folder is more likely a library's than a second checkout.
fn is_credible(mapping: Mapping, support: Support, voters: &[&str], accepted: &[(&str, Option<Support>)]) -> bool {
    let Some(&(root, root_support)) = accepted.first() else { return true };
    let holds_mostly_our_files =
        || 2 * support.votes > voters.iter().filter(|path| within(path, mapping.from).is_some()).count();
    let is_whole_path = mapping.to.is_empty() && support.common_parts > 1;
    mapping.from.is_empty()
        || root_support == Some(support)
        || (root.is_empty() && is_whole_path)
        || (!root.is_empty() && file_name(root) == file_name(mapping.from))
        || (support.votes > 1 && holds_mostly_our_files())
}
