//! Weighing the evidence for each path that the report's folders as a whole did not place.

use std::collections::{BTreeSet, HashMap, HashSet};

use coverline_core::FileCoverage;
use coverline_core::path::{extension, file_name, is_of_dependency};

use super::copies::{self, Originals};
use super::infer::{Inference, MAX_TIED, Outcome};
use super::text::{ends_in, is_absolute, parent, within, without_tail};
use super::texts::Texts;
use super::{narrow, respell};
use crate::Format;

/// The languages whose files need not be in the folder of their package.
const FREELY_PLACED: [&str; 4] = ["kt", "kts", "scala", "groovy"];

pub struct Leftover<'r> {
    /// Its index among the outcomes.
    pub at: usize,
    /// From the root, if that is known.
    pub path: String,
    pub coverage: &'r FileCoverage,
}

pub struct Leftovers<'r, 'a> {
    pub inference: &'r Inference<'r, 'a>,
    pub texts: &'r Texts,
}

impl<'a> Leftovers<'_, 'a> {
    /// The strongest evidence goes first, and each rule sees only what is still missing.
    pub fn settle(&self, mut open: Vec<Leftover>, outcomes: &mut [Outcome<'a>]) {
        let rules = [Self::by_length, Self::by_real_path, Self::as_copies, Self::by_package, Self::in_moved_folders];
        for rule in rules {
            rule(self, &open, outcomes);
            open.retain(|leftover| matches!(outcomes[leftover.at], Outcome::Missing(_)));
        }
    }

    /// A tie goes to the only file that has all the measured lines.
    fn by_length(&self, open: &[Leftover], outcomes: &mut [Outcome<'a>]) {
        for leftover in open {
            if let Outcome::Ambiguous(files) = &outcomes[leftover.at]
                && let Some(outcome) = Outcome::among(self.fitting(files.clone(), leftover))
            {
                outcomes[leftover.at] = outcome;
            }
        }
    }

    /// The path leads to a file through a symlink, or once a doubled folder is dropped.
    fn by_real_path(&self, open: &[Leftover], outcomes: &mut [Outcome<'a>]) {
        for Leftover { at, path, .. } in open.iter().filter(|leftover| !is_absolute(&leftover.path)) {
            let mut paths = self.texts.real_path(path).into_iter().chain(respell::undoubled(path));
            if let Some(file) = paths.find_map(|path| self.inference.files.get(&path)) {
                outcomes[*at] = Outcome::Found(file);
            }
        }
    }

    fn as_copies(&self, open: &[Leftover], outcomes: &mut [Outcome<'a>]) {
        let originals = |leftover| Some((leftover, copies::originals(Leftover::path(leftover), self.inference.files)?));
        let copies: Vec<_> = open.iter().filter_map(originals).collect();
        let revealed = self.inference.revealed_folders(copies.iter().map(|(_, originals)| originals.ending));
        // For each package, how many of its files have an original, and how many it has.
        let mut agreement: HashMap<&str, (usize, usize)> = HashMap::new();
        for (_, originals) in &copies {
            let (agreeing, all) = agreement.entry(originals.package()).or_default();
            (*agreeing, *all) = (*agreeing + usize::from(!originals.files.is_empty()), *all + 1);
        }
        for (leftover, originals) in copies {
            let (package, Originals { ending, files, is_installed }) = (originals.package(), originals);
            let mut files = self.fitting(files, leftover);
            if files.len() <= MAX_TIED {
                let (agreeing, all) = agreement[package];
                let is_projects = |file: &str| {
                    2 * agreeing >= all
                        && copies::may_install(without_tail(file, ending), package, agreeing, self.inference.files)
                };
                files.retain(|file| {
                    !is_installed || self.texts.are_equal(&leftover.path, file).unwrap_or_else(|| is_projects(file))
                });
                self.inference.place.prefer_near(&mut files);
                narrow(&mut files, |file| revealed.contains(without_tail(file, ending)));
                narrow(&mut files, |file| self.inference.place.homes().any(|home| home == without_tail(file, ending)));
            }
            outcomes[leftover.at].combine(Outcome::among(files).unwrap_or(Outcome::Missing(None)));
        }
    }

    /// Reports of the JVM name a file by its package, which its folders may spell in part or not at all.
    fn by_package(&self, open: &[Leftover], outcomes: &mut [Outcome<'a>]) {
        let taken = found_files(outcomes);
        let named_by_package = |leftover: &&Leftover| match self.inference.format {
            Format::Jacoco => true,
            Format::Cobertura => extension(&leftover.path).is_some_and(|kind| FREELY_PLACED.contains(&kind)),
            _ => false,
        };
        let open = open.iter().filter(named_by_package);
        let choices: Vec<_> = open.map(|leftover| (leftover, self.in_package(leftover, &taken))).collect();
        let certain = choices.iter().filter(|(_, files)| files.len() == 1);
        let neighbours: BTreeSet<_> =
            certain.map(|(leftover, files)| (parent(&leftover.path), parent(files[0]))).collect();
        let mut claims: HashMap<&str, Vec<&Leftover>> = HashMap::new();
        for (leftover, mut files) in choices {
            if files.len() <= MAX_TIED {
                narrow(&mut files, |file| neighbours.contains(&(parent(&leftover.path), parent(file))));
            }
            match Outcome::among(files) {
                Some(Outcome::Found(file)) => claims.entry(file).or_default().push(leftover),
                Some(tie) => outcomes[leftover.at] = tie,
                None => {}
            }
        }
        // A file is in one package, so two paths cannot both be it.
        for (file, mut claimants) in claims {
            narrow(&mut claimants, |leftover| shared_folders(&leftover.path, file));
            if let [only] = claimants[..] {
                outcomes[only.at] = Outcome::Found(file);
            }
        }
    }

    fn in_package(&self, leftover: &Leftover, taken: &HashSet<&str>) -> Vec<&'a str> {
        let Leftover { path, .. } = leftover;
        let listing = self.inference.files;
        let mut files: Vec<&str> = listing.ending_with(file_name(path)).take(MAX_TIED + 1).collect();
        if let Some((_, ending)) = listing.longest_ending(path).filter(|_| files.len() > MAX_TIED) {
            files = listing.ending_with(ending).take(MAX_TIED + 1).collect();
        }
        if files.len() > MAX_TIED {
            return files;
        }
        let declared = |file: &str| self.texts.outline(file)?.package;
        let is_java = extension(path) == Some("java");
        files.retain(|file| {
            let may_be_in_package = match declared(file) {
                // Scala declares a package in several steps.
                Some(package) => within(path, &package).is_some(),
                None => !is_java || shared_folders(path, file) == path.matches('/').count(),
            };
            !taken.contains(file) && may_be_in_package && self.texts.fits(file, leftover.coverage)
        });
        narrow(&mut files, |file| declared(file).map(|package| package.len()));
        self.inference.place.prefer_near(&mut files);
        narrow(&mut files, |file| (ends_in(&parent(file).replace('.', "/"), parent(path)), shared_folders(path, file)));
        files
    }

    /// An untracked folder such as `build/lib` holds copies if their texts say so or, once they are gone, if most of
    /// its paths end like files of one tracked folder that nothing else measures.
    fn in_moved_folders(&self, open: &[Leftover], outcomes: &mut [Outcome<'a>]) {
        let (listing, taken) = (self.inference.files, found_files(outcomes));
        let mut moves: HashMap<(&str, &str), Vec<(usize, &'a str)>> = HashMap::new();
        for leftover in open.iter().filter(|leftover| !is_absolute(&leftover.path) && !is_of_dependency(&leftover.path))
        {
            let Some((from, ending)) = listing.longest_ending(&leftover.path) else { continue };
            if !ending.contains('/') || listing.has_folder(from) || copies::holds_copies(from) {
                continue;
            }
            let [file] = self.fitting(listing.ending_with(ending).take(MAX_TIED + 1).collect(), leftover)[..] else {
                continue;
            };
            match (self.texts.outline(&leftover.path), self.texts.outline(file)) {
                (Some(_), Some(_)) => outcomes[leftover.at] = Outcome::Found(file),
                (None, Some(_)) if !taken.contains(file) => {
                    moves.entry((from, without_tail(file, ending))).or_default().push((leftover.at, file));
                }
                _ => {}
            }
        }
        let mut paths: Vec<&str> = open.iter().map(Leftover::path).collect();
        paths.sort_unstable();
        for ((from, _), files) in moves {
            let start = format!("{from}/");
            let below = &paths[paths.partition_point(|path| *path < start.as_str())..];
            if files.len() > 1 && 2 * files.len() > below.partition_point(|path| path.starts_with(&start)) {
                files.into_iter().for_each(|(at, file)| outcomes[at] = Outcome::Found(file));
            }
        }
    }

    /// The files that have all the measured lines and, if the measured file itself is on disk, its text.
    fn fitting(&self, mut files: Vec<&'a str>, leftover: &Leftover) -> Vec<&'a str> {
        if files.len() <= MAX_TIED {
            let is_untracked = self.inference.files.get(&leftover.path).is_none();
            let differs = |file| is_untracked && self.texts.are_equal(&leftover.path, file) == Some(false);
            files.retain(|file| self.texts.fits(file, leftover.coverage) && !differs(file));
        }
        files
    }
}

impl Leftover<'_> {
    fn path(&self) -> &str {
        &self.path
    }
}

fn found_files<'a>(outcomes: &[Outcome<'a>]) -> HashSet<&'a str> {
    outcomes.iter().filter_map(|outcome| if let Outcome::Found(file) = outcome { Some(*file) } else { None }).collect()
}

/// How many parts of a path's package the file's folders have, be they nested or joined by dots or dashes.
fn shared_folders(path: &str, file: &str) -> usize {
    let words: HashSet<&str> = parent(file).split(['/', '.', '-']).collect();
    parent(path).split('/').filter(|part| !part.is_empty() && words.contains(part)).count()
}
