//! A file's lines or branches in memory. Counts have 64 bits but hardly ever need more than 32, so the upper halves
//! are kept apart, which saves a quarter of the room.

use std::fmt::Debug;
use std::ops::Range;

use crate::Count;

/// Something that is counted.
pub(crate) trait Record: Copy {
    type Key: Copy + Debug + Ord;

    fn new(key: Self::Key, hits: u64) -> Self;
    fn key(&self) -> Self::Key;
    fn hits(&self) -> u64;
    fn line(key: Self::Key) -> u32;

    fn absorb(&mut self, other: &Self) {
        *self = Self::new(self.key(), self.hits().saturating_add(other.hits()));
    }
}

/// In order of key, and free of repeats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HitList<R: Record> {
    low: Box<[(R::Key, u32)]>,
    /// Up to the last one that is not zero.
    high: Box<[u32]>,
}

impl<R: Record> Default for HitList<R> {
    fn default() -> Self {
        Self { low: Box::default(), high: Box::default() }
    }
}

impl<R: Record> FromIterator<R> for HitList<R> {
    fn from_iter<I: IntoIterator<Item = R>>(records: I) -> Self {
        let mut high = Vec::new();
        let low = records.into_iter().enumerate().map(|(at, record)| {
            if let upper @ 1.. = (record.hits() >> 32) as u32 {
                high.resize(at, 0);
                high.push(upper);
            }
            (record.key(), record.hits() as u32)
        });
        Self { low: low.collect(), high: high.into() }
    }
}

impl<R: Record> HitList<R> {
    pub fn without_line_zero(sorted: &[R]) -> Self {
        let zeroes = sorted.iter().take_while(|record| R::line(record.key()) == 0).count();
        sorted[zeroes..].iter().copied().collect()
    }

    pub fn len(&self) -> usize {
        self.low.len()
    }

    pub fn count(&self) -> Count {
        if !self.high.is_empty() {
            return Count::of(self.iter().map(|record| record.hits()));
        }
        Count::of(self.low.iter().map(|&(_, hits)| hits.into()))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.low) + size_of_val(&*self.high)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = R> + ExactSizeIterator {
        self.within(0..self.len())
    }

    pub fn on_line(&self, line: u32) -> impl Iterator<Item = R> {
        let first = self.low.partition_point(|&(key, _)| R::line(key) < line);
        self.within(first..self.len()).take_while(move |record| R::line(record.key()) == line)
    }

    fn within(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = R> + ExactSizeIterator {
        self.low[range.clone()].iter().zip(range).map(|(&(key, low), at)| {
            R::new(key, u64::from(low) | self.high.get(at).map_or(0, |&upper| u64::from(upper) << 32))
        })
    }

    /// The usual case, in which two jobs measured the same things and the sums stay small. Returns false, having changed
    /// nothing, otherwise.
    pub fn add_aligned(&mut self, other: &Self) -> bool {
        let mut pairs = self.low.iter().zip(&other.low);
        let aligned = self.len() == other.len()
            && other.high.is_empty()
            && pairs.all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.checked_add(theirs.1).is_some());
        if aligned {
            self.low.iter_mut().zip(&other.low).for_each(|(ours, theirs)| ours.1 += theirs.1);
        }
        aligned
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::FileCoverage;

    fn hits() -> impl Strategy<Value = u64> {
        prop_oneof![0..3u64, (1 << 32) - 2..(1u64 << 32) + 2, any::<u64>()]
    }

    proptest! {
        #[test]
        fn counts_keep_and_add_all_their_bits(pairs in prop::collection::vec((hits(), hits()), 1..4)) {
            let file = |hits: fn(&(u64, u64)) -> u64| FileCoverage::from_hits(pairs.iter().map(hits).map(Some));
            let mut sum = file(|pair| pair.0);
            prop_assert!(sum.lines().map(|line| line.hits).eq(pairs.iter().map(|pair| pair.0)));
            sum.merge(file(|pair| pair.1));
            prop_assert_eq!(sum, file(|pair| pair.0.saturating_add(pair.1)));
        }
    }
}
