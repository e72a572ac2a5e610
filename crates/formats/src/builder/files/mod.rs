//! The files of a report while it is being read. Their sections add up by id, unlike the files of a [`Report`], which
//! are merged as from another job.

mod sections;

use coverline_core::packed_sections::{Packed, PackedSections};
use coverline_core::section_sum::SectionSum;
use coverline_core::{FileCoverage, Line, Report, parallel};
use foldhash::HashMap;

pub use self::sections::Sections;
use super::records::Records;

/// Up to this size, later sections wait for the end of the report, when all cores can add them up.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    numbers: HashMap<String, usize>,
    /// In order of arrival, which numbers them.
    files: Vec<File>,
    waiting: PackedSections,
    waiting_count: usize,
    records: usize,
    /// The number of each [`Piece::NewSection`]'s file.
    order: Vec<usize>,
    /// Whether some sections that may be of different files can no longer be told apart.
    has_mixed_sections: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct File {
    so_far: FileCoverage,
    waiting: Vec<Repeat>,
    has_several_sections: bool,
}

/// How records stand to the earlier ones of their file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Its report may be joined from several, so they may be another file's.
    NewSection,
    Continuation,
}

type Repeat = (Piece, Packed);

impl Files {
    /// Leaves `records` empty, and gives the file's number.
    pub fn add(&mut self, path: &str, records: &mut Records, piece: Piece) -> usize {
        let known = self.numbers.get(path).copied();
        let number = known.unwrap_or(self.files.len());
        if piece == Piece::NewSection && !self.has_mixed_sections {
            self.order.push(number);
        }
        if known.is_some() {
            self.add_repeat(number, records, piece);
        } else {
            let so_far = records.drain();
            self.records += so_far.record_count();
            self.numbers.insert(path.to_owned(), number);
            self.files.push(File { so_far, waiting: Vec::new(), has_several_sections: false });
        }
        number
    }

    fn add_repeat(&mut self, number: usize, records: &mut Records, piece: Piece) {
        let file = &mut self.files[number];
        file.waiting.push((piece, self.waiting.push(&records.lines, &records.branches, &records.functions)));
        records.clear();
        self.waiting_count += 1;
        file.has_several_sections |= piece == Piece::NewSection;
        // Waiting until they are about as large as the files keeps many small sections from taking quadratic time.
        let bytes = self.waiting.bytes() + self.waiting_count * size_of::<Repeat>();
        if bytes > MAX_WAITING_BYTES.max(self.records) {
            self.add_waiting();
        }
    }

    fn add_waiting(&mut self) {
        let sums = self.sums();
        for (file, sum) in self.files.iter_mut().zip(sums) {
            self.records = self.records + sum.record_count() - file.so_far.record_count();
            self.has_mixed_sections |= file.has_several_sections;
            (file.so_far, file.waiting) = (sum, Vec::new());
        }
        (self.waiting, self.waiting_count) = Default::default();
    }

    /// By number.
    pub fn sums(&self) -> Vec<FileCoverage> {
        let mut sums: Vec<_> = self.files.iter().map(|file| file.so_far.clone()).collect();
        let repeated: Vec<_> = self.files.iter().enumerate().filter(|(_, file)| !file.waiting.is_empty()).collect();
        let added = parallel::map(&repeated, |(_, file)| self.sum(&file.so_far, &file.waiting));
        repeated.iter().zip(added).for_each(|((number, _), sum)| sums[*number] = sum);
        sums
    }

    fn sum(&self, first: &FileCoverage, later: &[Repeat]) -> FileCoverage {
        let mut sum = SectionSum::default();
        sum.add_file(first);
        for (lines, branches, functions) in later.iter().map(|(_, packed)| self.waiting.get(packed)) {
            sum.add(lines.into_iter(), branches.into_iter(), functions.into_iter());
        }
        sum.finish()
    }

    /// Each file's lines so far, by number and perhaps with repeats.
    pub fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = Line>> {
        self.files.iter().map(|File { so_far, waiting, .. }| {
            so_far.lines().chain(waiting.iter().flat_map(|(_, packed)| self.waiting.get(packed).0))
        })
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
        let mut paths = vec![String::new(); sums.len()];
        self.numbers.drain().for_each(|(path, number)| paths[number] = path);
        let is_repeated = self.files.iter().any(|file| file.has_several_sections);
        let sections = if is_repeated { Sections { paths: paths.clone(), files: self } } else { Sections::default() };
        (Report { files: paths.into_iter().zip(sums).filter(|(_, file)| file.has_lines()).collect() }, sections)
    }
}
