//! A diff, kept as the way from one text's line numbers to the other's.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};

use crate::text;

/// Lines of the base that were replaced by lines of this build. Numbers start at 1, and either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    pub before: Range<u32>,
    pub now: Range<u32>,
}

/// The default is a text that did not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineMap(Vec<Hunk>);

impl LineMap {
    /// As `git diff` would see it, ignoring line ends.
    pub fn between(before: &[u8], now: &[u8]) -> Self {
        let mut input = InternedInput::default();
        input.update_before(text::lines(before));
        input.update_after(text::lines(now));
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let from_one = |range: Range<u32>| range.start + 1..range.end + 1;
        Self(diff.hunks().map(|hunk| Hunk { before: from_one(hunk.before), now: from_one(hunk.after) }).collect())
    }

    /// No line of one side is in the other.
    pub(super) fn disjoint() -> Self {
        Self(vec![Hunk { before: 1..u32::MAX, now: 1..u32::MAX }])
    }

    pub fn hunks(&self) -> &[Hunk] {
        &self.0
    }

    /// `None` for a line that was added or edited.
    pub fn before_of(&self, now: u32) -> Option<u32> {
        self.follow(now, |hunk| (&hunk.now, &hunk.before))
    }

    /// `None` for a line that was removed or edited.
    pub fn now_of(&self, before: u32) -> Option<u32> {
        self.follow(before, |hunk| (&hunk.before, &hunk.now))
    }

    fn follow(&self, line: u32, sides: impl Fn(&Hunk) -> (&Range<u32>, &Range<u32>)) -> Option<u32> {
        let passed = self.0.partition_point(|hunk| sides(hunk).0.start <= line);
        match self.0[..passed].last().map(sides) {
            Some((from, to)) => to.end.checked_add(line.checked_sub(from.end)?),
            None => Some(line),
        }
    }
}
