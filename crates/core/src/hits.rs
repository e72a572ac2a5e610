//! The counts of a file's lines or branches in memory. Nearly all fit in two bytes, and the processor then adds and
//! compares many at a time.

use crate::varint::Reader;

/// Stands in for a count that is no smaller.
const LARGE: u16 = u16::MAX;
/// So many counts add up within 32 bits, and narrow sums are quicker.
const PART: usize = u16::MAX as usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hits {
    small: Box<[u16]>,
    /// One for each [`LARGE`], in order.
    large: Box<[u64]>,
    covered: u64,
}

impl Hits {
    pub fn new(hits: impl Iterator<Item = u64>) -> Self {
        let mut large = Vec::new();
        let narrow = |hits: u64| {
            u16::try_from(hits).ok().filter(|&small| small < LARGE).unwrap_or_else(|| {
                large.push(hits);
                LARGE
            })
        };
        let small: Box<[u16]> = hits.map(narrow).collect();
        Self { covered: count_covered(&small), small, large: large.into() }
    }

    /// The next `len` of `counts`.
    pub fn read(len: usize, counts: &mut Reader) -> Option<Self> {
        let (mut rest, mut is_whole) = (Some(*counts).filter(|rest| rest.0.len() >= len)?, true);
        let next = |_| {
            let hits = rest.number();
            is_whole &= hits.is_some();
            hits.unwrap_or(0)
        };
        let hits = Self::new((0..len).map(next));
        *counts = rest;
        is_whole.then_some(hits)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> {
        let mut large = self.large.iter();
        self.small.iter().map(move |&small| if small < LARGE { small.into() } else { *large.next().unwrap_or(&0) })
    }

    pub fn len(&self) -> usize {
        self.small.len()
    }

    /// How many are not 0.
    pub fn covered(&self) -> u64 {
        self.covered
    }

    pub fn sum(&self) -> u64 {
        let of_part = |part: &[u16]| part.iter().copied().map(u32::from).sum::<u32>();
        let small = self.small.chunks(PART).map(|part| u64::from(of_part(part))).sum();
        self.large.iter().fold(small, |sum: u64, &large| sum.saturating_add(large - u64::from(LARGE)))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.small) + size_of_val(&*self.large)
    }

    /// Whether the same places are 0 in both, which are of one length.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        self.small.iter().zip(&other.small).fold(true, |alike, (&ours, &theirs)| alike & ((ours > 0) == (theirs > 0)))
    }

    /// Both are of one length.
    pub fn add(&mut self, other: &Self) {
        let sums = self.small.iter().zip(&other.small).map(|(ours, &theirs)| ours.saturating_add(theirs));
        if sums.fold(0, u16::max) < LARGE {
            self.small.iter_mut().zip(&other.small).for_each(|(ours, theirs)| *ours += theirs);
            self.covered = count_covered(&self.small);
        } else {
            *self = Self::new(self.iter().zip(other.iter()).map(|(ours, theirs)| ours.saturating_add(theirs)));
        }
    }
}

fn count_covered(small: &[u16]) -> u64 {
    let of_part = |part: &[u16]| part.iter().map(|&hits| hits.min(1)).sum::<u16>();
    small.chunks(PART).map(|part| u64::from(of_part(part))).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hits() -> impl Strategy<Value = u64> {
        prop_oneof![0..3u64, 32_766..32_770u64, 65_533..65_538u64, any::<u64>()]
    }

    proptest! {
        #[test]
        fn counts_keep_and_add_all_their_bits(pairs in prop::collection::vec((hits(), hits()), 0..4)) {
            let (ours, theirs): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let [mut sum, other] = [&ours, &theirs].map(|counts| Hits::new(counts.iter().copied()));
            prop_assert_eq!(&Vec::from_iter(sum.iter()), &ours);
            prop_assert_eq!(sum.sum(), ours.iter().copied().fold(0, u64::saturating_add));
            prop_assert_eq!(sum.is_covered_like(&other), pairs.iter().all(|pair| (pair.0 > 0) == (pair.1 > 0)));
            sum.add(&other);
            prop_assert_eq!(sum.covered(), pairs.iter().filter(|&&pair| pair != (0, 0)).count() as u64);
            prop_assert_eq!(sum, Hits::new(pairs.iter().map(|pair| pair.0.saturating_add(pair.1))));
        }
    }
}
