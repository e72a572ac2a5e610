//! Tests by line as blobs: first the job's names, and then a chunk for about every sixteen files.
//!
//! A chunk holds each of its distinct sets once, so a change to a few files or tests changes only a few blobs.

use std::mem::replace;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::names::{self, MAX_TESTS, TestName, TestNames};
use super::{DistinctSets, LineTests, Sets};
use crate::attachments::{AttachmentKind, TooLarge};
use crate::blob::{self, Blob, DecodeError, Kind};
use crate::{Report, parallel, path};

const FILES_PER_CHUNK: u16 = 16;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// The ids of the chunk's tests in the order of their names, each as the step from the one before.
    id_steps: Vec<i32>,
    set_sizes: Vec<u32>,
    /// For each member of each set, how many of the chunk's tests lie between it and the member before.
    member_gaps: Vec<u32>,
    /// One to a line.
    paths: String,
    /// For each file, how many of its lines have tests.
    line_counts: Vec<u32>,
    line_gaps: Vec<u32>,
    /// For each line, how far its set lies before the next one that no line has had.
    sets_back: Vec<u32>,
}

/// Gives no blob for a report that names no test.
pub fn encode<'a>(report: &'a Report) -> Result<Vec<Blob>, TooLarge> {
    let files = report.tests().filter(|(_, tests)| !tests.lines.is_empty());
    // The files of one report share their names, so each is read only once, for the sort.
    let (mut numbers, mut named) = (HashMap::default(), Vec::new());
    let mut number = |name: &'a TestName| {
        *numbers.entry(name.as_ptr()).or_insert_with(|| {
            named.push(&**name);
            named.len() - 1
        })
    };
    let files: Vec<_> = files
        .map(|(path, tests)| Numbered { path, tests, names: tests.names.iter().map(&mut number).collect() })
        .collect();
    let (sorted, ranks) = names::ranked(named);
    if sorted.len() > MAX_TESTS {
        return Err(TooLarge(AttachmentKind::TestsByLine));
    }
    let ids = names::ids(&sorted);
    let chunks: Vec<_> = blob::cut(&files, FILES_PER_CHUNK, |file| file.path).collect();
    let chunks = parallel::map(&chunks, |files| encode_chunk(files, &ranks, &ids));
    Ok(names::encode(&sorted).into_iter().chain(chunks).collect())
}

struct Numbered<'a> {
    path: &'a str,
    tests: &'a LineTests,
    /// The number of each of its tests.
    names: Vec<usize>,
}

/// `ranks` has each test's place among the job's, and so in `ids`.
fn encode_chunk(files: &[Numbered], ranks: &[u32], ids: &[u32]) -> Blob {
    let ranks_in = |file: &Numbered| file.names.iter().map(|number| ranks[*number]).collect::<Vec<_>>();
    let ranks_by_file: Vec<_> = files.iter().map(ranks_in).collect();
    let mut present = ranks_by_file.concat();
    present.sort_unstable();
    present.dedup();

    let (mut stored, mut distinct) = (Stored::default(), DistinctSets::default());
    for (Numbered { tests, .. }, ranks) in files.iter().zip(&ranks_by_file) {
        let places: Vec<_> = ranks.iter().map(|rank| present.partition_point(|other| other < rank) as u32).collect();
        let (mut numbers, mut previous) = (vec![None; tests.sets.ends.len()], 0);
        for &(line, set) in &tests.lines {
            let (next, members) = (distinct.count(), tests.places_in(set).iter().map(|place| places[*place as usize]));
            stored.sets_back.push(next - *numbers[set as usize].get_or_insert_with(|| distinct.number(members)));
            stored.line_gaps.push(line - replace(&mut previous, line));
        }
        stored.line_counts.push(tests.lines.len() as u32);
    }
    for set in distinct.sets.iter() {
        let mut next = 0;
        stored.set_sizes.push(set.len() as u32);
        stored.member_gaps.extend(set.iter().map(|place| place - replace(&mut next, place + 1)));
    }
    let mut previous = 0;
    let present_ids = present.iter().map(|rank| ids[*rank as usize]);
    stored.id_steps = present_ids.map(|id| id.wrapping_sub(replace(&mut previous, id)).cast_signed()).collect();
    stored.paths = files.iter().map(|file| file.path).collect::<Vec<_>>().join("\n");
    Blob::encode(Kind::TestLines, &stored)
}

