//! Telling whether two jobs measure the same files, without reading their reports.

use std::collections::BTreeSet;

use crate::blob::Address;

/// Up to this many files the answer is exact. Beyond, the share in common is known to about six points.
const SIZE: usize = 64;

/// The smallest hashes of a report's paths, in order. Every report picks by the same rule, so samples can be compared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent, no_pg_array))]
pub struct PathSample(Vec<i32>);

impl PathSample {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut sample = Self::default();
        paths.into_iter().for_each(|path| sample.add(path));
        sample
    }

    pub fn add(&mut self, path: &str) {
        let [a, b, c, d, ..] = Address::of(path.as_bytes()).0;
        self.insert(i32::from_le_bytes([a, b, c, d]));
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|hash| self.insert(hash));
    }

    fn insert(&mut self, hash: i32) {
        if let Err(at) = self.0.binary_search(&hash) {
            self.0.insert(at, hash);
            self.0.truncate(SIZE);
        }
    }

    /// Whether at least half of the files that either report has are in both.
    pub fn is_mostly(&self, other: &Self) -> bool {
        let either: BTreeSet<_> = self.0.iter().chain(&other.0).collect();
        let is_in_both = |hash: &&&i32| self.0.binary_search(hash).is_ok() && other.0.binary_search(hash).is_ok();
        either.iter().take(SIZE).filter(is_in_both).count() * 2 >= either.len().min(SIZE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(numbers: std::ops::Range<u32>) -> PathSample {
        PathSample::of(numbers.map(|number| format!("src/{number}.py")).collect::<Vec<_>>().iter().map(String::as_str))
    }

    #[test]
    fn half_of_all_the_files_must_be_in_both() {
        for (first, second, expected) in [
            (0..2, 0..1, true),
            (0..2, 1..3, false),
            (0..3, 0..1, false),
            (0..5000, 500..5500, true),
            (0..5000, 3000..8000, false),
            (0..5000, 0..10, false),
        ] {
            assert_eq!(sample(first.clone()).is_mostly(&sample(second.clone())), expected, "{first:?} {second:?}");
        }
    }

    #[test]
    fn the_samples_of_two_halves_add_up_to_that_of_the_whole() {
        let mut halves = sample(0..200);
        halves.append(sample(200..400));
        assert_eq!(halves, sample(0..400));
    }
}
