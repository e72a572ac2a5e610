//! The files of a report while it is being read. Their sections add up by id, unlike the files of a [`Report`], which
//! are merged as from another job.

mod repeats;
mod sections;

use std::mem::take;

use coverline_core::section_sum::SectionSum;
use coverline_core::{FileCoverage, Report, parallel};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

pub use self::repeats::Piece;
use self::repeats::Repeats;
pub use self::sections::Sections;
use super::records::{Records, with_room};

/// Up to this size, repeats of each kind wait for the end of the report, when all cores can add them up.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    /// In order of arrival, which numbers them.
    paths: IndexSet<String, RandomState>,
    files: Vec<File>,
    /// All of a file's records from its second section on, so that the sections can still be told apart.
    later_sections: Repeats,
    /// The other repeats. A file's came before any of its later sections.
    waiting: Repeats,
    bytes: usize,
    records: usize,
    /// The number of each [`Piece::NewSection`]'s file.
    order: Vec<usize>,
    /// Whether some sections that may be of different files can no longer be told apart.
    has_mixed_sections: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct File {
    so_far: FileCoverage,
    has_several_sections: bool,
}

impl Files {
    pub fn new() -> Self {
        let files = with_room();
        let paths = IndexSet::with_capacity_and_hasher(files.capacity(), RandomState::default());
        Self { paths, files, order: with_room(), ..Self::default() }
    }

    /// Leaves `records` empty, and gives the file's number.
    pub fn add(&mut self, path: &str, records: &mut Records, piece: Piece) -> usize {
        let (number, is_new) = self.paths.insert_full(path.to_owned());
        if piece == Piece::NewSection && !self.has_mixed_sections {
            self.order.push(number);
        }
        if !is_new {
            self.add_repeat(number, records, piece);
        } else {
            let so_far = records.drain();
            self.records += so_far.record_count();
            self.bytes += so_far.bytes_in_memory();
            self.files.push(File { so_far, has_several_sections: false });
        }
        number
    }

    fn add_repeat(&mut self, file: usize, records: &mut Records, piece: Piece) {
        self.files[file].has_several_sections |= piece == Piece::NewSection;
        let is_kept_apart = self.files[file].has_several_sections && !self.has_mixed_sections;
        if is_kept_apart { &mut self.later_sections } else { &mut self.waiting }.push(file, piece, records);
        if self.later_sections.bytes() > MAX_WAITING_BYTES {
            self.has_mixed_sections = true;
            self.add_up();
        // Waiting until they rival the files in size keeps many small sections from taking quadratic time.
        } else if self.waiting.bytes() > MAX_WAITING_BYTES.max(self.bytes / 4) {
            let later_sections = take(&mut self.later_sections);
            self.add_up();
            self.later_sections = later_sections;
        }
    }

    fn add_up(&mut self) {
        let sums = self.sums();
        self.records = sums.iter().map(FileCoverage::record_count).sum();
        self.bytes = sums.iter().map(FileCoverage::bytes_in_memory).sum();
        self.files.iter_mut().zip(sums).for_each(|(file, sum)| file.so_far = sum);
        (self.waiting, self.later_sections) = Default::default();
    }

    /// Each file with its repeats added, by number. It leaves the repeats sorted by file.
    pub fn sums(&mut self) -> Vec<FileCoverage> {
        self.waiting.sort_by_file();
        self.later_sections.sort_by_file();
        let is_repeated =
            |file: &usize| !self.waiting.of(*file).is_empty() || !self.later_sections.of(*file).is_empty();
        let repeated: Vec<_> = (0..self.files.len()).filter(is_repeated).collect();
        let added = parallel::map(&repeated, |&file| {
            let mut sum = self.first_section(file);
            self.later_sections.add_to(&mut sum, self.later_sections.of(file));
            sum.finish()
        });
        let mut sums: Vec<_> = self.files.iter().map(|file| file.so_far.clone()).collect();
        repeated.into_iter().zip(added).for_each(|(file, sum)| sums[file] = sum);
        sums
    }

    fn first_section(&self, file: usize) -> SectionSum<'_> {
        let (mut sum, so_far) = (SectionSum::default(), &self.files[file].so_far);
        sum.add(so_far.lines(), so_far.branches(), so_far.functions());
        self.waiting.add_to(&mut sum, self.waiting.of(file));
        sum
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Without those of the sections that are waiting, which may be repeats.
    pub fn record_count(&self) -> usize {
        self.records
    }

    /// Gives the [`Self::sums`] their paths. The report has only the files that have a coverable line.
    pub fn into_report(mut self, sums: Vec<FileCoverage>) -> (Report, Sections) {
        let paths = Vec::from_iter(take(&mut self.paths));
        let is_repeated = self.files.iter().any(|file| file.has_several_sections);
        let sections = is_repeated.then_some(self).map(|mut files| {
            // A payload holds all its reports until the last is read, and each may be tiny.
            files.files.shrink_to_fit();
            files.order.shrink_to_fit();
            Sections { paths: paths.clone(), files }
        });
        let mut files = Vec::from_iter(paths.into_iter().zip(sums));
        files.retain(|(_, file)| file.has_lines());
        (Report { files: files.into_iter().collect() }, sections.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use coverline_core::Line;

    use super::*;

    #[test]
    fn a_tiny_report_keeps_no_room_for_a_large_one() {
        let (mut files, mut records) = (Files::new(), Records::new());
        for _ in 0..2 {
            records.lines.push(Line { number: 1, hits: 1 });
            files.add("a.c", &mut records, Piece::NewSection);
        }
        let kept = files.into_report(vec![FileCoverage::from_hits([Some(2)])]).1.files;
        assert_eq!((kept.files.capacity(), kept.order.capacity(), kept.paths.capacity()), (1, 2, 0));
    }
}
