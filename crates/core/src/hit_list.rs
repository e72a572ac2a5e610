//! A file's lines or branches in memory. Their places stay in the bytes in which a [chunk](crate::chunk) stores them,
//! because most files only pass from a report to the database and through a comparison, and are never looked into.

use std::mem::replace;
use std::sync::{Arc, OnceLock};

use crate::Count;
use crate::hits::Hits;
use crate::varint::{self, Reader};

/// Something that is counted.
pub(crate) trait Record: Copy {
    type Key: Copy + Default + Ord;

    fn new(key: Self::Key, hits: u64) -> Self;
    fn key(&self) -> Self::Key;
    fn hits(&self) -> u64;
    fn line(key: Self::Key) -> u32;
    /// `line`, and then what tells the records of one line apart.
    fn numbers(line: u32, key: Self::Key) -> impl IntoIterator<Item = u32, IntoIter: Clone> + Copy;
    fn read_id(line: u32, bytes: &mut Reader) -> Option<Self::Key>;

    fn absorb(&mut self, other: &Self) {
        *self = Self::new(self.key(), self.hits().saturating_add(other.hits()));
    }
}

/// In order, and free of repeats. Each is the step from the line before, and an id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Keys {
    /// Shared by the files that were read with one shape.
    bytes: Arc<[u8]>,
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

/// The records unpacked, with a table that leads to those of a line at once.
#[derive(Clone, Debug)]
struct ByLine<R> {
    records: Box<[R]>,
    /// Where the records of each band of lines start, and where the last band's end.
    starts: Box<[u32]>,
    /// A band has 2 to this power of lines, so that there are at most twice as many bands as records.
    band_bits: u32,
}

impl<R: Record> ByLine<R> {
    fn new(records: Box<[R]>, last_line: u32) -> Self {
        let band_bits = (last_line as usize / records.len().max(1)).max(1).ilog2();
        let mut starts = Vec::with_capacity((last_line >> band_bits) as usize + 2);
        for (at, record) in (0..).zip(&records) {
            starts.resize((R::line(record.key()) >> band_bits) as usize + 1, at);
        }
        starts.push(records.len() as u32);
        Self { records, starts: starts.into(), band_bits }
    }

    fn on_line(&self, line: u32) -> impl Iterator<Item = R> {
        let band = match self.starts.get((line >> self.band_bits) as usize..) {
            Some(&[start, end, ..]) => &self.records[start as usize..end as usize],
            _ => &[],
        };
        let first = band.partition_point(|record| R::line(record.key()) < line);
        band[first..].iter().copied().take_while(move |record| R::line(record.key()) == line)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HitList<R> {
    keys: Keys,
    hits: Hits,
    /// Made when a line is first looked up.
    by_line: OnceLock<Box<ByLine<R>>>,
}

impl<R> Default for HitList<R> {
    fn default() -> Self {
        Self { keys: Keys::default(), hits: Hits::default(), by_line: OnceLock::new() }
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
        let mut previous = 0;
        let numbers = records.iter().map(R::key).flat_map(move |key| {
            let step = R::line(key) - replace(&mut previous, R::line(key));
            R::numbers(step, key)
        });
        let last_line = records.last().map_or(0, |last| R::line(last.key()));
        let keys = Keys { bytes: varint::encode(numbers), len: records.len(), last_line };
        Self { keys, hits: Hits::new(records.iter().map(R::hits)), by_line: OnceLock::new() }
    }

    /// `keys` must have been read as this kind of record's.
    pub fn read(keys: &Keys, counts: &mut Reader) -> Option<Self> {
        Some(Self { hits: Hits::read(keys.len, counts)?, keys: keys.clone(), by_line: OnceLock::new() })
    }

    pub fn write(&self, shape: &mut Vec<u8>, counts: &mut Vec<u8>) {
        varint::push(shape, self.len() as u64);
        shape.extend_from_slice(&self.keys.bytes);
        self.hits.iter().for_each(|hits| varint::push(counts, hits));
    }

    pub fn len(&self) -> usize {
        self.keys.len
    }

    /// 0 if it is empty.
    pub fn last_line(&self) -> u32 {
        self.keys.last_line
    }

    pub fn count(&self) -> Count {
        Count::new(self.hits.covered(), self.len() as u64)
    }

    pub fn sum_of_hits(&self) -> u64 {
        self.hits.sum()
    }

    pub fn key_bytes(&self) -> usize {
        self.keys.bytes()
    }

    /// With the unpacked records, whether or not a lookup has made them yet.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.hits.bytes() + self.len() * (size_of::<R>() + 2 * size_of::<u32>())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = R> {
        let (mut keys, mut key) = (Reader(&self.keys.bytes), R::Key::default());
        self.hits.iter().map(
            #[inline(always)]
            move |hits| {
                key = next_key::<R>(R::line(key), &mut keys).unwrap_or_default();
                R::new(key, hits)
            },
        )
    }

    pub fn on_line(&self, line: u32) -> impl Iterator<Item = R> {
        self.by_line.get_or_init(|| ByLine::new(self.iter().collect(), self.last_line()).into()).on_line(line)
    }

    /// Whether both have records on the same lines, of which the same ones ran.
    pub fn is_covered_like(&self, other: &Self) -> bool {
        if self.count() != other.count() {
            false
        } else if self.keys == other.keys {
            self.hits.is_covered_like(&other.hits)
        } else {
            let state = |record: R| (R::line(record.key()), record.hits() > 0);
            self.iter().map(state).eq(other.iter().map(state))
        }
    }

    /// The usual case, in which two jobs measured the same things. Returns false, having changed nothing, otherwise.
    pub fn add_aligned(&mut self, other: &Self) -> bool {
        let aligned = self.keys == other.keys;
        if aligned {
            self.hits.add(&other.hits);
            self.by_line.take();
        }
        aligned
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::{Branch, BranchId, FileCoverage};

    fn line() -> impl Strategy<Value = u32> {
        prop_oneof![0..12u32, 120..140u32, u32::MAX - 1..=u32::MAX]
    }

    proptest! {
        #[test]
        fn a_lookup_finds_what_a_search_of_all_records_does(places in prop::collection::vec((line(), 0..3u32), 0..12), sought in line()) {
            let branch = |&(line, arm): &(u32, u32)| Branch { line, id: BranchId { block: 0, arm }, hits: arm.into() };
            let file = FileCoverage::from_records(Vec::new(), places.iter().map(branch).collect(), Vec::new());
            for line in places.iter().map(|place| place.0).chain([sought]) {
                let expected = file.branches().filter(|branch| { branch.line } == line).map(|branch| branch.hits);
                prop_assert_eq!(file.branch_hits(line), Vec::from_iter(expected));
            }
        }
    }

    #[test]
    fn a_lookup_after_a_merge_gives_the_sum() {
        let mut file = FileCoverage::from_hits([None, Some(2)]);
        assert_eq!(file.hits(2), Some(2));
        file.merge(FileCoverage::from_hits([None, Some(3)]));
        assert_eq!([1, 2, 3].map(|line| file.hits(line)), [None, Some(5), None]);
    }
}