/// A path, and its [lines](LineTests::lines).
type File = (String, Vec<(u32, u32)>);

/// The tests of some adjacent files. Their names are in other blobs.
#[derive(Debug)]
pub struct TestsChunk {
    ids: Vec<u32>,
    sets: Arc<Sets>,
    /// In order.
    files: Vec<File>,
}

impl TestsChunk {
    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        let stored: Stored = blob.decode(Kind::TestLines)?;
        let chunk = || {
            let mut id = 0u32;
            let step = |step: &i32| {
                id = id.wrapping_add_signed(*step);
                id
            };
            let ids = stored.id_steps.iter().map(step).collect();
            Some(Self { ids, sets: Arc::new(stored.sets()?), files: stored.files()? })
        };
        chunk().ok_or_else(|| DecodeError::damaged("its lines and their tests do not fit together"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|(known, _)| known == path)
    }

    pub fn file(&self, path: &str, names: &TestNames) -> Result<Option<LineTests>, DecodeError> {
        let Some((_, lines)) = self.files.iter().find(|(known, _)| known == path) else { return Ok(None) };
        Ok(Some(LineTests {
            names: names.of(&self.ids)?.cloned().collect(),
            sets: self.sets.clone(),
            lines: lines.clone(),
        }))
    }
}

impl Stored {
    fn sets(&self) -> Option<Sets> {
        let (mut sets, mut gaps) = (Sets::default(), self.member_gaps.as_slice());
        for &size in &self.set_sizes {
            let mut next = 0u32;
            for &gap in gaps.split_off(..size as usize).filter(|gaps| !gaps.is_empty())? {
                let place = next.checked_add(gap).filter(|place| (*place as usize) < self.id_steps.len())?;
                sets.members.push(place);
                next = place + 1;
            }
            sets.ends.push(sets.members.len());
        }
        gaps.is_empty().then_some(sets)
    }

    fn files(&self) -> Option<Vec<File>> {
        let (mut files, mut next_set) = (Vec::<File>::new(), 0u32);
        let (mut counts, mut records) = (self.line_counts.iter(), self.line_gaps.iter().zip(&self.sets_back));
        for path in self.paths.split('\n') {
            if !path::is_clean(path) || files.last().is_some_and(|(earlier, _)| earlier.as_str() >= path) {
                return None;
            }
            let (mut lines, mut line) = (Vec::new(), 0u32);
            for _ in 0..*counts.next()? {
                let (&gap, &back) = records.next()?;
                line = line.checked_add(gap).filter(|_| gap > 0)?;
                lines.push((line, next_set.checked_sub(back)?));
                next_set += u32::from(back == 0);
            }
            files.push((path.to_owned(), lines));
        }
        let is_whole = counts.len() == 0 && records.len() == 0 && self.line_gaps.len() == self.sets_back.len();
        (is_whole && next_set as usize == self.set_sizes.len()).then_some(files)
    }
}

/// Reads all of a job's blobs. Gives each one's first path, which is empty for those that hold names, and the names.
pub fn check(blobs: &[Blob]) -> Result<(Vec<String>, TestNames), DecodeError> {
    let (of_names, chunks) = blobs.split_at(blobs.iter().take_while(|blob| blob.is(Kind::TestNames)).count());
    let names = TestNames::decode(of_names)?;
    let (mut first_paths, mut last_path) = (vec![String::new(); of_names.len()], String::new());
    let paths_of = |blob: &Blob| -> Result<_, DecodeError> {
        let TestsChunk { ids, files, .. } = TestsChunk::decode(blob)?;
        names.of(&ids).map(drop)?;
        Ok(files.first().zip(files.last()).map(|((first, _), (last, _))| (first.clone(), last.clone())))
    };
    for paths in parallel::map(chunks, paths_of) {
        let paths = paths?.filter(|(first, _)| *first > last_path);
        let (first, last) = paths.ok_or_else(|| DecodeError::damaged("its paths are out of order"))?;
        first_paths.push(first);
        last_path = last;
    }
    Ok((first_paths, names))
}
