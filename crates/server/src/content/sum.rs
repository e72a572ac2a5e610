//! Stored reports added together. Jobs mostly measure different files, so most of their chunks can serve the sum too.

use std::collections::{HashMap, HashSet};

use coverline_core::chunk::{ChunkRef, File};
use coverline_core::{Report, TextDigest};

use super::Files;

/// How many disagreements about a text are looked into.
pub const MAX_DISPUTES: usize = 200;

/// A file for which two jobs named different texts.
pub type Dispute = (String, [TextDigest; 2]);

#[derive(Default)]
pub struct Sum {
    pub report: Report,
    pub disputes: Vec<Dispute>,
    pub sources: Sources,
}

/// The chunks that a sum's files came in.
#[derive(Default)]
pub struct Sources {
    /// By first path.
    chunks: HashMap<String, Source>,
    /// The files that came more than once.
    merged: HashSet<String>,
}

struct Source {
    name: ChunkRef,
    files: usize,
    last_path: String,
}

impl Sum {
    pub fn add(&mut self, files: &Files) {
        for (path, file) in files.iter().cloned() {
            let Some(known) = self.report.files.get_mut(&path) else {
                self.report.files.insert(path, file);
                continue;
            };
            let texts = known.text.zip(file.text).filter(|(ours, theirs)| ours != theirs);
            if let Some(texts) = texts.filter(|_| self.disputes.len() < MAX_DISPUTES) {
                self.disputes.push((path.clone(), texts.into()));
            }
            known.merge(file);
            self.sources.merged.insert(path);
        }
        if let Some(((first, _), (last, _))) = files.first().zip(files.last()) {
            let source = Source { name: files.name, files: files.len(), last_path: last.clone() };
            self.sources.chunks.insert(first.clone(), source);
        }
    }

    /// Takes the files from `path` on, to be added to apart and then [appended](Self::append).
    pub fn split_off(&mut self, path: &str) -> Self {
        Self { report: Report { files: self.report.files.split_off(path) }, ..Self::default() }
    }

    pub fn append(&mut self, mut later: Self) {
        self.report.files.append(&mut later.report.files);
        self.disputes.extend(later.disputes);
        self.sources.chunks.extend(later.sources.chunks);
        self.sources.merged.extend(later.sources.merged);
    }
}

impl Sources {
    /// The stored chunk that holds exactly these adjacent files of the sum, if there is one.
    pub(super) fn chunk_of(&self, files: &[File]) -> Option<ChunkRef> {
        let source = self.chunks.get(files.first()?.0)?;
        let has_same_paths = source.files == files.len() && source.last_path == *files.last()?.0;
        (has_same_paths && !files.iter().any(|(path, _)| self.merged.contains(*path))).then_some(source.name)
    }
}

#[cfg(test)]
mod tests {
    use coverline_core::{FileCoverage, chunk};
    use proptest::prelude::*;

    use super::*;
    use crate::content::Unsaved;
    use crate::content::reports::DecodedChunk;

    fn report(numbers: impl Iterator<Item = u32>) -> Report {
        numbers.map(|number| (format!("{number:03}.rs"), FileCoverage::from_hits([Some(number.into())]))).collect()
    }

    fn sum(reports: &[Report]) -> Sum {
        let mut sum = Sum::default();
        for chunk in reports.iter().flat_map(chunk::encode) {
            sum.add(&DecodedChunk::new(chunk.reference(), chunk.decode().unwrap()));
        }
        sum
    }

    #[test]
    fn only_the_chunks_where_jobs_meet_are_encoded_again() {
        let sum = sum(&[report(0..300), report(299..600)]);
        let reused = chunk::map_chunks(&sum.report, |files| sum.sources.chunk_of(files).is_some());
        assert!(reused.len() > 20);
        assert_eq!(reused.iter().filter(|reused| !**reused).count(), 1);
    }

    proptest! {
        #[test]
        fn reusing_chunks_gives_the_same_stored_report(jobs in prop::collection::vec((0..150u32, 1..60u32, 1..4usize), 1..5)) {
            let jobs: Vec<_> = jobs.into_iter().map(|(from, span, step)| report((from..from + span).step_by(step))).collect();
            let Sum { report, sources, .. } = sum(&jobs);
            let address = |sources| Unsaved::default().add_report(&report, sources);
            prop_assert_eq!(address(&sources), address(&Sources::default()));
        }
    }
}
