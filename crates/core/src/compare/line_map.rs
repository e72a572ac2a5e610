//! A diff, kept as the way from one text's line numbers to the other's.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Token};
use serde::{Deserialize, Serialize};

use crate::text;

/// For each frequent line, the diff library looks back as far as the last rare one. That is quadratic in a table of a
/// few distinct lines, so past this many steps the texts get a rare line of our own every [`MARKER_SPACING`] lines.
const MAX_LOOK_BACK: usize = 20_000_000;
const MARKER_SPACING: usize = 1024;
/// A line is rare if the other text has it, and at most this often. The library's own limit is higher for long texts.
const MAX_RARE: usize = 16;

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
        input.reserve(text::line_count(before) as u32, text::line_count(now) as u32);
        input.update_before(text::lines(before));
        input.update_after(text::lines(now));
        let (skipped, before, now) = differing(&input.before, &input.after);
        let distinct = input.interner.num_tokens();
        if look_back(before, now, distinct) + look_back(now, before, distinct) > MAX_LOOK_BACK {
            return Self::with_markers(skipped, before, now, distinct);
        }
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let from_one = |range: Range<u32>| range.start + 1..range.end + 1;
        Self(diff.hunks().map(|hunk| Hunk { before: from_one(hunk.before), now: from_one(hunk.after) }).collect())
    }

    /// `before` and `now` each follow `skipped` equal lines.
    fn with_markers(skipped: usize, before: &[Token], now: &[Token], distinct: u32) -> Self {
        // Each side starts with one of the other's markers, which makes those rare lines and not absent ones.
        let marked = |lines: &[Token], marker, others| -> Vec<Token> {
            let spaced = lines.chunks(MARKER_SPACING).flat_map(|chunk| chunk.iter().copied().chain([marker]));
            [others].into_iter().chain(spaced).collect()
        };
        let (first, second) = (Token(distinct), Token(distinct + 1));
        let (old, new) = (marked(before, first, second), marked(now, second, first));
        let mut diff = Diff::default();
        diff.compute_with(Algorithm::Myers, &old, &new, distinct + 2);
        let kept = |tokens: &[Token], is_changed: &dyn Fn(u32) -> bool| -> Vec<u32> {
            let lines = (0..).zip(tokens).filter(|(_, token)| token.0 < distinct).map(|(at, _)| is_changed(at));
            // One more kept line, past the end, closes the last hunk.
            let numbered = lines.chain([false]).zip((1..).skip(skipped));
            numbered.filter(|(changed, _)| !changed).map(|(_, number)| number).collect()
        };
        let pairs = kept(&old, &|at| diff.is_removed(at)).into_iter().zip(kept(&new, &|at| diff.is_added(at)));
        let start = u32::try_from(skipped + 1).unwrap_or(u32::MAX);
        let gaps = pairs.scan((start, start), |next, (old, new)| {
            let (from_old, from_new) = std::mem::replace(next, (old + 1, new + 1));
            Some(Hunk { before: from_old..old, now: from_new..new })
        });
        Self(gaps.filter(|hunk| !hunk.before.is_empty() || !hunk.now.is_empty()).collect())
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

    /// Whether any of this build's `lines` is new, or something was removed from among them.
    pub fn touches(&self, lines: &Range<u32>) -> bool {
        let next = self.0.partition_point(|hunk| hunk.now.end <= lines.start);
        self.0.get(next).is_some_and(|hunk| hunk.now.start < lines.end)
    }

    /// The base's lines that became `lines`. A hunk that holds either end counts whole.
    pub fn range_before(&self, lines: &Range<u32>) -> Range<u32> {
        let holding = |line| self.0.get(self.0.partition_point(|hunk| hunk.now.end <= line)).map(|hunk| &hunk.before);
        let last = lines.end.saturating_sub(1);
        let start = self.before_of(lines.start).or_else(|| Some(holding(lines.start)?.start));
        let end = self.before_of(last).map(|line| line.saturating_add(1)).or_else(|| Some(holding(last)?.end));
        start.unwrap_or(0)..end.unwrap_or(0)
    }

    fn follow(&self, line: u32, sides: impl Fn(&Hunk) -> (&Range<u32>, &Range<u32>)) -> Option<u32> {
        let passed = self.0.partition_point(|hunk| sides(hunk).0.start <= line);
        match self.0[..passed].last().map(sides) {
            Some((from, to)) => to.end.checked_add(line.checked_sub(from.end)?),
            None => Some(line),
        }
    }
}

/// How many equal lines the texts start with, and what is left of each without those and the equal lines at the end.
fn differing<'a>(before: &'a [Token], now: &'a [Token]) -> (usize, &'a [Token], &'a [Token]) {
    let start = before.iter().zip(now).take_while(|(old, new)| old == new).count();
    let (before, now) = (&before[start..], &now[start..]);
    let end = before.iter().rev().zip(now.iter().rev()).take_while(|(old, new)| old == new).count();
    (start, &before[..before.len() - end], &now[..now.len() - end])
}

/// An upper bound on the library's steps for `lines`. See [`MAX_LOOK_BACK`].
fn look_back(lines: &[Token], other: &[Token], distinct: u32) -> usize {
    let mut in_other = vec![0; distinct as usize];
    other.iter().for_each(|token| in_other[token.0 as usize] += 1);
    let (mut since_rare, mut steps) = (0, 0);
    for count in lines.iter().map(|token| in_other[token.0 as usize]) {
        since_rare = if (1..=MAX_RARE).contains(&count) { 0 } else { since_rare + 1 };
        steps += if count > MAX_RARE { since_rare } else { 0 };
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eight distinct lines, in an order that `seed` decides.
    fn table(lines: usize, seed: u64) -> Vec<String> {
        let states = std::iter::successors(Some(seed), |state| {
            Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1))
        });
        states.skip(1).take(lines).map(|state| format!("{},\n", state >> 61)).collect()
    }

    fn between(before: &[String], now: &[String]) -> LineMap {
        LineMap::between(before.concat().as_bytes(), now.concat().as_bytes())
    }

    #[test]
    fn a_long_table_of_few_distinct_lines_shows_just_its_edits() {
        let before = table(20_000, 1);
        let mut now = before.clone();
        now[19_989] = "edited\n".to_owned();
        now.insert(10, "added\n".to_owned());
        let expected = [Hunk { before: 11..11, now: 11..12 }, Hunk { before: 19_990..19_991, now: 19_991..19_992 }];
        assert_eq!(between(&before, &now).hunks(), expected);
    }

    #[test]
    fn a_range_is_followed_back_through_the_edits_in_and_around_it() {
        let map = LineMap::between(b"a\nb\ncut\nc\nd\nold\n", b"new\na\nb\nc\nd\nx\ny\n");
        let followed = [1..2, 2..4, 3..5, 4..6, 5..8].map(|lines| (map.touches(&lines), map.range_before(&lines)));
        assert_eq!(followed, [(true, 1..1), (false, 1..3), (true, 2..5), (false, 4..6), (true, 5..7)]);
    }

    #[test]
    fn a_shuffled_table_keeps_only_equal_lines() {
        let (before, now) = (table(10_000, 1), table(9000, 2));
        let map = between(&before, &now);
        let kept: Vec<_> = (1..=9000).filter_map(|line| Some((map.before_of(line)?, line))).collect();
        assert!(kept.len() > 3000 && kept.is_sorted_by(|a, b| a.0 < b.0));
        assert!(kept.iter().all(|&(old, new)| before[old as usize - 1] == now[new as usize - 1]));
    }
}
