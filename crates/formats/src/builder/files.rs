//! The files of a report while it is being read. Their sections add up by id, unlike the files of a [`Report`], which
//! are merged as from another job.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use coverline_core::{FileCoverage, Line, Report, parallel};

/// Up to this size, later sections wait for the end of the report, when all cores can add them up.
const MAX_WAITING_BYTES: usize = 48 << 20;

#[derive(Default)]
pub struct Files {
    files: HashMap<String, File>,
    records: usize,
    waiting_bytes: usize,
}

struct File {
    so_far: FileCoverage,
    waiting: Vec<FileCoverage>,
    waiting_bytes: usize,
}

impl File {
    fn new(so_far: FileCoverage) -> Self {
        Self { so_far, waiting: Vec::new(), waiting_bytes: 0 }
    }

    /// Sections join the sum in batches as large as it, so that each is numbered like most of those before it.
    fn sum(&self) -> FileCoverage {
        let (mut sum, mut rest) = (self.so_far.clone(), self.waiting.as_slice());
        while !rest.is_empty() {
            let mut records = 0;
            let fills_the_batch = |section: &FileCoverage| {
                records += section.record_count();
                records > sum.record_count()
            };
            let batch;
            (batch, rest) = rest.split_at(rest.iter().position(fills_the_batch).map_or(rest.len(), |last| last + 1));
            sum = sum.with_sections(batch);
        }
        sum
    }
}

impl Files {
    pub fn add(&mut self, path: String, section: FileCoverage) {
        let file = match self.files.entry(path) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                self.records += section.record_count();
                slot.insert(File::new(section));
                return;
            }
        };
        self.waiting_bytes += section.bytes_in_memory();
        file.waiting_bytes += section.bytes_in_memory();
        file.waiting.push(section);
        // Waiting until they are as large as the file keeps many small sections from taking quadratic time.
        if self.waiting_bytes > MAX_WAITING_BYTES && file.waiting_bytes > file.so_far.bytes_in_memory() {
            self.waiting_bytes -= file.waiting_bytes;
            self.records -= file.so_far.record_count();
            *file = File::new(file.sum());
            self.records += file.so_far.record_count();
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The sections of a file so far, added up.
    pub fn sum(&self, path: &str) -> FileCoverage {
        self.files.get(path).map(File::sum).unwrap_or_default()
    }

    /// Each file's lines so far, perhaps with repeats.
    pub fn lines(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = Line>)> {
        self.files.iter().map(|(path, file)| {
            (path.as_str(), [&file.so_far].into_iter().chain(&file.waiting).flat_map(FileCoverage::lines))
        })
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Without those of the sections that are waiting, which may be repeats.
    pub fn record_count(&self) -> usize {
        self.records
    }

    /// Without the files that have no coverable line.
    pub fn into_report(mut self) -> Report {
        let mut repeated: Vec<_> = self.files.values_mut().filter(|file| !file.waiting.is_empty()).collect();
        let sums = parallel::map(&repeated, |file| file.sum());
        repeated.iter_mut().zip(sums).for_each(|(file, sum)| file.so_far = sum);
        let files = self.files.into_iter().map(|(path, file)| (path, file.so_far));
        Report { files: files.filter(|(_, file)| file.has_lines()).collect() }
    }
}
