//! The compact encoding of a report: about sixteen files to a chunk, and two blobs to a chunk.
//!
//! The *shape* holds what changes only with the source: paths, digests, line numbers, branch ids and symbols. The
//! *counts* hold the hits, in the same order.

use serde::{Deserialize, Serialize};

use crate::blob::{self, Address, Blob, DecodeError, Kind};
use crate::coverage::Records;
use crate::function_list::FunctionList;
use crate::hit_list::{HitList, Keys};
use crate::varint::{self, Reader};
use crate::{Branch, FileCoverage, Function, Line, Report, TextDigest, parallel};

const FILES_PER_CHUNK: u16 = 16;

/// Names one chunk of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChunkRef {
    pub shape: Address,
    pub counts: Address,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub first_path: String,
    /// The texts that its files name.
    pub texts: Vec<TextDigest>,
    pub shape: Blob,
    pub counts: Blob,
}

impl Chunk {
    /// Its files, in order.
    pub fn decode(&self) -> Result<Vec<(String, FileCoverage)>, DecodeError> {
        Shape::decode(&self.shape)?.with_counts(&self.counts)
    }

    pub fn reference(&self) -> ChunkRef {
        ChunkRef { shape: self.shape.address(), counts: self.counts.address() }
    }
}

/// A decoded shape, which serves every chunk that has it. Decoding and [`Self::with_counts`] check every invariant of
/// [`FileCoverage`], because uploads arrive in this form.
pub struct Shape(Vec<FileShape>);

/// A shape is stored as a list of these in postcard's encoding, and the counts as a list of numbers.
struct FileShape {
    path: String,
    text: Option<TextDigest>,
    lines: Keys,
    branches: Keys,
    outranked: Vec<Keys>,
    /// Stored as each one's symbol and line, and whether it has a namesake.
    functions: FunctionList,
}

/// A report's file, with its path.
pub type File<'a> = (&'a String, &'a FileCoverage);

pub fn encode(report: &Report) -> Vec<Chunk> {
    parallel::map(&map_chunks(report, <[File]>::to_vec), |files| encode_chunk(files))
}

/// Hands over the files of each chunk, in order.
pub fn map_chunks<'a, T>(report: &'a Report, each: impl FnMut(&[File<'a>]) -> T) -> Vec<T> {
    let files: Vec<_> = report.files.iter().collect();
    blob::cut(&files, FILES_PER_CHUNK, |(path, _)| path).map(each).collect()
}

pub fn encode_chunk(files: &[File]) -> Chunk {
    let (mut shape, mut counts) = (Kind::Shape.header(), Kind::Counts.header());
    let records: usize = files.iter().map(|(_, file)| file.stored_record_count()).sum();
    shape.reserve(files.iter().map(usual_shape_bytes).sum());
    counts.reserve(records + records / 2);
    varint::push(&mut shape, files.len() as u64);
    varint::push(&mut counts, records as u64);
    for (path, file) in files {
        let Records { lines, branches, outranked, functions } = &*file.records;
        shape = blob::append(shape, &(path, file.text));
        lines.write(&mut shape, &mut counts);
        branches.write(&mut shape, &mut counts);
        varint::push(&mut shape, outranked.len() as u64);
        outranked.iter().for_each(|set| HitList::new(set).write(&mut shape, &mut counts));
        shape = blob::append(shape, &Vec::from_iter(functions.iter().map(|f| (f.symbol, f.line, f.has_namesake))));
        functions.iter().for_each(|function| varint::push(&mut counts, function.hits));
    }
    Chunk {
        first_path: files.first().map(|(path, _)| path.to_string()).unwrap_or_default(),
        texts: files.iter().filter_map(|(_, file)| file.text).collect(),
        shape: Blob::from_bytes(shape),
        counts: Blob::from_bytes(counts),
    }
}

fn usual_shape_bytes((path, file): &File) -> usize {
    let Records { lines, branches, functions, .. } = &*file.records;
    path.len() + lines.key_bytes() + branches.key_bytes() + functions.bytes()
}

impl Shape {
    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        let mut rest = Reader(blob.body(Kind::Shape)?);
        let files = read_list(&mut rest, FileShape::read).filter(|_| rest.0.is_empty());
        let files = files.ok_or_else(|| DecodeError::damaged("a file's records do not fit together"))?;
        if files.is_empty() || !files.is_sorted_by(|a, b| a.path < b.path) {
            return Err(DecodeError::damaged("a chunk's paths are missing or out of order"));
        }
        Ok(Self(files))
    }

    /// The chunk's files, in order.
    pub fn with_counts(&self, counts: &Blob) -> Result<Vec<(String, FileCoverage)>, DecodeError> {
        let mut counts = Reader(counts.body(Kind::Counts)?);
        let misfit = || DecodeError::damaged("the counts do not fit the shape");
        let stated: usize = counts.number().ok_or_else(misfit)?;
        let files = self.0.iter().map(|file| Some((file.path.clone(), file.with_counts(&mut counts)?)));
        let files: Vec<_> = files.collect::<Option<_>>().ok_or_else(misfit)?;
        let fits =
            counts.0.is_empty() && stated == files.iter().map(|(_, file)| file.stored_record_count()).sum::<usize>();
        if fits { Ok(files) } else { Err(misfit()) }
    }

    /// The texts that it names.
    pub fn texts(&self) -> Vec<TextDigest> {
        self.0.iter().filter_map(|file| file.text).collect()
    }

    /// Roughly.
    pub fn bytes_in_memory(&self) -> usize {
        let of_file = |FileShape { path, lines, branches, outranked, functions, .. }: &FileShape| {
            let keys = [lines, branches].into_iter().chain(outranked).map(|keys| size_of::<Keys>() + keys.bytes());
            size_of::<FileShape>() + path.len() + keys.sum::<usize>() + functions.bytes()
        };
        self.0.iter().map(of_file).sum()
    }
}

