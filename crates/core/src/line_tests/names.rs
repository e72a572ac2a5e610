//! The names of a job's tests, and the ids by which its stored chunks refer to them.

use std::collections::HashSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::blob::{self, Blob, DecodeError, Kind};
use crate::names::{has_control, one_line};

/// In one job.
pub const MAX_TESTS: usize = 1_000_000;
const MAX_NAME_CHARS: usize = 400;
const NAMES_PER_BLOB: u16 = 1024;
const NAMES_PER_PAGE: u16 = 64;
/// An id is a page's number, and then this many bits for the place in the page.
const PLACE_BITS: u32 = 8;
/// A page's number starts short, and gains a bit each time that it is found taken.
const PAGE_BITS: std::ops::RangeInclusive<u32> = 13..=23;

pub type TestName = Arc<str>;

/// On one line and of bounded length. `None` if it is blank.
pub fn test_name(text: &str) -> Option<TestName> {
    Some(one_line(text, MAX_NAME_CHARS)).filter(|name| !name.is_empty()).map(Into::into)
}

/// The distinct names in order, and the place there of each of `names`.
pub(super) fn ranked<Name: Copy + Ord>(names: impl IntoIterator<Item = Name>) -> (Vec<Name>, Vec<u32>) {
    let mut by_name: Vec<(Name, usize)> = names.into_iter().zip(0..).collect();
    by_name.sort_unstable();
    let (mut sorted, mut ranks) = (Vec::with_capacity(by_name.len()), vec![0; by_name.len()]);
    for equals in by_name.chunk_by(|a, b| a.0 == b.0) {
        equals.iter().for_each(|&(_, at)| ranks[at] = sorted.len() as u32);
        sorted.push(equals[0].0);
    }
    (sorted, ranks)
}

/// An id for each of `names`, which are in order and at most [`MAX_TESTS`].
///
/// A place in the list would do, but one new test would then change every chunk. Names are instead cut into pages by
/// their hashes, and a page is numbered by a hash too, so a new test changes only the ids in its own page.
pub(super) fn ids(names: &[&str]) -> Vec<u32> {
    let (mut ids, mut taken) = (Vec::with_capacity(names.len()), HashSet::new());
    for page in blob::cut(names, NAMES_PER_PAGE, |name| name).flat_map(|page| page.chunks(1 << PLACE_BITS)) {
        let mut hashes = blake3::Hasher::new().update(page[0].as_bytes()).finalize_xof();
        let candidate = |bits: u32| {
            let mut bytes = [0; 4];
            hashes.fill(&mut bytes);
            u32::from_le_bytes(bytes) >> (u32::BITS - bits)
        };
        let mut candidates = PAGE_BITS.chain(std::iter::repeat(*PAGE_BITS.end())).map(candidate);
        let number = candidates.find(|number| taken.insert(*number)).unwrap_or_default();
        ids.extend((number << PLACE_BITS..).take(page.len()));
    }
    ids
}

pub(super) fn encode(names: &[&str]) -> Vec<Blob> {
    blob::cut(names, NAMES_PER_BLOB, |name| name).map(|part| Blob::encode(Kind::TestNames, &part.join("\n"))).collect()
}

/// All the tests that ran a line of one job.
#[derive(Debug, Default)]
pub struct TestNames {
    /// In order.
    names: Vec<TestName>,
    /// By id.
    places: HashMap<u32, u32>,
}

impl TestNames {
    pub fn decode(blobs: &[Blob]) -> Result<Self, DecodeError> {
        let mut names = Vec::new();
        for blob in blobs {
            names.extend(blob.decode::<&str>(Kind::TestNames)?.split('\n').take(MAX_TESTS + 1 - names.len()));
        }
        let is_plain = |name: &&str| (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !has_control(name);
        if names.len() > MAX_TESTS || !names.is_sorted_by(|a, b| a < b) || !names.iter().all(is_plain) {
            return Err(DecodeError::damaged("its tests' names are too many, malformed or out of order"));
        }
        Ok(Self {
            places: ids(&names).into_iter().zip(0..).collect(),
            names: names.into_iter().map(Into::into).collect(),
        })
    }

    /// In order.
    pub fn all(&self) -> &[TestName] {
        &self.names
    }

    /// `ids` must be in the order of their names.
    pub(super) fn of(&self, ids: &[u32]) -> Result<impl Iterator<Item = &TestName>, DecodeError> {
        let places: Option<Vec<u32>> = ids.iter().map(|id| self.places.get(id).copied()).collect();
        let places = places.filter(|places| places.is_sorted_by(|a, b| a < b));
        let places = places.ok_or_else(|| DecodeError::damaged("a line has a test with no name"))?;
        Ok(places.into_iter().map(|place| &self.names[place as usize]))
    }
}
