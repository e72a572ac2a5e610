//! The sums over any set of changed files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cause, Excuse, FileChange, TextChange};
use crate::{Count, Totals};

/// A number of lines, and of the files that hold them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileCount {
    pub lines: u64,
    pub files: u64,
}

impl FileCount {
    pub(crate) fn add_file(&mut self, lines: u64) {
        self.lines += lines;
        self.files += u64::from(lines > 0);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Has every cause.
    pub causes: BTreeMap<Cause, u64>,
    /// A stored tally has the judge's counts.
    pub excuses: BTreeMap<Excuse, u64>,
    pub new: FileCount,
    pub lost: FileCount,
    /// Files whose lines have no causes, because a text is unknown.
    pub unknown_files: u64,
    pub uncovered_functions: u64,
    /// The totals of the files summed, on each side.
    pub before: Totals,
    pub now: Totals,
}

impl Tally {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileChange>) -> Self {
        let mut tally = Self {
            causes: Cause::ALL.map(|cause| (cause, 0)).into(),
            excuses: Excuse::ALL.map(|excuse| (excuse, 0)).into(),
            ..Self::default()
        };
        for file in files {
            tally.causes.iter_mut().for_each(|(cause, lines)| *lines += file.count(*cause));
            file.lines.iter().filter_map(|line| line.excuse).for_each(|e| *tally.excuses.entry(e).or_default() += 1);
            tally.new.add_file(file.count(Cause::NewCovered) + file.count(Cause::NewMissed));
            tally.lost.add_file(file.count(Cause::Lost));
            tally.unknown_files += u64::from(file.text == TextChange::Unknown);
            tally.uncovered_functions += file.uncovered_functions.len() as u64;
            tally.before += file.before;
            tally.now += file.now;
        }
        tally
    }

    pub fn cause(&self, cause: Cause) -> u64 {
        self.causes.get(&cause).copied().unwrap_or(0)
    }

    pub fn excuse(&self, excuse: Excuse) -> u64 {
        self.excuses.get(&excuse).copied().unwrap_or(0)
    }

    /// `None` if a changed file's text is unknown, since the figure would then be too low by an unknown amount.
    pub fn patch(&self) -> Option<Count> {
        (self.unknown_files == 0).then(|| Count::new(self.cause(Cause::NewCovered), self.new.lines))
    }

    /// The base's totals, given this build's, if these are all the files that differ.
    pub fn base_totals(&self, now: Totals) -> Totals {
        now + self.before - self.now
    }
}
