//! The compact encoding of a report: about sixteen files to a chunk, and two blobs to a chunk.
//!
//! The *shape* holds what changes only with the source: paths, digests, line numbers, branch ids and symbols. The
//! *counts* hold the hits, in the same order.

use serde::{Deserialize, Serialize};

use crate::blob::{self, Address, Blob, DecodeError, Kind};
use crate::coverage::Records;
use crate::function_list::FunctionList;
use crate::hit_list::Record;
use crate::{Branch, BranchId, FileCoverage, Function, Line, Report, TextDigest, parallel};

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
    pub fn reference(&self) -> ChunkRef {
        ChunkRef { shape: self.shape.address(), counts: self.counts.address() }
    }
}

/// A branch as (lines since the previous one, block, arm).
type BranchShape = (u32, u32, u32);

#[derive(Serialize, Deserialize)]
struct FileShape<'a> {
    path: &'a str,
    text: Option<TextDigest>,
    line_gaps: Vec<u32>,
    branches: Vec<BranchShape>,
    outranked: Vec<Vec<BranchShape>>,
    #[serde(borrow)]
    functions: Vec<(&'a str, u32, bool)>,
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
    let shapes: Vec<_> = files.iter().map(|(path, file)| shape_of(path, file)).collect();
    let mut counts = Vec::with_capacity(files.iter().map(|(_, file)| file.record_count()).sum());
    for (_, file) in files {
        let Records { lines, branches, outranked, functions } = &*file.records;
        counts.extend(lines.iter().map(|line| line.hits));
        counts.extend(branches.iter().map(|branch| branch.hits));
        counts.extend(outranked.iter().flatten().map(|branch| branch.hits));
        counts.extend(functions.iter().map(|function| function.hits));
    }
    Chunk {
        first_path: shapes.first().map(|shape| shape.path.to_owned()).unwrap_or_default(),
        texts: shapes.iter().filter_map(|shape| shape.text).collect(),
        shape: Blob::encode(Kind::Shape, &shapes),
        counts: Blob::encode(Kind::Counts, &counts),
    }
}

fn shape_of<'a>(path: &'a str, file: &'a FileCoverage) -> FileShape<'a> {
    fn gap(previous: &mut u32, line: u32) -> u32 {
        line - std::mem::replace(previous, line)
    }
    fn branches(set: impl Iterator<Item = Branch>) -> Vec<BranchShape> {
        let mut previous = 0;
        set.map(|branch| (gap(&mut previous, branch.line), branch.id.block, branch.id.arm)).collect()
    }
    let mut previous = 0;
    FileShape {
        path,
        text: file.text,
        line_gaps: file.lines().map(|line| gap(&mut previous, line.number)).collect(),
        branches: branches(file.branches()),
        outranked: file.records.outranked.iter().map(|set| branches(set.iter().copied())).collect(),
        functions: file.functions().map(|f| (f.symbol, f.line, f.has_namesake)).collect(),
    }
}

/// A chunk's files in order. Every invariant of [`FileCoverage`] is checked, because uploads arrive in this form.
pub fn decode(shape: &Blob, counts: &Blob) -> Result<Vec<(String, FileCoverage)>, DecodeError> {
    let shapes: Vec<FileShape> = shape.decode(Kind::Shape)?;
    let counts: Vec<u64> = counts.decode(Kind::Counts)?;
    if shapes.is_empty() || !shapes.is_sorted_by(|a, b| a.path < b.path) {
        return Err(DecodeError::damaged("a chunk's paths are missing or out of order"));
    }
    let mut rest = counts.as_slice();
    let files = shapes.iter().map(|shape| {
        let file = decode_file(shape, &mut rest);
        Ok((shape.path.to_owned(), file.ok_or_else(|| DecodeError::damaged("a file's records do not fit together"))?))
    });
    let files = files.collect::<Result<_, _>>()?;
    if rest.is_empty() { Ok(files) } else { Err(DecodeError::damaged("the counts do not fit the shape")) }
}

/// The texts that a shape names.
pub fn texts(shape: &Blob) -> Result<Vec<TextDigest>, DecodeError> {
    Ok(shape.decode::<Vec<FileShape>>(Kind::Shape)?.iter().filter_map(|file| file.text).collect())
}

fn decode_file(shape: &FileShape, counts: &mut &[u64]) -> Option<FileCoverage> {
    shape.line_gaps.iter().try_fold(0u32, |number, &gap| number.checked_add(gap).filter(|_| gap > 0))?;
    let mut number = 0;
    let lines = shape.line_gaps.iter().zip(counts.split_off(..shape.line_gaps.len())?).map(|(&gap, &hits)| {
        number += gap;
        Line { number, hits }
    });
    let lines = lines.collect();
    let branches = decode_branches(&shape.branches, counts)?.collect();
    let outranked = shape.outranked.iter().map(|set| {
        let set: Vec<_> = decode_branches(set, counts)?.collect();
        (set.first()?.line == set.last()?.line).then_some(set)
    });
    let outranked = outranked.collect::<Option<_>>()?;
    let functions = shape.functions.iter().zip(counts.split_off(..shape.functions.len())?);
    let functions =
        functions.map(|(&(symbol, line, has_namesake), &hits)| Function { symbol, line, hits, has_namesake });
    let in_order = functions.clone().is_sorted_by(|a, b| a.key() < b.key());
    let records = Records { lines, branches, outranked, functions: FunctionList::new(functions) }.into();
    in_order.then_some(FileCoverage { text: shape.text, records, tests: None })
}

fn decode_branches<'s, 'c>(
    shapes: &'s [BranchShape],
    counts: &mut &'c [u64],
) -> Option<impl Iterator<Item = Branch> + use<'s, 'c>> {
    shapes.iter().try_fold(0u32, |line, &(gap, ..)| line.checked_add(gap).filter(|&line| line > 0))?;
    let mut line = 0;
    let branches = shapes.iter().zip(counts.split_off(..shapes.len())?).map(move |(&(gap, block, arm), &hits)| {
        line += gap;
        Branch { line, id: BranchId { block, arm }, hits }
    });
    branches.clone().is_sorted_by(|a, b| a.key() < b.key()).then_some(branches)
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
            let decoded = chunks.iter().flat_map(|chunk| decode(&chunk.shape, &chunk.counts).unwrap());
            prop_assert_eq!(decoded.collect::<Report>(), report);
        }

        #[test]
        fn a_damaged_shape_is_refused_or_still_sound(file in any_file(), at: prop::sample::Index, byte: u8) {
            let chunk = encode(&[("a.rs", file)].into_iter().collect()).remove(0);
            let mut bytes = chunk.shape.bytes().to_vec();
            *at.get_mut(&mut bytes) = byte;
            for (_, file) in decode(&Blob::from_bytes(bytes), &chunk.counts).unwrap_or_default() {
                prop_assert!(file.lines().is_sorted_by(|a, b| a.number < b.number));
            }
        }
    }
}
