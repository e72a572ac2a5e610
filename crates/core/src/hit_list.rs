//! A file's lines or branches in memory, in the bytes in which a [chunk](crate::chunk) stores them. Most files only
//! pass from a report to the database and through a comparison, and are never looked into.

use std::mem::replace;
use std::sync::OnceLock;

use crate::Count;
use crate::varint::{self, Reader};

/// Something that is counted.
pub(crate) trait Record: Copy {
    type Key: Copy + Default + Ord;

    fn new(key: Self::Key, hits: u64) -> Self;
    fn key(&self) -> Self::Key;
    fn hits(&self) -> u64;
    fn line(key: Self::Key) -> u32;
    /// What tells the records of one line apart.
    fn write_id(key: Self::Key, bytes: &mut Vec<u8>);
    fn read_id(line: u32, bytes: &mut Reader) -> Option<Self::Key>;

    fn absorb(&mut self, other: &Self) {
        *self = Self::new(self.key(), self.hits().saturating_add(other.hits()));
    }
}

/// In order, and free of repeats. Each is the step from the line before, and an id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Keys {
    bytes: Box<[u8]>,
    len: usize,
    last_line: u32,
}

impl Keys {
    /// `None` unless they are in order and on real lines.
    pub fn read<R: Record>(shape: &mut Reader) -> Option<Self> {
        let len = shape.number()?;
        let (mut rest, mut last) = (*shape, R::Key::default());
        for at in 0..len {
            let key = next_key::<R>(R::line(last), &mut rest)?;
            last = Some(key).filter(|&key| if at == 0 { R::line(key) > 0 } else { key > last })?;
        }
        Some(Self { bytes: rest.since(replace(shape, rest)).into(), len, last_line: R::line(last) })
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

#[inline(always)]
fn next_key<R: Record>(previous_line: u32, bytes: &mut Reader) -> Option<R::Key> {
    R::read_id(previous_line.checked_add(bytes.number()?)?, bytes)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Hits {
    bytes: Box<[u8]>,
    covered: u64,
    sum: u64,
}

impl Hits {
    fn new(hits: impl ExactSizeIterator<Item = u64>) -> Self {
        let (mut bytes, mut covered, mut sum) = (Vec::with_capacity(3 * hits.len()), 0, 0_u64);
        for hits in hits {
            varint::push(&mut bytes, hits);
            (covered, sum) = (covered + u64::from(hits > 0), sum.saturating_add(hits));
        }
        Self { bytes: bytes.as_slice().into(), covered, sum }
    }

    fn read(len: usize, counts: &mut Reader) -> Option<Self> {
        let (mut rest, mut covered, mut sum) = (*counts, 0, 0_u64);
        for _ in 0..len {
            let hits: u64 = rest.number()?;
            (covered, sum) = (covered + u64::from(hits > 0), sum.saturating_add(hits));
        }
        Some(Self { bytes: rest.since(replace(counts, rest)).into(), covered, sum })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HitList<R> {
    keys: Keys,
    hits: Hits,
    /// Made when a line is first looked up.
    unpacked: OnceLock<Box<[R]>>,
}

impl<R> Default for HitList<R> {
    fn default() -> Self {
        Self { keys: Keys::default(), hits: Hits::default(), unpacked: OnceLock::new() }
    }
}

impl<R> PartialEq for HitList<R> {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys && self.hits == other.hits
    }
}

impl<R> Eq for HitList<R> {}

impl<R: Record> FromIterator<R> for HitList<R> {
    fn from_iter<I: IntoIterator<Item = R>>(records: I) -> Self {
        Self::new(&Vec::from_iter(records))
    }
}

impl<R: Record> HitList<R> {
    /// Drops the records at line 0.
    pub fn new(sorted: &[R]) -> Self {
        let records = &sorted[sorted.iter().take_while(|record| R::line(record.key()) == 0).count()..];
        let (mut bytes, mut last_line) = (Vec::with_capacity(size_of::<R::Key>() * records.len() / 2), 0);
        for key in records.iter().map(R::key) {
            varint::push(&mut bytes, R::line(key) - replace(&mut last_line, R::line(key)));
            R::write_id(key, &mut bytes);
        }
        let keys = Keys { bytes: bytes.as_slice().into(), len: records.len(), last_line };
        Self { keys, hits: Hits::new(records.iter().map(R::hits)), unpacked: OnceLock::new() }
    }

    /// `keys` must have been read as this kind of record's.
    pub fn read(keys: &Keys, counts: &mut Reader) -> Option<Self> {
        Some(Self { hits: Hits::read(keys.len, counts)?, keys: keys.clone(), unpacked: OnceLock::new() })
    }

    pub fn write(&self, shape: &mut Vec<u8>, counts: &mut Vec<u8>) {
        varint::push(shape, self.len() as u64);
        shape.extend_from_slice(&self.keys.bytes);
        counts.extend_from_slice(&self.hits.bytes);
    }

    pub fn len(&self) -> usize {
        self.keys.len
    }

    /// 0 if it is empty.
    pub fn last_line(&self) -> u32 {
        self.keys.last_line
    }

    pub fn count(&self) -> Count {
        Count::new(self.hits.covered, self.len() as u64)
    }

    pub fn sum_of_hits(&self) -> u64 {
        self.hits.sum
    }

    /// With the unpacked records, whether or not a lookup has made them yet.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.hits.bytes.len() + self.len() * size_of::<R>()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = R> {
        let (mut keys, mut key) = (Reader(&self.keys.bytes), R::Key::default());
        self.hits().map(move |hits| {
            key = next_key::<R>(R::line(key), &mut keys).unwrap_or_default();
            R::new(key, hits)
        })
    }

    fn hits(&self) -> impl ExactSizeIterator<Item = u64> {
        let mut hits = Reader(&self.hits.bytes);
        (0..self.len()).map(move |_| hits.number().unwrap_or(0))
    }

    pub fn on_line(&self, line: u32) -> impl Iterator<Item = R> {
        let records = self.unpacked.get_or_init(|| self.iter().collect());
        let first = records.partition_point(|record| R::line(record.key()) < line);
        records[first..].iter().copied().take_while(move |record| R::line(record.key()) == line)
    }

    /// Whether both have records on the same lines, of which the same ones ran.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        if self.count() != other.count() {
            false
        } else if self.keys == other.keys {
            self.hits == other.hits || self.hits().zip(other.hits()).all(|(ours, theirs)| (ours > 0) == (theirs > 0))
        } else {
            let state = |record: R| (R::line(record.key()), record.hits() > 0);
            self.iter().map(state).eq(other.iter().map(state))
        }
    }

    /// The usual case, in which two jobs measured the same things. Returns false, having changed nothing, otherwise.
    pub fn add_aligned(&mut self, other: &Self) -> bool {
        let aligned = self.keys == other.keys;
        // A shard lists many files that none of its tests ran.
        if aligned && other.hits.covered > 0 {
            self.hits = match self.hits.covered {
                0 => other.hits.clone(),
                _ => Hits::new(self.hits().zip(other.hits()).map(|(ours, theirs)| ours.saturating_add(theirs))),
            };
            self.unpacked.take();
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
            prop_assert_eq!(sum.hits(1), Some(pairs[0].0));
            sum.merge(file(|pair| pair.1));
            prop_assert_eq!(sum.hits(1), Some(pairs[0].0.saturating_add(pairs[0].1)));
            prop_assert_eq!(sum, file(|pair| pair.0.saturating_add(pair.1)));
        }
    }
}
