//! Which lines have lately gone back and forth between covered and missed while their file stayed the same.
//!
//! Each build extends its base's record, so learning from twenty builds costs one blob.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cause, Excuse, FileChange, TextChange};
use crate::blob::{Blob, DecodeError, Kind};

/// The steps between a build and the 19 before it.
const STEPS: u32 = 19;
const FLAKY_FLIPS: u32 = 3;

/// One line's record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineFlips {
    /// Bit `n` is set if the line flipped `n` builds ago.
    flipped: u32,
    covered: bool,
}

impl LineFlips {
    pub fn count(self) -> u32 {
        self.flipped.count_ones()
    }

    pub fn is_flaky(self) -> bool {
        self.count() >= FLAKY_FLIPS
    }

    /// Whether it was covered in each build since just before its oldest flip, oldest first.
    pub fn history(self) -> Vec<bool> {
        let covered_at = |ago: u32| self.covered ^ ((self.flipped & ((1 << ago) - 1)).count_ones() % 2 == 1);
        (0..=STEPS.min(u32::BITS - self.flipped.leading_zeros())).rev().map(covered_at).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flips(BTreeMap<String, BTreeMap<u32, LineFlips>>);

impl Flips {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_flaky(&self, path: &str, line: u32) -> bool {
        self.0.get(path).and_then(|lines| lines.get(&line)).is_some_and(|flips| flips.is_flaky())
    }

    pub fn flaky_lines(&self) -> impl Iterator<Item = (&str, u32, LineFlips)> {
        let lines =
            self.0.iter().flat_map(|(path, lines)| lines.iter().map(move |(line, flips)| (&**path, *line, *flips)));
        lines.filter(|(.., flips)| flips.is_flaky())
    }

    /// The record of a build that differs by `changes` from the one that has this record.
    pub fn after(mut self, changes: &[FileChange]) -> Self {
        for flips in self.0.values_mut().flat_map(BTreeMap::values_mut) {
            flips.flipped = (flips.flipped << 1) & ((1 << STEPS) - 1);
        }
        for file in changes {
            let mut lines = self.0.remove(file.base_path()).unwrap_or_default();
            if file.text != TextChange::Unchanged {
                continue;
            }
            let flipped = file.lines.iter().filter(|line| matches!(line.cause, Cause::Lost | Cause::Gained));
            for line in flipped.filter(|line| line.excuse != Some(Excuse::Absent)) {
                let flips = lines.entry(line.number).or_default();
                let covered = line.cause == Cause::Gained;
                // A flag that comes back after an absence restores the line; the line itself never flipped.
                if flips.flipped == 0 || flips.covered != covered {
                    *flips = LineFlips { flipped: flips.flipped | 1, covered };
                }
            }
            self.0.insert(file.path.clone(), lines);
        }
        self.0.retain(|_, lines| {
            lines.retain(|_, flips| flips.flipped != 0);
            !lines.is_empty()
        });
        self
    }

    pub fn encode(&self) -> Blob {
        Blob::encode(Kind::Flips, self)
    }

    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        blob.decode(Kind::Flips)
    }
}