fn read_list<'a, T>(bytes: &mut Reader<'a>, item: impl Fn(&mut Reader<'a>) -> Option<T>) -> Option<Vec<T>> {
    (0..bytes.number::<usize>()?).map(|_| item(bytes)).collect()
}

impl FileShape {
    fn read(bytes: &mut Reader) -> Option<Self> {
        let (path, text) = bytes.value()?;
        let (lines, branches) = (Keys::read::<Line>(bytes)?, Keys::read::<Branch>(bytes)?);
        let outranked = read_list(bytes, |bytes| Keys::read::<Branch>(bytes).filter(|set| !set.is_empty()))?;
        let functions: Vec<(&str, u32, bool)> = bytes.value()?;
        let functions =
            functions.iter().map(|&(symbol, line, has_namesake)| Function { symbol, line, hits: 0, has_namesake });
        let in_order = functions.clone().is_sorted_by(|a, b| a.key() < b.key());
        in_order.then(|| Self { path, text, lines, branches, outranked, functions: FunctionList::new(functions) })
    }

    fn with_counts(&self, counts: &mut Reader) -> Option<FileCoverage> {
        let (lines, branches) = (HitList::read(&self.lines, counts)?, HitList::read(&self.branches, counts)?);
        let outranked = self.outranked.iter().map(|keys| {
            let set: Vec<Branch> = HitList::read(keys, counts)?.iter().collect();
            (set.first()?.line == set.last()?.line).then_some(set)
        });
        let outranked = outranked.collect::<Option<_>>()?;
        let records = Records { lines, branches, outranked, functions: self.functions.read_hits(counts)? };
        Some(FileCoverage { text: self.text, records: records.into(), tests: None })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::merge::tests::any_file;

    fn report(files: usize, changed: Option<usize>) -> Report {
        let file = |index| FileCoverage::from_hits([Some(1), None, Some(u64::from(changed == Some(index)))]);
        (0..files).map(|index| (format!("src/file{index}.rs"), file(index))).collect()
    }

    #[test]
    fn a_changed_count_changes_one_blob() {
        let (before, after) = (encode(&report(400, None)), encode(&report(400, Some(123))));
        assert!(before.len() > 10 && before.len() == after.len());
        assert!(before.iter().zip(&after).all(|(a, b)| a.shape == b.shape));
        assert_eq!(before.iter().zip(&after).filter(|(a, b)| a.counts != b.counts).count(), 1);
    }

    proptest! {
        #[test]
        fn a_report_survives_encoding(files in prop::collection::vec(("[a-d]{1,2}", any_file()), 0..40)) {
            let report: Report = files.into_iter().collect();
            let chunks = encode(&report);
            let decoded = chunks.iter().flat_map(|chunk| chunk.decode().unwrap());
            prop_assert_eq!(decoded.collect::<Report>(), report);
        }

        #[test]
        fn the_bytes_are_postcards_for_the_released_layout(file in any_file()) {
            fn steps(lines: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
                lines.scan(0, |previous, line| Some(line - std::mem::replace(previous, line)))
            }
            let ids = |set: &[Branch]| {
                let steps = steps(set.iter().map(|branch| branch.line));
                Vec::from_iter(steps.zip(set).map(|(step, branch)| (step, branch.id.block, branch.id.arm)))
            };
            let (branches, outranked) = (Vec::from_iter(file.branches()), &file.records.outranked);
            let shape = (
                "a.rs",
                file.text,
                Vec::from_iter(steps(file.lines().map(|line| line.number))),
                ids(&branches),
                Vec::from_iter(outranked.iter().map(|set| ids(set))),
                Vec::from_iter(file.functions().map(|f| (f.symbol, f.line, f.has_namesake))),
            );
            let of_branches = branches.iter().chain(outranked.iter().flatten()).map(|branch| branch.hits);
            let hits = file.lines().map(|line| line.hits).chain(of_branches).chain(file.functions().map(|f| f.hits));

            let chunk = encode_chunk(&[(&"a.rs".to_owned(), &file)]);
            prop_assert_eq!(chunk.shape, Blob::encode(Kind::Shape, &vec![shape]));
            prop_assert_eq!(chunk.counts, Blob::encode(Kind::Counts, &Vec::from_iter(hits)));
        }

        #[test]
        fn a_damaged_shape_is_refused_or_still_sound(file in any_file(), at: prop::sample::Index, byte: u8) {
            let chunk = encode(&[("a.rs", file)].into_iter().collect()).remove(0);
            let mut bytes = chunk.shape.bytes().to_vec();
            *at.get_mut(&mut bytes) = byte;
            for (_, file) in (Chunk { shape: Blob::from_bytes(bytes), ..chunk }).decode().unwrap_or_default() {
                prop_assert!(file.lines().is_sorted_by(|a, b| a.number < b.number));
            }
        }
    }
}
